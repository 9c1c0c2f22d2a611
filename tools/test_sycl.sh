#!/usr/bin/env bash
# Builds the SYCL module, and runs the backend suite and the example on the default SYCL device.
# With no SYCL_COMPILER it installs DPC++ and its runtime for the CPU. Arguments go to Bazel.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
source tools/checks.sh
need_test_tools
need clang-tidy command -v clang-tidy
install_missing
if [[ -z ${SYCL_COMPILER:-} ]]; then
    from_conda_forge sycl dpcpp_impl_linux-64=2025.3.2 intel-opencl-rt=2025.3.2
fi
compiler=${SYCL_COMPILER:-$tools/sycl/bin/icpx}
module=lib/backend/sycl_module
run_bazel build --noshow_progress --define=sycl_compiler="$compiler" "$@" \
    //:libweir.so //cli:weir //$module:libweir_sycl.so //examples/sycl:heat //test/sycl:suite{,_without_fences}

# Outside Bazel, which would hide the variables that lead to a GPU. Most tests only sleep behind a gate.
export LD_LIBRARY_PATH=$PWD/bazel-bin/$module${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
WEIR_TEST_STEPS=${WEIR_TEST_STEPS:-100} timeout 300 bazel-bin/test/sycl/suite --jobs=3 --timeout=60
refuses "did not hold what its owner wrote" bazel-bin/test/sycl/suite_without_fences --filter 'ordering/s16*'

# The example finds the module beside libweir.so.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp bazel-bin/libweir.so.0 bazel-bin/$module/libweir_sycl.so "$scratch"
LD_LIBRARY_PATH=$scratch${LD_LIBRARY_PATH#"$PWD/bazel-bin/$module"} bazel-bin/examples/sycl/heat

weir=bazel-bin/cli/weir
[[ $($weir info --conf backend=sycl) == "backend: sycl"* ]] || fail "a C program cannot choose SYCL"
[[ $(ONEAPI_DEVICE_SELECTOR='*:cpu' $weir info) != "backend: sycl"* ]] || fail "auto chose a CPU for a C program"
refuses "found no device" env ONEAPI_DEVICE_SELECTOR='!*:*' $weir info --conf backend=sycl
refuses "no peers on the sycl backend" $weir bench --only pair --conf backend=sycl
echo 'int other_runtime;' | cc -shared -x c - -o "$scratch/libsycl.so.1"
refuses "two SYCL runtimes" env LD_PRELOAD="$scratch/libsycl.so.1" $weir info --conf backend=sycl

# lint NAME FILE...: as one unit, since SYCL's headers take most of the time. The analyser knows units by this name.
lint() {
    printf '#include "%s" // NOLINT\n' "${@:2}" >"$scratch/UnifiedSource-$1.cpp"
    clang-tidy --quiet --config-file=.clang-tidy "$scratch/UnifiedSource-$1.cpp" -- -std=c++17 -fno-caret-diagnostics \
        -I. -Iinclude -isystem "$(dirname "$(readlink -f "$(command -v "$compiler")")")/../include" -DNDEBUG \
        -DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING -Xclang -analyzer-config -Xclang c++-stdlib-inlining=false
}
lint module $module/*.cpp &
lint users test/sycl/*.cpp examples/sycl/*.cpp
wait $!
clang-tidy --quiet test/sycl/stale_module.c -- -std=c11 -fno-caret-diagnostics
