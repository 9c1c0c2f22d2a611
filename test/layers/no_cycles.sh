#!/usr/bin/env bash
# Fails if modules under ./lib include each other, directly or not, and prints the cycles. A module is NAME.c and NAME.h.
set -euo pipefail

# Prints "USER USED" for each include. A name with no folder is a file beside the one that includes it.
edges() {
    grep -RHE --include='*.[ch]' --include='*.def' '^\s*#\s*include\s*"' lib | awk -F '"' '{
        user = folder = substr($1, 1, index($1, ":") - 1)
        sub(/[^\/]*$/, "", folder)
        used = $2 ~ /\// ? $2 : folder $2
        sub(/\.[a-z]+$/, "", user)
        sub(/\.[a-z]+$/, "", used)
        print user, used
    }' | sort -u
}

if ! pairs=$(edges); then
    echo "found no includes under $PWD/lib"
    exit 1
fi
complaints=$(LC_ALL=C tsort <<<"$pairs" 2>&1 >/dev/null) && exit 0

echo "These modules include each other:"
awk 'function finish() { if (first) print "  " cycle first; first = cycle = "" }
     /contains a loop/ { finish(); next }
     { first = first ? first : $2; cycle = cycle $2 " -> " }
     END { finish() }' <<<"$complaints"
exit 1
