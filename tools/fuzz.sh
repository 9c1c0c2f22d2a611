#!/usr/bin/env bash
# Usage: tools/fuzz.sh SECONDS [TARGET...]
# Gives each target, or else each folder in test/fuzz/seeds, that much processor time under libFuzzer, ASan and UBSan.
# The corpus grows from run to run in FUZZ_FOLDER, which also gets each target's log and any input that fails.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || fail "usage: tools/fuzz.sh SECONDS [TARGET...]"
seconds=$1
targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <(ls test/fuzz/seeds)
for target in "${targets[@]}"; do
    [[ -d test/fuzz/seeds/$target ]] || fail "there is no target '$target'; see the folders in test/fuzz/seeds"
done
folder=${FUZZ_FOLDER:-$tools/fuzz}

build() {
    local sources
    mapfile -t sources < <(printf '%s\n' test/fuzz/*.c test/readers/flaws.c bench/{support,workload}.c cli/{command,progress,text}.c \
        lib/{base,config}/*.c lib/trace/tail.c cli/trace/*.c | grep -v -e _test.c)
    # Tracing the search for the nearest option would take most of the time. It keeps its sanitizers.
    printf 'fun:%s\n' edit_distance small_letter >"$folder/untraced"
    clang -std=c11 -D_GNU_SOURCE -I. -Iinclude -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        -fno-inline-functions -fsanitize-coverage-ignorelist="$folder/untraced" \
        -o "$folder/fuzzer" "${sources[@]}" -lz -ljansson -lm
    # The words that the parsers look for.
    grep -ohE '"[-A-Za-z0-9_.:%= ]{2,24}"' cli/trace/*.[ch] lib/config/*.{c,def} | sort -u >"$folder/words"
    sed -nE 's/^WEIR_ARENA_OPTION\([^,]*, (\w+),.*/"\1"/p' lib/config/options.def >>"$folder/words"
}

# run TARGET: libFuzzer counts time by the clock, so on a busy machine it is started again until it has had its share.
run() {
    local log=$folder/$1.log used=0 runs=0 TIMEFORMAT='%0U + %0S'
    mkdir -p "$folder/$1"
    while ((used < seconds)); do
        {
            time FUZZ_TARGET=$1 "$folder/fuzzer" -max_total_time=$((seconds - used + 5)) -max_len=8192 -timeout=120 \
                -dict="$folder/words" -close_fd_mask=2 -artifact_prefix="$folder/$1-" -print_final_stats=1 \
                "$folder/$1" "test/fuzz/seeds/$1" >"$log" 2>&1
        } 2>"$folder/time" || { echo "$1: FAILED; see $log" && return 1; }
        used=$((used + $(<"$folder/time")))
        runs=$((runs + $(sed -n 's/^stat::number_of_executed_units: *//p' "$log")))
    done
    echo "$1: $used s of processor time, $runs inputs, $(sed -nE 's/.*DONE +cov: ([0-9]+).*/\1/p' "$log") edges covered"
}

need_build_tools
need clang command -v clang
need libclang-rt-14-dev test -f "$(clang -print-file-name="libclang_rt.fuzzer-$(uname -m).a" 2>/dev/null)"
install_missing
mkdir -p "$folder"
build
status=0
for target in "${targets[@]}"; do
    run "$target" || status=1
done
exit "$status"
