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

# quietly COMMAND...: shows the output only after a failure.
quietly() {
    local output
    output=$("$@" 2>&1) || fail "$*: $output"
}

# The name of each function that the C headers declare.
public_functions() {
    sed -n 's/^WEIR_API [^(]*[ *]\(weir_[a-z0-9_]*\)(.*/\1/p' include/weir/*.h | sort
}
