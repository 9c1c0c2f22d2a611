# shellcheck shell=bash
# Sourced by tools/test_abi.sh and tools/record_interface.sh: describes the interface that the sources have now.

need build-essential command -v c++
need abigail-tools command -v abidiff
install_missing
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset WEIR_CONF WEIR_CONF_FILE
recorded_abi=test/abi/libweir.abi
library=$scratch/libweir.so.0
compile=(cc -std=c11 -D_GNU_SOURCE -g -fPIC -fvisibility=hidden -ffile-prefix-map="$PWD=." -I. -Iinclude)

# Bazel's build has no debugging information, and its optimised one would take far longer than this.
compile_library() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    printf '%s\n' lib/*/*.c test/abi/unreached.c |
        xargs -P "$(nproc)" -I '{}' bash -c '"${@:2}" -c "$1" -o "$0/${1//\//_}.o"' "$scratch" '{}' "${compile[@]}"
}

# link_library VERSION_SCRIPT
link_library() {
    echo 'UNREACHED { unreached_types; };' >"$scratch/unreached.lds"
    cc -shared "$scratch"/*.o -o "$library" -Wl,-soname,"${library##*/}" -Wl,--version-script="$1" \
        -Wl,--version-script="$scratch/unreached.lds" -pthread -ldl
}

# The library's functions and the public types that they reach, with no path and no private type.
describe_abi() {
    abidw --headers-dir include/weir --drop-private-types --drop-undefined-syms --exported-interfaces-only \
        --no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-parameter-names \
        --type-id-style hash "$library"
}

# only_grows ABI: nothing that is recorded has changed or gone.
only_grows() {
    awk -f test/abi/without_growth.awk "$recorded_abi" "$1" >"$scratch/cut.abi"
    abidiff --no-default-suppression --no-added-syms "$recorded_abi" "$scratch/cut.abi"
}

# is_recorded ABI
is_recorded() {
    abidiff --no-default-suppression --harmless "$recorded_abi" "$1"
}

# Programs have these compiled in, and abidiff sees neither macros nor the enumerations of flags.
list_constants() {
    printf '#include "%s"\n' include/weir/*.h >"$scratch/headers.c"
    cc -E -dM -I. "$scratch/headers.c" | sed -n 's/^#define \(WEIR_[A-Z0-9_]* .\)/constant \1/p' |
        grep -v '^constant WEIR_\(API\|VERSION\|TRACE_VERSION\)'
    "${compile[@]}" -fno-eliminate-unused-debug-types -c "$scratch/headers.c" -o "$scratch/headers"
    readelf --debug-dump=info "$scratch/headers" |
        awk '/DW_AT_name/ { name = $NF } /DW_AT_const_value/ && name ~ /^WEIR_/ { print "constant", name, $NF }'
}

# No function lists these, so they come from the tables. promises_test shows that weir_stat takes each.
list_statistics() {
    sed -n 's/.*\[WEIR_FIGURE_.*{"\(\w*\)".*/statistic device.\1/p' lib/observe/figures.c
    grep -o '"[a-z_]*"' lib/buffer/counters.c | sed 's/"\(.*\)"/statistic buffers.\1/'
    sed -n 's/.*strcmp(name, "\([a-z_]*\.[a-z_]*\)").*/statistic \1/p' lib/api/statistics.c
}

list_names() {
    "${compile[@]}" test/abi/list_options.c "$library" -o "$scratch/list_options"
    { LD_LIBRARY_PATH=$scratch "$scratch/list_options" && list_constants && list_statistics; } | LC_ALL=C sort
}

# keeps_names LIST: it has every line that is recorded.
keeps_names() {
    ! grep -vFx -f "$1" test/abi/names.txt | sed 's/^/changed or gone: /' | grep .
}
