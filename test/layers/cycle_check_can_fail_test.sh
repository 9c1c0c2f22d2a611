#!/usr/bin/env bash
# Runs the check for cycles on small trees whose answer is known.
set -euo pipefail
check=$PWD/test/layers/no_cycles.sh
cd "$TEST_TMPDIR"

# expect STATUS PATTERN
expect() {
    local output status=0
    output=$("$check" 2>&1) || status=$?
    if [[ $status != "$1" || ! $output =~ $2 ]]; then
        printf 'expected status %s and /%s/, got %s:\n%s\n' "$1" "$2" "$status" "$output"
        exit 1
    fi
}

# include FILE HEADER
include() {
    echo "#include \"$2\"" >>"$1"
}

mkdir -p lib/low lib/high
expect 1 'found no includes'

include lib/high/a.c lib/high/a.h
include lib/high/a.h lib/high/b.h
include lib/high/a.c lib/low/c.h
include lib/high/b.c lib/low/c.h
expect 0 '^$'

include lib/high/b.c a.h
expect 1 'lib/high/a -> lib/high/b'

# No header is in this cycle twice, so a compiler accepts it.
rm lib/high/a.c lib/high/b.c
include lib/high/b.c lib/low/c.h
include lib/low/c.c lib/high/a.h
expect 1 'lib/high/a -> lib/high/b -> lib/low/c -> lib/high/a'
