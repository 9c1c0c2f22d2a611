#!/usr/bin/env bash
# Compares the library and its names with those recorded in test/abi, and compiles each public header alone.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
# shellcheck source=test/abi/interface.sh
source test/abi/interface.sh

# Twice, to try its guard. The adapters' headers need their libraries, and are compiled by those tests.
test_headers() {
    local header flags=(-fsyntax-only -Iinclude -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Werror)
    for header in include/weir/*; do
        printf '#include <weir/%s>\n' "${header##*/}"{,} >"$scratch/alone"
        [[ $header == *.hpp ]] || cc -std=c11 -Wstrict-prototypes "${flags[@]}" -x c "$scratch/alone"
        c++ -std=c++17 "${flags[@]}" -x c++ "$scratch/alone"
    done
}

# check_library VERSION_SCRIPT
check_library() {
    link_library "$1"
    describe_abi >"$scratch/now.abi"
    only_grows "$scratch/now.abi" || fail "the ABI has changed in a way that breaks programs"
    is_recorded "$scratch/now.abi" || fail "the ABI has grown; run tools/record_interface.sh"
}

check_names() {
    keeps_names "$1" || fail "a recorded name has changed or gone, which breaks programs"
    diff test/abi/names.txt "$1" || fail "there are new names; run tools/record_interface.sh"
}

# plant HEADER EDIT: compiles unreached.c again, with the header changed by sed.
plant() {
    rm -rf "$scratch/planted"
    mkdir "$scratch/planted"
    cp -r include/weir "$scratch/planted"
    sed -i "$2" "$scratch/planted/weir/$1"
    "${compile[@]}" -iquote "$scratch/planted" -c test/abi/unreached.c -o "$scratch/test_abi_unreached.c.o"
}

replace_version_c() {
    echo "$1" >"$scratch/planted.c"
    cc -g -fPIC -c "$scratch/planted.c" -o "$scratch/lib_api_version.c.o"
}

test_the_checks_can_fail() {
    sed '/^option backend$/d' test/abi/names.txt >"$scratch/fewer"
    sed '$a option new' test/abi/names.txt >"$scratch/more"
    refuses "breaks programs" check_names "$scratch/fewer"
    refuses "new names" check_names "$scratch/more"

    sed '/ weir_trim;/d' weir.lds >"$scratch/removed.lds"
    refuses "breaks programs" check_library "$scratch/removed.lds"

    plant preload.h 's/^} weir_entry_points;/int last;\n&/'
    refuses "has grown" check_library weir.lds
    plant preload.h 's/size_t struct_size;/int struct_size;/; s/^} weir_entry_points;/int last;\n&/'
    refuses "breaks programs" check_library weir.lds
    plant preload.h ''

    replace_version_c 'int weir_version(void) { return 0; } void weir_new(void) {}'
    sed 's/ weir_trim;/& weir_new;/' weir.lds >"$scratch/added.lds"
    refuses "has grown" check_library "$scratch/added.lds"
    recorded_abi=$scratch/recorded.abi
    cp "$scratch/now.abi" "$recorded_abi"
    check_library "$scratch/added.lds"
    replace_version_c 'long weir_version(void) { return 0; } void weir_new(void) {}'
    refuses "breaks programs" check_library "$scratch/added.lds"
}

test_headers
compile_library
check_library weir.lds
list_names >"$scratch/names.txt"
check_names "$scratch/names.txt"
! grep -E "path='/|<class-decl name='weir_(arena|buffer|event)' size" "$recorded_abi" ||
    fail "the recorded ABI holds a path of some machine, or a private type"
test_the_checks_can_fail
echo "The ABI and the names are as recorded."
