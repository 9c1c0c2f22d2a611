#!/usr/bin/env bash
# Tests the Fortran module, and the C++ adapters against the real Thrust, CCCL and RMM, on the host backend.
# It also builds and lints the race's plugins, which need the same headers.
# `tools/test_languages.sh FOLDER` also builds the examples that need nvcc and a GPU, and leaves every program there.
set -euo pipefail
examples=${1:+$(realpath -m -- "$1")}
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
# shellcheck source=bench/plugins/build.sh
source bench/plugins/build.sh
need_build_tools
need fypp command -v fypp
need gfortran command -v gfortran
need clang-tidy command -v clang-tidy
need python3-venv python3 -m ensurepip --version
install_missing

scratch=$(mktemp -d)
trap 'wait; rm -rf "$scratch"' EXIT
out=${examples:-$scratch}
mkdir -p "$out"
run_bazel build --noshow_progress //:libweir.so //cli:weir
install bazel-bin/libweir.so.0 "$out"
ln -sf libweir.so.0 "$out/libweir.so"
export WEIR_CONF=backend=host LD_LIBRARY_PATH=$out

cxx=(-std=c++17 -Iinclude -Iintegrations/cpp/include)
warnings=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)

test_fortran() {
    local module=integrations/fortran/weir
    fypp $module.fypp | cmp - $module.f90 || fail "the Fortran module is out of date; run: fypp $module.fypp $module.f90"
    fypp ${module}_test.fypp "$scratch/weir_test.f90"
    local fortran=(gfortran -std=f2008 -Wall -Wextra -pedantic -Werror -fcheck=all -ftrapv -fno-backtrace -J"$scratch")
    local link=("$scratch/weir.o" -L"$out" -lweir -static-libgfortran)
    "${fortran[@]}" -c $module.f90 -o "$scratch/weir.o"
    "${fortran[@]}" -fopenmp "$scratch/weir_test.f90" "${link[@]}" -o "$out/fortran_test"
    "${fortran[@]}" integrations/fortran/example.f90 "${link[@]}" -o "$scratch/fortran_example"
    "$out/fortran_test"
    refuses device.limit "$out/fortran_test" with-no-stat
    [[ $("$scratch/fortran_example") == "The sum is 2048, in 17952 bytes." ]] || fail "the Fortran example"
    echo "Fortran passes."
}

compile_statement() {
    c++ "${cxx[@]}" -fsyntax-only -include weir/weir.hpp -x c++ - <<<"void f() { $1; }"
}

test_header() {
    for standard in 11 20; do
        c++ -std=c++$standard -Iinclude "${warnings[@]}" -fsyntax-only integrations/cpp/examples/owners.cpp
    done
    refuses 'cannot touch device memory' compile_statement 'weir::allocator<int, WEIR_DEVICE> a'
    refuses deleted compile_statement 'weir::buffer<int> b(1); b.read(WEIR_SIDE_HOST).get()'
    refuses deleted compile_statement 'weir::buffer<int>(1).read(WEIR_SIDE_HOST)'
    refuses deleted compile_statement 'weir::block<int>(1, weir::arena("a", WEIR_DEVICE))'
    clang-tidy --quiet --header-filter='\.hpp$' integrations/cpp/examples/owners.cpp -- \
        "${cxx[@]}" -fno-caret-diagnostics
    lint test/cpp/header_test.cpp -I.
    echo "weir.hpp passes."
}

# lint FILE FLAGS...: without the checks that take minutes over other projects' templates and reserved names.
lint() {
    local slow='-clang-analyzer-*,-*-unnecessary-value-param,-*-reserved-identifier,-cert-dcl37-c,-cert-dcl51-cpp'
    clang-tidy --quiet --checks="$slow" --header-filter='\.hpp$' "$1" -- "${cxx[@]}" -fno-caret-diagnostics "${@:2}"
}

# check NAME FLAGS...: builds and runs integrations/cpp/test/NAME_test.cpp.
check() {
    c++ "${cxx[@]}" "${warnings[@]}" "integrations/cpp/test/$1_test.cpp" "${@:2}" -L"$out" -lweir \
        -L"$cuda/lib64" -lcudart_static -o "$scratch/$1_test"
    "$scratch/$1_test"
}

# example NAME FLAGS...
example() {
    "$cuda/bin/nvcc" "${cxx[@]}" -O1 -arch="${WEIR_CUDA_ARCH:-sm_90}" --Werror all-warnings \
        -Xcompiler -Wall,-Wextra,-Werror "integrations/cpp/examples/$1.cu" "${@:2}" -L"$out" -lweir -o "$out/$1"
}

test_toolkit() {
    local cccl=(-isystem "$cuda/include/cccl" -isystem "$cuda/include")
    local serial=-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP
    check thrust "${cccl[@]}" $serial
    check thrust_policy "${cccl[@]}"
    check cccl "${cccl[@]}" -DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE
    lint integrations/cpp/test/thrust_test.cpp "${cccl[@]}" $serial
    lint integrations/cpp/test/thrust_policy_test.cpp "${cccl[@]}"
    [[ -z $examples ]] || example thrust
    echo "The toolkit's Thrust and CCCL pass."
}

test_rmm() {
    local site
    site=$(rmm_packages)
    install "$site"/{librmm,rapids_logger}/lib64/*.so "$out"
    local rapids=$site/librmm/include/rapids
    local headers=(-isystem "$site/librmm/include" -isystem "$site/rapids_logger/include")
    local host=(-isystem "$rapids" "${headers[@]}" -isystem "$cuda/include")
    check rmm "${host[@]}" -L"$out" -lrmm
    check cccl "${host[@]}" -DCUDA_API_PER_THREAD_DEFAULT_STREAM
    # clang 14 cannot parse RMM's attribute on a namespace.
    printf '#include <rmm/detail/export.hpp>\n#undef RMM_EXPORT\n#define RMM_EXPORT\n' >"$scratch/no_export.h"
    lint integrations/cpp/test/rmm_test.cpp "${host[@]}" -include "$scratch/no_export.h"
    lint integrations/cpp/test/cccl_test.cpp "${host[@]}"
    # Only -I comes before the CCCL that nvcc brings.
    [[ -z $examples ]] || example cccl -I"$rapids"
    [[ -z $examples ]] || example rmm -I"$rapids" "${headers[@]}" -L"$out" -lrmm
    echo "RMM and its CCCL pass."
}

# test_plugin NAME PEER LINT-FLAG...: with no GPU, a plugin can be loaded but not run.
test_plugin() {
    build_plugin "$1" "$scratch" -O0
    lint "bench/plugins/$1.cpp" "${includes[@]}" "${@:3}"
    [[ $(bazel-bin/cli/weir bench --plugin "$scratch/$1.so" --peers "$2" --only pair) == *"refused: it needs a GPU"* ]] ||
        fail "weir bench does not list $2"
    echo "The race's $1 plugin passes."
}

if [[ -d $cuda/include/cccl && -f $cuda/lib64/libcudart_static.a ]]; then
    (test_fortran; test_toolkit; test_plugin toolkit cub) &
    test_header
    test_rmm
    test_plugin rmm rmm_pool -include "$scratch/no_export.h"
    if [[ -n ${TORCH_DIR:-} ]]; then
        test_plugin torch torch
    else
        echo "SKIPPED: the race's PyTorch plugin, since PyTorch is gigabytes and TORCH_DIR names no copy"
    fi
else
    echo "SKIPPED: Thrust, CCCL, RMM and the race's plugins, since $cuda is not a CUDA 13 toolkit"
    test_fortran &
    test_header
fi
wait $!
