#!/usr/bin/env bash
# Runs the tests on a real GPU: tools/gpu_test.sh [cuda | hip]. With CUDA, the programs that need nvcc run too.
set -euo pipefail
vendor=${1:-cuda}
[[ $vendor == cuda || $vendor == hip ]] || { echo "usage: $0 [cuda | hip]" >&2 && exit 2; }
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_test_tools
install_missing
# One at a time: a stalled stream gives up after a second, and processes that share a GPU slow each other.
one_by_one=(--jobs=1 --timeout=120 --verbose)
export WEIR_SOAK_SECONDS=${WEIR_SOAK_SECONDS:-60}

if [[ $vendor == hip ]]; then
    run_bazel build //test/hip:gpu_suite //test/preload:hip_gpu_suite //test/soak:hip_gpu_soak //cli:weir
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${ROCM_PATH:-/opt/rocm}/lib
    # By default streams share four hardware queues, and one that is stalled would hold up others.
    export GPU_MAX_HW_QUEUES=16
    bazel-bin/test/hip/gpu_suite "${one_by_one[@]}"
    bazel-bin/test/soak/hip_gpu_soak --jobs=1
    exec bazel-bin/cli/weir run bazel-bin/test/preload/hip_gpu_suite "${one_by_one[@]}"
fi

run_bazel build //test/{backend,debug,scenarios}:gpu_suite //test/soak:gpu_soak //examples:{solver,jacobi,overrun} \
    //cli:weir //test/preload:{gpu_suite,runtime_static,runtime_shared}
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${CUDA_HOME:-/usr/local/cuda}/lib64
bazel-bin/test/backend/gpu_suite "${one_by_one[@]}"
bazel-bin/test/scenarios/gpu_suite "${one_by_one[@]}"
bazel-bin/test/debug/gpu_suite "${one_by_one[@]}"
test/debug/sanitizer.sh bazel-bin/examples/weir_overrun
bazel-bin/test/soak/gpu_soak --jobs=1
bazel-bin/examples/weir_solver
bazel-bin/examples/weir_jacobi
bazel-bin/test/preload/gpu_suite "${one_by_one[@]}" --filter 'unchanged/*'
bazel-bin/cli/weir run bazel-bin/test/preload/gpu_suite "${one_by_one[@]}"
for program in bazel-bin/test/preload/with_{static,shared}_runtime; do
    "$program"
    # A program that escaped the preload would pass too.
    bazel-bin/cli/weir run "$program" 2>&1 | tee /dev/stderr | grep '^weir: pooled [1-9]' >/dev/null
done
