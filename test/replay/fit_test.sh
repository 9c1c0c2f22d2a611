#!/usr/bin/env bash
# The need and the fit, in `weir replay` and `weir report`. Each expected fit follows from the options' meaning,
# whatever the arena's placement.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
export WEIR_CONF=backend=host
MIB=$((1 << 20))
trace=$TEST_TMPDIR/trace.csv

rows() { printf '%s\n' Action,Pointer,Size,Kind,Device,Arena,Label "$@" >"$trace"; }
needs() { expect 0 "\"need_bytes\": $(($1 * MIB))," replay "${2:-$trace}" --json --fit off; }

# fits MEBIBYTES FLAGS...
fits() {
    local command
    for command in replay report; do
        expect 0 "\"status\": \"found\", \"bytes\": $(($1 * MIB))," $command "$trace" --json "${@:2}"
    done
}

# ---- The need ----
rows allocate,1,$MIB allocate,2,$MIB
needs 2
rows allocate,1,$((MIB + 1)) allocate,2,$((MIB + 1)) allocate,3,$((2 * MIB + 1))
needs 8
rows allocate,1,$MIB allocate,2,$((MIB - 512)) allocate,3,512
needs 2
rows allocate,1,$MIB allocate,2,$((MIB - 511)) allocate,3,1
needs 4
rows allocate,1,$((6 * MIB)) free,1, allocate,2,$((4 * MIB)) \
    allocate,3,$((64 * MIB)),pinned allocate,4,$((64 * MIB)),managed
needs 6
rows allocate,1,100 resize,1,$((5 * MIB)) resize,1,$((3 * MIB)) allocate,2,$((4 * MIB))
needs 8
# These were counted from the files separately.
needs 1212 bench/traces/hypre-amg-pcg.csv
needs 4316 bench/traces/harder/petsc-gamg-128.csv
needs 134 bench/traces/harder/lammps-growing-rank.csv

# ---- The fit ----
rows allocate,1,$((32 * MIB))
fits 32
fits 42 --conf device.headroom=10MiB
fits 128 --conf device.limit=25%
expect 0 '"ratio": 1.3125, "ceiling_bytes": 67108864, "sizes_tried": 14, "exhaustive": true' \
    replay "$trace" --json --conf device.headroom=10MiB
expect 0 '^need +32 MiB is what cudaMalloc would take$' replay "$trace"
expect 0 '^fit +42 MiB or more is enough for weir \(1.31 times the need\)$' replay "$trace" --conf device.headroom=10MiB
expect 1 '^weir: fit: 32 MiB or more' replay "$trace" --conf emulate.capacity=30MiB
WEIR_CONF=emulate.capacity=30MiB expect 0 '"cause": "too_much_live".*"fit_text": "32 MiB or more' report "$trace" --json
WEIR_CONF='' LD_LIBRARY_PATH=$PWD/test/fake expect 0 "\"cuda\".*\"bytes\": $((32 * MIB))," replay "$trace" --json

# A device under 40 MiB refuses the first arena's initial segment, and so has room for the second's block.
rows allocate,1,$((2 * MIB)),device,0,halo allocate,2,$((30 * MIB))
hoard=arena.halo.initial=40MiB,arena.halo.release=off
expect 0 'no overlap' replay "$trace" --conf $hoard,emulate.capacity=36MiB --fit off
fits 70 --conf $hoard

# The second pass begins with the kept segment of the first.
rows allocate,1,$((30 * MIB)) free,1, allocate,2,$((8 * MIB)),device,0,halo
fits 38 --conf arena.halo.release=off

rows allocate,1,$((8 * MIB)),device,0 allocate,2,$((20 * MIB)),device,2 allocate,3,$((4 * MIB)),device,2,halo
needs 24
fits 24
expect 0 '^fit +24 MiB or more on each device' replay "$trace"

# ---- What the trace records ----
rows device,,$((16 * MIB)) allocate,1,$((8 * MIB)) "allocate failure,0,$((99 * MIB))"
fits 8
expect 0 '^need +8 MiB .*without the requests that failed' replay "$trace"
rows option,,,,,,device.limit=16MiB allocate,1,$((32 * MIB))
expect 0 '"status": "none", "bytes": null,.*"failure": "[^"]*device.limit' report "$trace" --json
fits 32 --conf device.limit=48MiB
rows allocate,1,$MIB,pinned
expect 0 '"need_bytes": 0, "fit": \{"status": "no_blocks", "bytes": null' replay "$trace" --json

# ---- The time ----
rows allocate,1,$((1000 * MIB))
expect 0 '^fit +1000 MiB .*rough, from only [1-9] sizes' replay "$trace" --fit 9 --conf device.limit=1000MiB
expect 0 '"bytes": 85899345920,.*"sizes_tried": 1, "exhaustive": false' replay "$trace" --json --fit 1
expect 0 '"sizes_tried": 102, "exhaustive": true' replay "$trace" --json --fit all
expect 0 '"status": "off",.*"sizes_tried": 0' report "$trace" --json --fit off
expect 2 'takes all, off or a number.*not 0' replay "$trace" --fit 0

# ---- Driver frees, by pass ----
rows allocate,1,$((4 * MIB)) trim,,0 free,1, trim,,0
expect 0 '"driver_allocations": \[1, 1\], "driver_frees": \[1, 1\]' replay "$trace" --json --passes 2 --fit off

# ---- A device that is a third full: idle segments do not pile up to twice the live peak of 10.45 GiB ----
expect 0 '"peak_held_bytes": 1[1-6][0-9]{9},' replay bench/traces/torch-transformer.csv --json --fit off --conf emulate.capacity=30GiB
