#!/usr/bin/env bash
# Runs the weir command as a user would: on the host backend, then on the stand-in driver.
set -euo pipefail
weir=$PWD/cli/weir
log=$TEST_TMPDIR/log.csv
export WEIR_CONF=backend=host

# expect STATUS PATTERN ARGUMENTS...
expect() {
    local wanted=$1 pattern=$2 status=0
    shift 2
    output=$("$weir" "$@" 2>&1) || status=$?
    if [[ $status != "$wanted" ]] || ! grep -Eq -- "$pattern" <<<"$output"; then
        printf 'weir %s: expected status %s and /%s/, got %s:\n%s\n' "$*" "$wanted" "$pattern" "$status" "$output"
        exit 1
    fi
}

# expect_of_log STATUS PATTERN TEXT
expect_of_log() {
    printf '%b' "$3" >"$log"
    expect "$1" "$2" replay "$log" --json
}

expect 0 'device 1: emulated.*1024 MiB' info --conf emulate.devices=2,emulate.capacity=1GiB
expect 0 '^  pinned.limit=1536MiB$' info --conf pinned.limit=1.5g
expect 0 'backend: none' info --conf init=none
expect 2 "nearest name is 'device.limit'" info --conf device.limt=1
expect 0 'usage: weir replay' replay --help
expect 2 'usage: weir run'
expect 2 "unknown command 'play'" play
expect 2 'name a trace' replay
expect 2 'unknown flag --fast' replay x --fast
expect 2 'does not take --json' info --json
expect 2 'from 1 to 1000000, not 0' replay x --passes 0
expect 2 'cannot open missing.csv' replay missing.csv
expect 2 'cannot read' replay bench
expect 2 "no workload named 'pear'" bench --only pear

# The figures were counted from the files separately. The arena must also have settled by the fourth pass.
while read -r trace calls live; do
    expect 0 "\"calls\": $calls, \"peak_live_bytes\": $live,.*\[[1-9][0-9]*, [0-9]+, [0-9]+, 0\]\}" \
        replay "bench/traces/$trace.csv" --passes 4 --json
done <<'END'
cupy-krylov 13950 341556430
hypre-amg-pcg 3800 1224602960
hypre-smg 4126 237465896
torch-transformer 28142 11223029544
END
expect 1 'call [0-9]+ of pass 1 failed: .*raise device.limit' replay bench/traces/hypre-smg.csv --conf device.limit=64MiB

header='Thread,Time,Action,Pointer,Size,Stream\n'
four='"calls": 4, "peak_live_bytes": 300,'
expect_of_log 0 "$four" "${header}1,0,allocate,0x10,100,0\n1,0,allocate,0x20,200,0\n1,0,free,0x10,100,0"
expect_of_log 0 "$four" '\xEF\xBB\xBFMy log\r\n\r\n"size";"POINTER";Action\r\n;;\r\n 100 ;0x10;"Allocate"\r\n200;20;allocate\r\n'
expect_of_log 0 '"calls": 0,' "${header}1,0,allocate failure,(nil),100,0\n1,0,allocate,(nil),0,0\n1,0,free,(nil),0,0\n"
expect_of_log 0 "$four" "${header}# a note\n#N/A,0,allocate,0x10,100,0\n1,0,allocate,0x20,200,0\n"
# Version 1 of the trace of `weir run`, which every release must read.
version_1='# weir trace, version 1\nThread,Time,Action,Pointer,Size,Stream,Kind,Device\n'
version_1+='7,00:00:00.000012,allocate,0x10,100,0,device,0\n7,00:00:00.000013,allocate,0x30,50,0,pinned,0\n'
version_1+='7,00:00:00.000014,allocate,0x20,200,0x1,device,0\n7,00:00:00.000031,free,0x10,0,0x1,,\n'
expect_of_log 0 "$four" "$version_1"
expect_of_log 0 'skipped 1 frees' "${header}1,0,free,0x10,100,0\n"
expect_of_log 2 'found no header' ''
expect_of_log 2 'log.csv:2: Size is .1.2E\+07.' "${header}1,0,allocate,0x10,1.2E+07,0\n"
expect_of_log 2 'log.csv:2: Size is .-1.' "${header}1,0,allocate,0x10,-1,0\n"
expect_of_log 2 'log.csv:2: Pointer is ..;' "${header}1,0,allocate"
expect_of_log 2 'log.csv:2: Action is .grow.' "${header}1,0,grow,0x10,1,0\n"
expect_of_log 2 'log.csv:3: 0x10 is allocated again.*line 2' "${header}1,0,allocate,0x10,1,0\n1,0,allocate,0x10,1,0\n"
expect_of_log 2 'log.csv:2: Kind is .shared.' 'Action,Pointer,Size,Kind\nallocate,0x10,1,shared\n'
expect_of_log 2 'UTF-16' '\xFF\xFET\x00h\x00'
expect_of_log 2 'longer than 4095' "$(printf '%05000d' 0)"

expect 0 '^hypre-smg.csv +[0-9.]+ +1\.[0-9]+ +0 ' bench --only traces bench/traces/hypre-smg.csv
expect 0 'of 16 MiB in 100 pieces copies (0\.99|1\.00)[0-9]*% of it' bench --only buffers --conf emulate.capacity=1GiB

unset WEIR_CONF
export LD_LIBRARY_PATH=$PWD/test/fake
expect 0 'device 0: Stand-in GPU 0, 16384 MiB' info
FAKE_CUDA_DEVICES=0 expect 0 'backend: host' info
FAKE_CUDA_VERSION=10020 expect 1 'needs 11.2' info
expect 0 '"backend": "cuda", "calls": 3800' replay bench/traces/hypre-amg-pcg.csv --json
echo 'not a library' >"$TEST_TMPDIR/libcuda.so.1"
LD_LIBRARY_PATH=$TEST_TMPDIR expect 1 'cannot load libcuda.so.1' info

# A real CUDA runtime cannot start on the stand-in, so hide any that this machine has.
for name in libcudart.so{,.13,.12,.11.0}; do echo hidden >"$TEST_TMPDIR/$name"; done
LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$TEST_TMPDIR expect 0 '^launch .*[0-9]x +[0-9.]+x$' bench --only launch
LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$TEST_TMPDIR expect 0 'cuPointerGetAttributes [0-9.]+ ns' bench --only query
