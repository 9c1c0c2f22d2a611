# shellcheck shell=bash
# Sourced by the scripts that test outside Bazel.

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# refuses WORDS COMMAND...: the command fails, and says these words.
refuses() {
    local message
    message=$("${@:2}" 2>&1) && fail "this should have failed: ${*:2}"
    [[ $message == *"$1"* ]] || fail "${*:2}: expected '$1', but got: $message"
}

# page_shows PAGE LANGUAGE FILE...: the page has snippets in the language, and each of their lines is in a file.
page_shows() {
    local fence=$'\x60\x60\x60' lines strays
    lines=$(sed -n "/^$fence$2$/,/^$fence$/s/^ *//p" "$1" | grep -v -e "^$fence" -e '^$') || fail "$1 shows no $2"
    strays=$(grep -vFx -f <(sed 's/^ *//' "${@:3}") <<<"$lines") || return 0
    fail "$1 shows lines that no example has: $strays"
}

# The name of each function that the C headers declare.
public_functions() {
    sed -n 's/^WEIR_API [^(]*[ *]\(weir_[a-z0-9_]*\)(.*/\1/p' include/weir/*.h | sort
}
