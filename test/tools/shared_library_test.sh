#!/usr/bin/env bash
# libweir.so exports exactly the headers' functions, needs only libc, and agrees with the manual.
set -euo pipefail
diff <(nm -D --defined-only libweir.so | awk '$2 == "T" { sub(/@.*/, "", $3); print $3 }' | sort) \
    <(sed -n 's/^WEIR_API .*[ *]\(weir_[a-z_]*\)(.*/\1/p' include/weir/*.h | sort)

# The dynamic loader is part of libc.
needed=$(readelf -d libweir.so | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | grep -v '^ld-linux')
[[ $needed == libc.so.6 ]] || { echo "libweir.so needs: $needed" && exit 1; }

# check_example PAGE PROGRAM: the page shows the program, which builds as C and as C++, and runs.
check_example() {
    local fence=$'\x60\x60\x60'
    diff <(sed -n "/^${fence}c$/,/^${fence}$/p" "$1" | sed '1d;$d') <(sed 1d "$2")
    for compiler in "cc -std=c11" "c++ -std=c++11 -x c++"; do
        $compiler -Wall -Wextra -Wpedantic -Werror -Iinclude "$2" -L. -lweir -o "$TEST_TMPDIR/example"
        WEIR_CONF=backend=host LD_LIBRARY_PATH=. "$TEST_TMPDIR/example"
    done
}
check_example README.md examples/quickstart.c
check_example docs/buffers.md examples/halo.c

# The manual's reference is the table's own text.
diff <(cli/weir info --options) <(awk '/^```/ { inside = /text/; next } inside' docs/options.md)
