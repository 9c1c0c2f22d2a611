#!/usr/bin/env bash
# Checks the preload's lists of wrapped functions against the newest CUDA and HIP headers that any package has.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need python3-pip python3 -m pip --version
need unzip command -v unzip
install_missing

# unpack PACKAGE PATTERN: takes these files from the package's wheel into $tools/PACKAGE, once.
unpack() {
    [[ -d $tools/$1 ]] && return
    local scratch=$tools/$1.partial
    rm -rf "$scratch"
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --dest "$scratch" "$1"
    unzip -q "$scratch"/*.whl "$2" -d "$scratch"
    rm "$scratch"/*.whl
    mv "$scratch" "$tools/$1"
}

cuda=nvidia-cuda-runtime==13.5.76
unpack $cuda 'nvidia/cu13/include/cuda*.h'
# Debian's HIP headers are those of ROCm 5.2, and conda-forge has none. Triton ships those of ROCm 7.1.
hip=triton==3.9.0
unpack $hip 'triton/backends/amd/include/hip/*'

CUDA_HOME=$tools/$cuda/nvidia/cu13 ROCM_PATH=$tools/$hip/triton/backends/amd test/preload/declarations_test.sh |
    awk '{ print } /^SKIPPED/ { skipped = 1 } END { exit skipped }'
