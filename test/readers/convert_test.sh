#!/usr/bin/env bash
# Runs `weir convert` as a user would.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
csv=$TEST_TMPDIR/trace.csv

# The stored CSV is version 1, which every release must read. Its formula is guarded.
expect 0 '^$' convert test/readers/version1.weir -o "$csv"
diff test/readers/version1.csv "$csv"
gzip <test/readers/version1.csv | expect 0 '^$' convert /dev/stdin -o "$csv"
diff test/readers/version1.csv "$csv"

expect 2 'cannot open the file: No such file' convert "$TEST_TMPDIR/absent" -o "$csv"
expect 2 'cannot read the file: Is a directory' convert "$TEST_TMPDIR" -o "$csv"
expect 2 'names the input' convert "$csv" -o "$csv"
diff test/readers/version1.csv "$csv"
expect 2 'with -o FILE' convert "$csv"
expect 1 'No space left' convert bench/traces/hypre-smg.csv -o /dev/full
