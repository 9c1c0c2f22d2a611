#!/usr/bin/env bash
# Tests the adapters with the newest AMReX and its CUDA form, with older releases of SUNDIALS, and with Ginkgo. Needs no
# GPU. Ginkgo has no package, so set GINKGO_HOME to the prefix of a shared build.
set -euo pipefail
# shellcheck source=tools/adapter_checks.sh
source "$(dirname "$0")/adapter_checks.sh"
cuda=${CUDA_HOME:-/usr/local/cuda}

# The package's configuration, but with no SIMD types, whose headers it lacks, and optionally as for a CUDA build.
configure_amrex() {
    sed '/define AMREX_USE_SIMD/d' "$packages/include/AMReX_Config_3D.H" >"$out/cpu.h"
    sed -E -e '/define [A-Z]+_USE_OMP/d' -e 's@/\* #undef (AMREX_USE_CUDA|AMREX_USE_GPU) \*/@#define \1@' \
        -e 's/(define AMREX_GPU_MAX_THREADS) 0/\1 256/' "$out/cpu.h" >"$out/cuda.h"
}

check_amrex_with_cuda() {
    local host=(-std=c++20 -include "$out/cuda.h" -isystem "$cuda/include" -isystem "$cuda/include/cccl"
        -include cuda_runtime.h -include device_launch_parameters.h)
    build_one amrex streams_test.cpp integrations/amrex/device_stand_in.cpp "${host[@]}" \
        -lamrex_3d "${link_stand_in[@]}"
    "${stand_in[@]}" "$out/amrex_streams_test"
    (cd "$out" && refuses weir.register_streams=0 "${stand_in[@]}" ./amrex_streams_test capture)
    tidy integrations/amrex/streams_test.cpp "${cxx[@]}" "${host[@]}"
    tidy integrations/amrex/device_stand_in.cpp "${cxx[@]}" "${host[@]}"
    for program in example test; do
        quietly "$cuda/bin/nvcc" -x cu -std=c++20 --extended-lambda --expt-relaxed-constexpr -I. -Iinclude \
            -Iintegrations/amrex/include -isystem "$packages/include" -include "$out/cuda.h" \
            -c "integrations/amrex/$program.cpp" -o "$out/amrex.o"
    done
}

check_ginkgo() {
    local allocator libraries=("$GINKGO_HOME"/lib*/libginkgo*.so)
    use_packages "$GINKGO_HOME"
    libraries+=("-Wl,-rpath,$(dirname "${libraries[0]}")")
    build_one ginkgo example.cpp "${libraries[@]}"
    build_one ginkgo test.cpp "${libraries[@]}" "${link_stand_in[@]}"
    for allocator in own weir; do
        CUDA_VISIBLE_DEVICES='' "$out/ginkgo_example" $allocator 8
    done
    "${stand_in[@]}" "$out/ginkgo_test"
    tidy integrations/ginkgo/example.cpp "${cxx[@]}"
    tidy integrations/ginkgo/test.cpp "${cxx[@]}"
}

# 6.5 added statistics, 7.0 contexts and error codes, and 7.3 strides and a default queue.
for release in 6.4.1 6.7.0 7.1.1; do
    from_conda_forge sundials$release --no-deps sundials=$release
    check_sundials "$tools/sundials$release"
done
tidy integrations/sundials/example.cpp "${cxx[@]}"

from_conda_forge amrex26.10 amrex=26.10
use_packages "$tools/amrex26.10"
configure_amrex
check_amrex -std=c++20 -include "$out/cpu.h"
if [[ -x $cuda/bin/nvcc ]]; then
    check_amrex_with_cuda
else
    echo "SKIPPED: AMReX's CUDA form, since $cuda has no nvcc"
fi

if [[ -n ${GINKGO_HOME:-} ]]; then
    check_ginkgo
else
    echo "SKIPPED: Ginkgo's adapter, since GINKGO_HOME is not set"
fi
echo "The adapters pass with the other builds."
