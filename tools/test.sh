#!/usr/bin/env bash
# Installs what is missing and runs the tests, which need no GPU. Arguments go to Bazel, as in --config=tsan.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_test_tools
install_missing
log=$(mktemp)
trap 'rm -f "$log"' EXIT
# Bazel calls a skipped test passed, so the tests' own output is shown.
run_bazel test --test_output=all --noshow_progress "$@" //... 2>&1 | tee "$log"
echo "Skipped:"
grep -E '^SKIPPED' "$log" | sort -u || echo "nothing"
