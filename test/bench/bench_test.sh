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

# The JSON is one line, whatever a peer prints. No allocator is six times as fast as one that does nothing.
trace=bench/traces/hypre-smg.csv
output=$("$weir" bench --json "${plugin[@]}" --only traces --peers weir,weir_vmm_limited,idle,refuses $trace 2>/dev/null)
lacks '^[^{]'
shows '"name": "idle", "role": "pool", "settings": "For tests", "legacy_ipc": null'
shows '"weir": \{"status": "ok", "ns_per_call": [^}]*"held_over_live": 1\.0[0-9]*, "overlap": null, "fourth_pass_driver_allocations": 0\}'
shows '"refuses": \{"status": "refused", "reason": "not today"\}'
shows '"peer": "weir", "measure": "speed_up", "rival": "idle", "value": [0-9.e-]+, "relation": ">=", "wanted": 6.0, "met": false, "binding": false'
shows '"measure": "completes", "rival": null, "value": 1.0, "relation": ">=", "wanted": 1.0, "met": true, "binding": true'

# The mean of a trace and itself holds what the trace holds.
expect 0 '^traces ' bench --only traces --peers weir $trace $trace
[[ $(awk '$1 == "weir" && $2 ~ /^[0-9]/ { print $7, $8 }' <<<"$output" | uniq -c) =~ ^\ +3\ 1\.0[0-9]+\ 1\.0[0-9]+$ ]]
expect 1 '^  weir +failed: cannot allocate' bench --only traces --peers weir --conf device.limit=100MiB $trace
expect 0 "^  weir$times +- +-$" bench --only threads8_shared --peers weir
expect 0 'of 16 MiB in 100 pieces copies (0\.99|1\.00)[0-9]*% of it' bench --only buffers --conf emulate.capacity=1GiB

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
