#!/usr/bin/env bash
# Checks formatting and runs the linters. buildifier must be on PATH; .ci/run shows where to get it.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_lint_tools
install_missing

files() {
    git ls-files -z --cached --others --exclude-standard -- "$@"
}

files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck --external-sources
# The cc_* and sh_* rules are built into Bazel 4 and 7, and loading them would need a download.
files '*BUILD' '*WORKSPACE' '*.bzl' | xargs -0 buildifier -mode=check -lint=warn \
    -warnings=-native-cc-binary,-native-cc-info,-native-cc-library,-native-cc-test,-native-cc-toolchain,-native-cc-toolchain-suite,-native-sh-test,-native-java-binary,-native-java-import,-native-java-library,-native-java-runtime,-native-java-toolchain,-native-py

cuda_headers=${CUDA_HOME:-/usr/local/cuda}/include
# Code that needs another project's headers is linted by the script that installs them.
sources=('*.c' ':!integrations' ':!bench/solvers' ':!examples/mpi' ':!test/hip' ':!test/mpi' ':!test/sycl')
if [[ ! -f $cuda_headers/cuda.h ]]; then
    echo "SKIPPED: clang-tidy of cuda_declarations.c, since $cuda_headers has no cuda.h"
    sources+=(':!test/tools/cuda_declarations.c' ':!test/tools/cuda_declarations_stand_in.c')
fi
if [[ ! -f $cuda_headers/nvtx3/nvToolsExt.h ]]; then
    echo "SKIPPED: clang-tidy of nvtx_tool.c, since $cuda_headers has no nvtx3/nvToolsExt.h"
    sources+=(':!test/stats/nvtx_tool.c')
fi
# tidy FLAG...: of the files on stdin. One file to a run: clang-tidy 14 misreads va_start in every file after the first.
tidy() {
    xargs -0 -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- -std=c11 -D_GNU_SOURCE -fno-caret-diagnostics \
        -I. -Iinclude -isystem "$cuda_headers" "$@"
}
# The analyser's default of 225,000 nodes for each function would take a quarter of CI's time.
files "${sources[@]}" ':!*_test.c' | tidy -Xclang -analyzer-config -Xclang max-nodes=25000
# Each assertion doubles the paths through a test, so following them as far would take most of the time.
files "${sources[@]}" | grep -z '_test\.c$' | tidy -Xclang -analyzer-config -Xclang max-nodes=5000
echo "Formatting and lint are clean."
