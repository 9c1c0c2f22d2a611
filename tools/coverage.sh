#!/usr/bin/env bash
# Counts the lines of lib/ that tools/test.sh runs, lists the files with the most left out, and fails below 95%.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_test_tools
install_missing
counts=$(mktemp -d)
trap 'rm -rf "$counts"' EXIT

# The compiler's notes are no output that Bazel knows of, so neither a sandbox nor a cache would keep them.
flags=(--platform_suffix=coverage --spawn_strategy=local --disk_cache= --force_pic --symlink_prefix=/
    '--per_file_copt=^lib/@--coverage,-O0,-U_FORTIFY_SOURCE' --linkopt=--coverage)
run_bazel test --noshow_progress "${flags[@]}" --strategy=TestRunner=processwrapper-sandbox --nocache_test_results \
    --test_env=GCOV_PREFIX="$counts" //... >&2

root=$(run_bazel info execution_root)
find "$counts" -name '*.gcda' | while read -r data; do
    object=bazel-out/${data#*/bazel-out/}
    cp "$root/${object%.gcda}.gcno" "${data%.gcda}.gcno"
    gcov --stdout "$data"
done | awk -F: '
    $3 == "Source" { file = $4; sub(/^\.\//, "", file) }
    file ~ /^lib\// && $1 ~ /[0-9#]/ && $2 + 0 > 0 { ran[file ":" $2 + 0] += $1 ~ /[0-9]/ }
    END {
        for (line in ran) {
            split(line, parts)
            lines++
            missed += !ran[line]
            left_out[parts[1]] += !ran[line]
        }
        for (file in left_out)
            print left_out[file], file | "sort -nr | sed 12q"
        close("sort -nr | sed 12q")
        printf "%d of %d lines ran: %.1f%%\n", lines - missed, lines, 100 * (lines - missed) / lines
        exit missed * 20 > lines
    }'
