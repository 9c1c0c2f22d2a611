# shellcheck shell=bash
# Sourced by the other scripts. Moves to the root of the checkout, and installs what a build needs.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

is_debian_12() {
    grep -qs '^ID=debian' /etc/os-release && grep -qs '^VERSION_ID="12"' /etc/os-release
}

# need PACKAGE CHECK...: remembers the Debian package if the check fails.
missing=()
need() {
    "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

install_missing() {
    ((${#missing[@]} > 0)) || return 0
    if ! is_debian_12; then
        echo "Install these, or your system's equivalents, and run this again: ${missing[*]}" >&2
        echo "(bazel-bootstrap is Bazel 4.2; Bazel 7 works too, and Bazel 8 does not.)" >&2
        exit 1
    fi
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
    missing=()
}

# from_conda_forge NAME PACKAGE...: installs what Debian lacks into $tools/NAME, once.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/weir-ci
from_conda_forge() {
    local name=$1
    [[ -e $tools/$name/installed ]] && return
    command -v micromamba >/dev/null || { echo "Install micromamba: this takes ${*:2} from conda-forge." >&2 && exit 1; }
    rm -rf "${tools:?}/$name"
    micromamba create --quiet --yes --prefix "$tools/$name" --channel conda-forge "${@:2}"
    touch "$tools/$name/installed"
}

has_header() {
    echo "#include <$1>" | cc -E -x c -
}

has_library() {
    [[ $(cc -print-file-name="$1") == /* ]]
}

need_build_tools() {
    need build-essential command -v c++
    need bazel-bootstrap command -v bazel
    need libdw-dev has_header elfutils/libdwfl.h
    need libiberty-dev has_library libiberty.a
    need libunwind8 has_library libunwind.so.8
    need libjansson-dev has_header jansson.h
    need zlib1g-dev has_header zlib.h
}

need_test_tools() {
    need_build_tools
    need libcriterion-dev has_header criterion/criterion.h
    need python3 command -v python3
}

need_lint_tools() {
    need_test_tools
    need clang-format command -v clang-format
    need clang-tidy command -v clang-tidy
    need shellcheck command -v shellcheck
    need valgrind has_header valgrind/callgrind.h
}

# run_bazel COMMAND ARGUMENTS...: Bazel 7 needs one flag that Bazel 4 rejects, so .bazelrc cannot hold it.
run_bazel() {
    local flags=()
    if [[ $(bazel --version) =~ ^bazel\ ([0-9]+)\. ]] && ((BASH_REMATCH[1] >= 7)); then
        flags=(--noenable_bzlmod)
    fi
    bazel "$1" "${flags[@]}" "${@:2}"
}
