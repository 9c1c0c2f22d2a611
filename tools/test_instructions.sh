#!/usr/bin/env bash
# Counts the instructions of the fast paths with callgrind on the host backend, and holds them to a budget.
# The calls of a program under `weir run` are counted too, on the stand-in driver.
# Then checks scenario s26: that a call and its metadata stay cheap among a million blocks.
# Last, that a call costs at most three times as much among ten times the holes, streams, arenas, graphs or buffers.
# `tools/test_instructions.sh FOLDER` leaves the profiles there, for callgrind_annotate.
set -euo pipefail
profiles=${1:+$(realpath -m -- "$1")}
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_build_tools
need valgrind has_header valgrind/callgrind.h
install_missing

# Instructions a call, about 12 of the calling loop included: what Debian 12's compiler gives on x86-64, plus 4%.
declare -A budgets=(
    [pair_small]=134
    [pair_large]=137
    [pair_default_stream]=133
    [pair_unregistered]=169
    [pair_streamless]=361
    [churn]=243
    [trace]=267
    [pointer_kind]=60
    [pointer_info]=84
    [preload_pair]=274
    [preload_default_stream]=348
    [preload_per_thread]=356
    [preload_streamless]=825
    [preload_trace]=418
)
# One size from a slab and one from the heap. valgrind has no room for a million blocks that are much larger.
scaled_sizes=(1024 63488)
# A million of the largest fill an H200. Each further 64 KiB of a block costs about 9 bytes.
weighed_sizes=(256 4096 16384 32768 61440 65536 131072)

scratch=$(mktemp -d)
trap 'wait; rm -rf "$scratch"' EXIT
out=${profiles:-$scratch}
mkdir -p "$out"
run_bazel build --noshow_progress //test/instructions:{count,preloaded,scaling} //cli:weir
count=bazel-bin/test/instructions/count
unset WEIR_CONF WEIR_CONF_FILE
failed=0

# profile NAME [OPTIONS...] PROGRAM ARGUMENTS...: writes each measure's name and its instructions a call to $out/NAME.txt.
# If `launcher` is set, it runs valgrind.
launcher=()
profile() {
    rm -f "$out/$1".out*
    "${launcher[@]}" valgrind --quiet --tool=callgrind --instr-atstart=no --callgrind-out-file="$out/$1.out" "${@:2}"
    awk '/^desc: Trigger: Client Request/ { name = $5; calls = $6 }
         /^totals:/ { printf "%s %.1f\n", name, $2 / calls }' "$out/$1".out.* >"$out/$1.txt"
}

# measured NAME MEASURE
measured() {
    awk -v name="$2" '$1 == name { print $2 }' "$out/$1.txt"
}

# judge TITLE VALUE MOST
judge() {
    local verdict=ok
    awk -v value="$2" -v most="$3" 'BEGIN { exit !(value > 0 && value <= most) }' || { verdict=FAILED && failed=1; }
    printf '%-64s %8s  at most %-6s %s\n' "$1" "$2" "$3" $verdict
}

profile "scale${scaled_sizes[1]}" $count scale "${scaled_sizes[1]}" &
profile "scale${scaled_sizes[0]}" $count scale "${scaled_sizes[0]}"
profile paths $count paths bench/traces/torch-transformer.csv
# Nothing is counted inside the stand-in driver, whose functions are cuA... to cuZ...
profile scaling --toggle-collect=cu{A..Z}\* --collect-atstart=yes bazel-bin/test/instructions/scaling
launcher=(bazel-bin/cli/weir run --)
profile preload --toggle-collect=cu{A..Z}\* --collect-atstart=yes bazel-bin/test/instructions/preloaded \
    bench/traces/torch-transformer.csv 2>"$out/preload.log" || { cat "$out/preload.log" && failed=1; }
cat "$out/preload.txt" >>"$out/paths.txt"
wait $!

if is_debian_12 && [[ $(uname -m) == x86_64 ]]; then
    for name in $(printf '%s\n' "${!budgets[@]}" | sort); do
        judge "Instructions a call: $name" "$(measured paths "$name")" "${budgets[$name]}"
    done
else
    cat "$out/paths.txt"
    echo "SKIPPED: the instruction budgets, which are for Debian 12 on x86-64"
fi
for size in "${scaled_sizes[@]}"; do
    few=$(measured "scale$size" few)
    judge "Among 1,000,000 blocks of $size bytes ($few among 1,000)" "$(measured "scale$size" many)" \
        "$(awk -v few="$few" 'BEGIN { print 2 * few }')"
done
for size in "${weighed_sizes[@]}"; do
    judge "Bytes of metadata for each of 1,000,000 blocks of $size bytes" "$($count metadata "$size")" 100
done
names=$(sed -n 's/_few .*//p' "$out/scaling.txt" | sort)
[[ $names ]] || { echo "FAILED: callgrind counted none of the scaling cases" && failed=1; }
for name in $names; do
    few=$(measured scaling "${name}_few")
    judge "Ten times the ${name//_/ } ($few before)" "$(measured scaling "${name}_many")" \
        "$(awk -v few="$few" 'BEGIN { printf "%.0f", 3 * few }')"
done
exit $failed
