#!/usr/bin/env bash
# Runs `weir replay` as a user would.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
export WEIR_CONF=backend=host

# The figures were counted from the files separately. The arena must also have settled by the fourth pass.
while read -r trace calls live; do
    expect 0 "\"calls\": $calls, \"peak_live_bytes\": $live,.*\"driver_allocations\": \[[1-9][0-9]*, [0-9]+, [0-9]+, 0\]" \
        replay "bench/traces/$trace.csv" --passes 4 --json --fit off
done <<'END'
cupy-krylov 13950 341556430
hypre-amg-pcg 3800 1224602960
hypre-smg 4126 237465896
torch-transformer 28142 11223029544
END
expect 1 'call [0-9]+ of pass 1 failed: .*raise device.limit' replay bench/traces/hypre-smg.csv --conf device.limit=64MiB
expect 2 'device.limt' replay bench/traces/hypre-smg.csv --conf device.limt=1

mixed=$TEST_TMPDIR/mixed.csv
cat >"$mixed" <<'END'
Thread,Action,Pointer,Size,Stream,Kind,Device,Arena
1,allocate,0x10,4194304,0x100,device,0,
2,allocate,0x20,8388608,0x200,device,1,
2,allocate,0x30,1000,0x200,pinned,1,
3,allocate,0x40,6291456,0x100,device,0,halo
3,allocate failure,0,99999999999999,0x100,device,0,
1,free,0x20,8388608,0x200,device,1,
END
expect 0 '"calls": 8, "peak_live_bytes": 18874368, "peak_held_bytes": 18874368,' replay "$mixed" --json
expect 0 '"free_memory_drop_bytes": null.*"recorded_failures": 1, "end_live_blocks": 3, "device_count": 2, "stream_count": 2, "thread_count": 3, "replay_thread_count": 1,' \
    replay "$mixed" --json
expect 0 '"replay_thread_count": 3, .*"pinned": \{"peak_live_bytes": 1000, "peak_held_bytes": 2097152,' replay "$mixed" --json --threads
expect 0 '\{"name": "halo", "kind": "device", "device": 0, "peak_live_bytes": 6291456, "peak_held_bytes": 6291456,' replay "$mixed" --json
expect 0 '^device +1 +8.0 MiB +8.0 MiB +1 +\(default\)$' replay "$mixed"
expect 0 '^recorded failures +1,' replay "$mixed"

# A trace that gives no size of a device gets one that is large enough, unless the user gives one.
printf 'Action,Pointer,Size\nallocate,0x10,100000000000\n' >"$TEST_TMPDIR/large.csv"
expect 0 'no overlap' replay "$TEST_TMPDIR/large.csv" --fit off
expect 1 'free on the device 80 GiB' replay "$TEST_TMPDIR/large.csv" --conf emulate.capacity=80GiB --fit off

# On the stand-in driver.
unset WEIR_CONF
export LD_LIBRARY_PATH=$PWD/test/fake
expect 1 'the trace uses device 1; to emulate it, set backend=host' replay "$mixed"
FAKE_CUDA_DEVICES=2 expect 0 '"backend": "cuda".*"free_memory_drop_bytes": 18874368,' replay "$mixed" --json
FAKE_CUDA_DEVICES=2 expect 0 '"free_memory_drop_bytes": null.*"replay_thread_count": 3' replay "$mixed" --json --threads
expect 0 '^free memory fell by 236.0 MiB$' replay bench/traces/hypre-smg.csv --fit off

# With growth=vmm, each trace fits a limit of 1.03 times its live peak plus 32 MiB.
for trace in cupy-krylov:341556430 hypre-amg-pcg:1224602960 hypre-smg:237465896 torch-transformer:11223029544; do
    expect 0 '"driver_allocations"' replay "bench/traces/${trace%:*}.csv" --passes 2 --json --fit off \
        --conf "device.growth=vmm,device.limit=$((${trace#*:} * 103 / 100 + (32 << 20)))"
done

# The first block's 40 MiB of pages must move for the third to fit.
printf '%s\n' Action,Pointer,Size allocate,1,$((40 << 20)) allocate,2,$((4 << 20)) free,1, allocate,3,$((60 << 20)) >"$mixed"
paged=device.growth=vmm,device.limit=64MiB
moved="\"moved_bytes\": $((40 << 20))"
expect 0 "$moved, \"kinds\": .*$moved}}, \"arenas\": .*$moved}" replay "$mixed" --conf $paged --json
expect 0 '^moved pages +40.0 MiB' replay "$mixed" --conf $paged
expect 0 '"moved_bytes": 0, "kinds"' replay "$mixed" --json
expect 0 'no overlap' replay "$mixed"
[[ $output != *moved* ]]
