#!/usr/bin/env bash
# Run this after a change to include/weir, or to the options or statistics. It writes docs/api.md, gives each new
# function the symbol version of the VERSION file, and records the ABI and the names in test/abi.
# It refuses to record a change that would break programs. If no release has what changed, pass --unreleased.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
[[ $# == 0 || $* == --unreleased ]] || fail "usage: tools/record_interface.sh [--unreleased]"
# shellcheck source=test/abi/interface.sh
source test/abi/interface.sh

version_new_functions() {
    local node last function
    node=WEIR_$(cut -d. -f1,2 VERSION)
    for function in $(public_functions | sort --reverse); do
        grep -q " $function;" weir.lds && continue
        last=$(sed -n 's/^\(WEIR_.*\) {$/\1/p' weir.lds | tail -1)
        [[ $last == "$node" ]] || printf '\n%s {\n    global:\n} %s;\n' "$node" "$last" >>weir.lds
        sed -i "/^$node {/,/global:/s/global:/&\n        $function;/" weir.lds
    done
}

tools/api_reference.py >docs/api.md
version_new_functions
compile_library
link_library weir.lds
describe_abi >"$scratch/libweir.abi"
list_names >"$scratch/names.txt"
if (($# == 0)) && ! { only_grows "$scratch/libweir.abi" && keeps_names "$scratch/names.txt"; }; then
    fail "this would break programs, so it is not recorded; undo it or, if no release has it, pass --unreleased"
fi
cp "$scratch"/{libweir.abi,names.txt} test/abi
echo "Recorded. Commit what has changed in weir.lds, docs/api.md and test/abi."
