#!/usr/bin/env bash
# Checks the HIP backend against the real ROCm that is packaged: Debian's 5.2 and conda-forge's 6.3. Needs no GPU.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_test_tools
need libamdhip64-dev test -f /usr/include/hip/hip_runtime_api.h
need clang-tidy command -v clang-tidy
install_missing
from_conda_forge hip hip-runtime-amd=6.3.3
run_bazel build --noshow_progress //cli:weir //test/fake:libcuda.so.1 //test/hip:kernels_check

flags=(-std=c11 -D_GNU_SOURCE -D__HIP_PLATFORM_AMD__ -I. -Iinclude)
cc "${flags[@]}" -Wall -Werror -fsyntax-only test/hip/declarations.c
echo "The declarations agree with ROCm's headers."

# expect PATTERN SETTING...: `weir info`, with these variables, prints the pattern.
expect() {
    local output
    output=$(env "${@:2}" bazel-bin/cli/weir info 2>&1) || true
    grep -q -- "$1" <<<"$output" || { echo "With ${*:2}, expected /$1/ in: $output" && exit 1; }
}

# check_runtime VERSION LIBRARY: weir says that it finds no device only after it has found every function.
check_runtime() {
    local no_device=(HIP_VISIBLE_DEVICES=-1 CUDA_VISIBLE_DEVICES=-1)
    expect "(HIP $1) finds no device" "${no_device[@]}" WEIR_CONF=backend=hip "LD_LIBRARY_PATH=$(dirname "$2")"
    # The program's own runtime wins over the newer one on the path.
    expect "(HIP $1) finds no device" "${no_device[@]}" WEIR_CONF=backend=hip "LD_PRELOAD=$2" \
        "LD_LIBRARY_PATH=$tools/hip/lib"
    expect '^backend: *host' "${no_device[@]}" "LD_PRELOAD=$2"
    expect '^backend: *cuda' "${no_device[@]}" "LD_PRELOAD=$2" LD_LIBRARY_PATH=bazel-bin/test/fake
    echo "HIP $1 has every function, and with no device weir passes on to CUDA or the host."
}
check_runtime 5.2 "$(cc -print-file-name=libamdhip64.so.5)"
check_runtime 6.3 "$tools/hip/lib/libamdhip64.so.6"

LD_LIBRARY_PATH=$tools/hip/lib bazel-bin/test/hip/kernels_check

printf '%s\0' test/hip/*.c | xargs -0 -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- -fno-caret-diagnostics "${flags[@]}"
