#!/usr/bin/env bash
# How weir looks for its SYCL module, and what it says when that goes wrong. This needs no SYCL.
set -euo pipefail
stand_in=$PWD/test/sycl/libstale_module.so
cp cli/weir "$TEST_TMPDIR"
cd "$TEST_TMPDIR"
mkdir elsewhere
# The stand-in has no devices, so that backend=auto gets as far as SYCL on any machine.
export LD_LIBRARY_PATH=$OLDPWD/test/fake:$PWD/elsewhere FAKE_CUDA_DEVICES=0

# says PATTERN COMMAND...
says() {
    local output
    output=$("${@:2}" 2>&1) || true
    grep -Eq -- "$1" <<<"$output" || { printf '%s: expected /%s/, got:\n%s\n' "${*:2}" "$1" "$output" && exit 1; }
}

says '^backend: host' ./weir info
says 'cannot load libweir_sycl.so .*build it with a SYCL compiler' ./weir info --conf backend=sycl

cp "$stand_in" libsycl.so.1
says 'this program uses SYCL, but weir cannot load' env LD_PRELOAD="$PWD/libsycl.so.1" ./weir info
says '^backend: host' env LD_PRELOAD="$PWD/libsycl.so.1" ./weir info --conf backend=host

cp "$stand_in" elsewhere/libweir_sycl.so
says 'libweir_sycl.so has interface 0x7, .*same release' ./weir info
echo 'not a library' >libweir_sycl.so
says "cannot load libweir_sycl.so \\($(pwd -P)/libweir_sycl.so: " ./weir info --conf backend=sycl

echo "SKIPPED: the SYCL backend on a real runtime, which tools/test_sycl.sh installs and tests"
