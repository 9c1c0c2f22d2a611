#!/usr/bin/env bash
# libweir.so exports exactly the headers' functions, needs only libc, and agrees with the manual.
set -euo pipefail
# shellcheck source=tools/checks.sh
source tools/checks.sh
remedy="after a change to include/weir, run tools/record_interface.sh"

diff <(nm -D --defined-only libweir.so | sed -n 's/.* T \(.*\)@@WEIR_.*/\1/p' | sort) <(public_functions) ||
    fail "the exports (<) are not the headers' functions (>); $remedy"
tools/api_reference.py | diff docs/api.md - || fail "docs/api.md is out of date; $remedy"
dynamic=$(readelf -d libweir.so)
[[ $dynamic == *"soname: [libweir.so.$(cut -d. -f1 VERSION)]"* ]] || fail "the soname lacks the major version"
[[ $dynamic == *NODELETE* ]] || fail "dlclose can unmap the library"

# The dynamic loader is part of libc.
needed=$(sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' <<<"$dynamic" | grep -v '^ld-linux')
[[ $needed == libc.so.6 ]] || fail "libweir.so needs: $needed"

for example in examples/{quickstart,halo}.c; do
    for compiler in "cc -std=c11" "c++ -std=c++11 -x c++"; do
        $compiler -Wall -Wextra -Wpedantic -Werror -Iinclude "$example" -L. -lweir -o "$TEST_TMPDIR/example"
        WEIR_CONF=backend=host LD_LIBRARY_PATH=. "$TEST_TMPDIR/example"
    done
done

# The manual's reference is the table's own text.
diff <(cli/weir info --options) <(awk '/^```/ { inside = /text/; next } inside' docs/options.md)
while read -r name; do
    grep -qE "^($name|$(sed -E 's/^(host|device|managed|pinned)\./KIND./' <<<"$name")) = " docs/options.md ||
        { echo "the reference leaves out $name" && exit 1; }
done < <(sed -nE 's/^option ([a-z_]+(\.[a-z_]+)?)$/\1/p' test/abi/names.txt)
