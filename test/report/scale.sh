#!/usr/bin/env bash
# Measures `weir report` on made-up traces of 2 and 10 million calls. Needs GNU time. usage: scale.sh WEIR
set -euo pipefail
weir=$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# churn CALLS LIVE LABELS LARGEST: random blocks are replaced by others, whose sizes are spread evenly by logarithm.
churn() {
    awk -v calls="$1" -v live="$2" -v labels="$3" -v largest="$4" 'BEGIN {
        print "Time,Action,Pointer,Size,Label"
        for (call = 0; call < calls; call++) {
            slot = call < live ? call : int(rand() * live)
            time = sprintf("00:%02d:%06.3f", call / 6e6, call % 6e6 / 1e5 * 0.999)
            if (call >= live && ++call)
                printf "%s,free,0x%x,,\n", time, slot + 1
            printf "%s,allocate,0x%x,%d,part %d\n", time, slot + 1, 64 * (largest / 64) ^ rand(), rand() * labels
        }
    }'
}

# measure NAME LIVE LABELS LARGEST FLAGS...
measure() {
    local millions
    for millions in 2 10; do
        churn $((millions * 1000000)) "${@:2:3}" >"$scratch/trace.csv"
        env time -o "$scratch/cost" -f '%U %S %M' "$weir" report "$scratch/trace.csv" -o "$scratch/page.html" "${@:5}"
        awk -v name="$1" -v millions="$millions" -v page="$(wc -c <"$scratch/page.html")" '{
            printf "%-12s %2d million calls: %5.1f s of CPU, %4d MiB, a page of %.2f MB\n", name, millions, $1 + $2,
                $3 / 1024, page / 1e6
        }' "$scratch/cost"
    done
}

measure "few blocks" 1000 10 $((16 << 20))
measure "segments" 30000 1000 $((16 << 20))
measure "many blocks" 1000000 100000 $((256 << 10))
measure "failures" 1000000 100000 $((256 << 10)) --capacity 28GiB
