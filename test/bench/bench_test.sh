#!/usr/bin/env bash
# Runs `weir bench` as a user would: on the host backend, then on the stand-in driver. No check depends on a time.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
export WEIR_CONF=backend=host
plugin=(--plugin test/bench/plugin.so)
times='( +[0-9.]+){5}'

# shows PATTERN: in the last output. lacks PATTERN: not there.
shows() {
    grep -Eq -- "$1" <<<"$output" || { printf 'expected /%s/ in:\n%s\n' "$1" "$output" && exit 1; }
}
lacks() {
    ! grep -E -- "$1" <<<"$output" || { echo "did not expect /$1/" && exit 1; }
}

expect 2 "no workload named 'pear'" bench --only pair,pear
expect 2 "no workload named ''" bench --only pair,
expect 2 "no peer named 'cub'" bench --only pair --peers weir,cub
expect 2 'give just one --peers' bench --peers weir --peers weir_vmm
expect 2 'seconds from 1 to 1000000, not 0' bench --time-limit 0
expect 2 "nearest name is 'device.limit'" bench --only pair --conf device.limt=1
expect 0 'skipping pipeline, which needs a GPU' bench --only pipeline

expect 2 'plugin missing.so: ./missing.so: cannot open' bench --only pair --plugin missing.so
expect 2 'does not define weir_bench_plugin' bench --only pair --plugin test/fake/libcuda.so.1
expect 2 'already has a peer named idle' bench --only pair "${plugin[@]}" "${plugin[@]}"
FLAW=version expect 2 'built for version 2 of the interface, and this is version 1' bench --only pair "${plugin[@]}"
FLAW=count expect 2 'must have 1 to 16 peers' bench --only pair "${plugin[@]}"
FLAW=name expect 2 'name of its peer 1 is not' bench --only pair "${plugin[@]}"
FLAW=function expect 2 'refuses lacks one of' bench --only pair "${plugin[@]}"
FLAW=memories expect 2 'refuses has 8 as its memories' bench --only pair "${plugin[@]}"
FLAW=crash expect 2 'plugin.so: signal 6' bench --only pair "${plugin[@]}"

# A peer that breaks down spoils one figure, and runs the next workload in a new process.
expect 0 "^  idle$times" bench "${plugin[@]}" --only pair16m,cross --time-limit 1 \
    --peers idle,refuses,crashes,leaves,hangs,gives_up,gives_null,homely,careful
shows '^  refuses +refused: not today$'
shows '^  crashes +crashed: signal 6'
shows '^  leaves +crashed: exited with status 0$'
shows '^  hangs +timed_out: one pass took more than 1 s$'
shows '^  gives_up +failed: too large$'
shows '^  gives_null +failed: it gave NULL for 16777216 bytes$'
shows '^  homely +failed: freed elsewhere$'
shows '^  careful +refused: it needs a GPU$'
for name in crashes leaves hangs gives_up gives_null homely; do shows "^  $name$times"; done
lacks '^  weir'

# The JSON is one line, whatever a peer prints. No allocator is ten times as fast as one that does nothing.
trace=bench/traces/hypre-smg.csv
output=$("$weir" bench --json "${plugin[@]}" --only traces --peers weir,weir_vmm_limited,idle,refuses $trace 2>/dev/null)
lacks '^[^{]'
shows '"name": "idle", "role": "pool", "settings": "For tests", "legacy_ipc": null'
shows '"weir": \{"status": "ok", "ns_per_call": [^}]*"held_over_live": 1\.0[0-9]*, "overlap": null, "fourth_pass_driver_allocations": 0\}'
shows '"refuses": \{"status": "refused", "reason": "not today"\}'
shows '"peer": "weir", "measure": "speed_up", "rival": "idle", "value": [0-9.e-]+, "relation": ">=", "wanted": 10.0, "met": false, "binding": false'
shows '"measure": "completes", "rival": null, "value": 1.0, "relation": ">=", "wanted": 1.0, "met": true, "binding": true'

# The mean of a trace and itself holds what the trace holds.
expect 0 '^traces ' bench --only traces --peers weir $trace $trace
[[ $(awk '$1 == "weir" && $2 ~ /^[0-9]/ { print $7, $8 }' <<<"$output" | uniq -c) =~ ^\ +3\ 1\.0[0-9]+\ 1\.0[0-9]+$ ]]
expect 1 '^  weir +failed: cannot allocate' bench --only traces --peers weir --conf device.limit=100MiB $trace
expect 0 "^  weir$times +- +-$" bench --only threads8_shared --peers weir
expect 0 'of 16 MiB in 100 pieces copies (0\.99|1\.00)[0-9]*% of it' bench --only buffers --conf emulate.capacity=1GiB

# Two threads each allocate 100 blocks on their own streams, and a third frees every second one on its own.
threaded=$TEST_TMPDIR/threaded.csv
awk 'BEGIN {
    print "Thread,Time,Action,Pointer,Size,Stream"
    for (step = 1; step <= 210; step++) {
        if (step <= 200)
            printf "%d,00:00:00.0,allocate,0x%x,%d,0x%d0\n", step % 2 + 1, step, step * 65536, step % 2 + 1
        old = step - 10
        by = old % 4 < 2 ? 3 : old % 2 + 1
        if (old > 0)
            printf "%d,00:00:00.0,free,0x%x,%d,0x%d0\n", by, old, old * 65536, by
    }
}' >"$threaded"
expect 0 "^  auditor$times" bench "${plugin[@]}" --only traces --peers weir,weir_default,auditor "$threaded"
shows '^audit: 0 live, 1100 handed over$' # In a cold pass, nine warm ones and that of the tail.
shows "^  weir$times +1\.[0-9]+ +1\.[0-9]+$"
lacks "^  weir_default$times"

# A trace that is apart changes no mean, and decides no target.
expect 0 '^threaded.csv ' bench --only traces,apart --peers weir,weir_vmm_limited $trace $trace --apart "$threaded"
[[ $(awk '$1 == "weir" && $2 ~ /^[0-9]/ { print $7, $8 }' <<<"$output" | uniq -c) =~ ^\ +3\ [0-9.\ ]+$'\n'\ +1\  ]]
lacks '^  threaded.csv +weir_vmm_limited' # Threads can pass the recorded peak, and so its limit.
output=$(sed -n '/^targets/,$p' <<<"$output")
shows '^  hypre-smg.csv +weir_vmm_limited +completes'
lacks threaded
expect 2 'missing.csv' bench --only apart --apart missing.csv

# A real CUDA runtime cannot start on the stand-in, so hide any that this machine has.
unset WEIR_CONF
for name in libcudart.so{,.13,.12,.11.0}; do echo hidden >"$TEST_TMPDIR/$name"; done
export LD_LIBRARY_PATH=$PWD/test/fake:$TEST_TMPDIR

# What a peer holds is seen from outside it, and so is a block that it hands out too early.
expect 0 "^  careful$times +4\.000 +4\.000  overlap" bench "${plugin[@]}" --only pipeline --peers weir,careful,reckless
shows '^  reckless +failed: [0-9]+ blocks were handed out again while a kernel still used them$'
shows '^  pipeline +weir +speed_up +careful +[0-9.]+ >= 0.99 +m'
shows '^  weir +yes '
expect 0 "^  cuMemAlloc$times" bench --only launch,managed --peers weir_default,cuMemAlloc
shows "^  weir_default$times"

two=$TEST_TMPDIR/two.csv
printf '%s\n' Thread,Time,Action,Pointer,Size,Stream 1,00:00:00.0,allocate,0x{1,2},$((200 << 20)),0 >"$two"

# The preload comes before AddressSanitizer's runtime, if the guest has one.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0

# Each workload has a new guest, all of whose calls are pooled. What it holds is seen, though the preload hides that.
expect 0 "^  weir_run$times" bench --only traces,apart --peers weir_unregistered,weir_run,cuMemAllocAsync "$two" \
    --apart "$threaded"
shows "^  weir_run$times +- +1\.0[0-9]+$"
[[ $(grep -Ec '^weir: pooled ([0-9]+) of \1 allocations' <<<"$output") == 2 ]]
shows '^  threaded.csv +weir_run +speed_up +cuMemAllocAsync +[0-9.]+ >= 8 +m'
shows '^  two.csv +weir_unregistered +cold_speed_up +cuMemAllocAsync +[0-9.]+ >= 0.9 +m'
expect 1 'weir_run +refused: the preload did not pool' bench --only pair --peers weir_run --conf preload.pooling=off

# Only a peer that holds no more than weir is a rival for its slowest calls.
expect 0 'p999_speed_up +idle ' bench "${plugin[@]}" --only traces --peers weir,idle "$threaded"
expect 0 'cold_speed_up +wasteful ' bench "${plugin[@]}" --only traces --peers weir,wasteful "$two"
lacks p999_speed_up

# 400 MiB are live at the peak, and the second block is the one that fails on a small device.
expect 0 '^two.csv +fit, of a need of 400 MiB$' bench "${plugin[@]}" --only fit --peers weir,wasteful "$two"
shows '^  wasteful +1\.500$'
shows '^  weir +1\.0[01]0$'
expect 0 '^  weir +none$' bench --only fit --peers weir --conf device.limit=300MiB "$two"
