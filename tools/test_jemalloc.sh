#!/usr/bin/env bash
# Tests pageable memory from the system and from two builds of jemalloc: Debian's, with static TLS, and conda-forge's.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
source tools/checks.sh
need_build_tools
need libjemalloc2 test -f "$(cc -print-file-name=libjemalloc.so.2)"
need python3 test -x /usr/bin/python3
need clang-tidy command -v clang-tidy
install_missing
from_conda_forge jemalloc libjemalloc=5.3.0
run_bazel build --noshow_progress //:libweir.so //cli:weir //test/jemalloc:liblate.so

weir=bazel-bin/cli/weir
loadable=LD_LIBRARY_PATH=$tools/jemalloc/lib
preloaded=LD_PRELOAD=$(cc -print-file-name=libjemalloc.so.2)
more_tls=GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4096
unset LD_LIBRARY_PATH LD_PRELOAD GLIBC_TUNABLES WEIR_CONF

# uses ALLOCATOR VARIABLE...: so say `weir info`, and a Python program that opens libweir.so with dlopen.
uses() {
    [[ $(env "${@:2}" $weir info --conf init=none) == *"host allocator: $1"* ]] || fail "with ${*:2}, info lacks $1"
    env "${@:2}" /usr/bin/python3 test/jemalloc/check.py bazel-bin/libweir.so bazel-bin/test/jemalloc/liblate.so "$1"
    echo "With ${2:-no variable}${3:+ and $3}, pageable memory comes from: $1"
}
uses jemalloc "$loadable"
uses jemalloc "$preloaded"
uses jemalloc "$more_tls"
uses system "$loadable" WEIR_CONF=host_allocator=system
uses system

refuses "$more_tls" $weir info --conf host_allocator=jemalloc
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cp bazel-bin/test/jemalloc/liblate.so "$scratch/libjemalloc.so.2"
refuses "install jemalloc 5" env LD_LIBRARY_PATH="$scratch" $weir info --conf host_allocator=jemalloc

table=$(env "$preloaded" $weir bench --only pair --conf backend=host)
echo "$table"
[[ $table =~ \ jemalloc\ +[0-9] ]] || fail "the benchmark does not time jemalloc"
[[ $($weir bench --only query --conf backend=host) == *"No jemalloc: "*"$more_tls"* ]] ||
    fail "the benchmark does not say why it lacks jemalloc"

clang-tidy --quiet test/jemalloc/late_library.cpp -- -std=c++17 -fno-caret-diagnostics
