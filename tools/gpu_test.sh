#!/usr/bin/env bash
# Runs the backend tests and the example solvers on a real NVIDIA GPU. The solvers need nvcc.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_test_tools
install_missing
run_bazel build //test/backend:gpu_suite //examples:solver //examples:jacobi
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${CUDA_HOME:-/usr/local/cuda}/lib64
# One at a time: a stalled stream gives up after a second, and processes that share a GPU slow each other.
bazel-bin/test/backend/gpu_suite --jobs=1 --timeout=120 --verbose
bazel-bin/examples/weir_solver
bazel-bin/examples/weir_jacobi
