#!/usr/bin/env bash
# With fences switched off, every test of the `ordering` suite must fail, and fail because of a race.
set -euo pipefail
suite=$1
count=0
for name in $(LC_ALL=C "$suite" --list | sed -n 's/^[|`]-- //p'); do
    if output=$("$suite" --filter "ordering/$name" 2>&1); then
        echo "ordering/$name passes with no fences, so it proves nothing"
        exit 1
    fi
    if ! grep -q 'race: ' <<<"$output"; then
        echo "ordering/$name failed, but not on a race: $output"
        exit 1
    fi
    count=$((count + 1))
done
echo "$count ordering tests went red"
((count > 0))
