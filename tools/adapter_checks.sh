# shellcheck shell=bash
# Sourced by the scripts that test the adapters. Builds weir and the stand-in driver, and has their common checks.

# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
need_build_tools
need clang-tidy command -v clang-tidy
install_missing
run_bazel build --noshow_progress //:libweir.so //test/fake:libcuda.so.1
built=$(realpath bazel-bin)
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

export WEIR_CONF=backend=host OMP_NUM_THREADS=2
stand_in=(env WEIR_CONF=backend=cuda FAKE_CUDA_SPEAKS=1 "LD_LIBRARY_PATH=$built/test/fake")
link_stand_in=(-L"$built/test/fake" -l:libcuda.so.1)
ulimit -c 0

# use_packages PREFIX: sets the flags. The packages need their own C++ runtime, which is newer than Debian's.
use_packages() {
    packages=$1
    local folder flags=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -I. -Iinclude -isystem "$1/include")
    for folder in integrations/*/include; do
        flags+=("-I$folder")
    done
    c=(-std=c11 -D_GNU_SOURCE "${flags[@]}")
    cxx=(-std=c++17 "${flags[@]}")
    link=(-L"$built" -L"$packages/lib" "-Wl,-rpath,$built:$packages/lib" -lweir)
}

# build_one NAME FILE FLAG...: makes $out/NAME_STEM from that file of the adapter's folder.
build_one() {
    local compile=(cc "${c[@]}")
    [[ $2 == *.c ]] || compile=(c++ "${cxx[@]}")
    "${compile[@]}" "integrations/$1/$2" -o "$out/$1_${2%.*}" "${@:3}" "${link[@]}"
}

# build NAME EXTENSION LIBRARY...
build() {
    build_one "$1" "example.$2" "${@:3}"
    build_one "$1" "test.$2" "${@:3}"
}

# tidy FILE FLAG...: an exception that leaves main fails these programs, as it should. Ginkgo declares SYCL's
# `event`, which is not weir's.
tidy() {
    clang-tidy --quiet --checks=-bugprone-exception-escape,-bugprone-forward-declaration-namespace "$1" -- \
        -fno-caret-diagnostics "${@:2}"
}

# prints WORDS COMMAND...: the command succeeds, and so by the branch that prints these words.
prints() {
    "${@:2}" | grep -F "$1"
}

# check_amrex FLAG...
check_amrex() {
    local inputs=(amrex.verbose=0 tiny_profiler.enabled=0)
    build amrex cpp -fopenmp -lamrex_3d "$@"
    "$out/amrex_example" own-growing 16 "${inputs[@]}"
    "$out/amrex_example" weir 16 "${inputs[@]}"
    "$out/amrex_test" "${inputs[@]}"
    prints refused "${stand_in[@]}" "$out/amrex_test" "${inputs[@]}"
}

# check_sundials PREFIX
check_sundials() {
    local allocator libraries=(-lsundials_cvode -lsundials_nvecserial)
    use_packages "$1"
    [[ ! -e $1/lib/libsundials_core.so ]] || libraries+=(-lsundials_core)
    build_one sundials example.cpp "${libraries[@]}"
    build_one sundials test.c "${libraries[@]}" "${link_stand_in[@]}"
    for allocator in own weir weir-ordered; do
        "$out/sundials_example" $allocator 8
    done
    refuses "usage: " "$out/sundials_example" weir 8x
    quietly "${stand_in[@]}" "$out/sundials_test"
}
