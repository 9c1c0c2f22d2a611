# shellcheck shell=bash
# Sourced by the tests of the weir command.
weir=$PWD/cli/weir

# expect STATUS PATTERN ARGUMENTS...: runs weir, and leaves all that it printed in $output.
expect() {
    local wanted=$1 pattern=$2 status=0
    shift 2
    output=$("$weir" "$@" 2>&1) || status=$?
    if [[ $status != "$wanted" ]] || ! grep -Eq -- "$pattern" <<<"$output"; then
        printf 'weir %s: expected status %s and /%s/, got %s:\n%s\n' "$*" "$wanted" "$pattern" "$status" "$output"
        exit 1
    fi
}
