#!/usr/bin/env bash
# Counts the lines of lib/ that tools/test.sh runs, lists those left out, and fails below 95%.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_test_tools
need gcovr command -v gcovr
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
done
gcovr --root . --filter lib/ --sort-uncovered --fail-under-line 95 "$counts"
