#!/usr/bin/env bash
# Builds, runs and lints the adapters' examples and tests against the packaged solver libraries. Needs no GPU.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
need_build_tools
need clang-tidy command -v clang-tidy
install_missing
from_conda_forge solvers amrex=24.09 mfem=4.8 'petsc=3.23.5=real*' hypre=2.32.0 mpich=4.3
solvers=$tools/solvers
run_bazel build --noshow_progress //:libweir.so //test/fake:libcuda.so.1
built=$(realpath bazel-bin)
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

flags=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -I. -Iinclude -isystem "$solvers/include")
for folder in integrations/*/include; do
    flags+=("-I$folder")
done
c=(-std=c11 -D_GNU_SOURCE "${flags[@]}")
cxx=(-std=c++17 "${flags[@]}")

# build NAME EXTENSION LIBRARY...: the packages need their own C++ runtime, which is newer than Debian's.
build() {
    local compile=(cc "${c[@]}") program
    [[ $2 == c ]] || compile=(c++ "${cxx[@]}")
    for program in example test; do
        "${compile[@]}" "integrations/$1/$program.$2" -o "$out/$1_$program" \
            -L"$built" -L"$solvers/lib" -Wl,-rpath,"$built:$solvers/lib" -lweir "${@:3}"
    done
}

# tidy FILE FLAG...: an exception that leaves main fails these programs, as it should.
tidy() {
    clang-tidy --quiet --checks=-bugprone-exception-escape "$1" -- -fno-caret-diagnostics "${@:2}"
}

# prints WORDS COMMAND...: the command succeeds, and so by the branch that prints these words.
prints() {
    "${@:2}" | grep -F "$1"
}

# Two ranks share memory, and use no network.
export WEIR_CONF=backend=host OMP_NUM_THREADS=2 UCX_TLS=self,sm FI_PROVIDER=shm
two_ranks=("$solvers/bin/mpiexec" -launcher fork -localhost 127.0.0.1 -n 2)
stand_in=(env WEIR_CONF=backend=cuda "LD_LIBRARY_PATH=$built/test/fake")
ulimit -c 0

check_amrex() {
    build amrex cpp -fopenmp -lamrex_3d
    "$out/amrex_example" amrex.verbose=0 tiny_profiler.enabled=0
    "$out/amrex_test" amrex.verbose=0 tiny_profiler.enabled=0
    prints refused "${stand_in[@]}" "$out/amrex_test" amrex.verbose=0 tiny_profiler.enabled=0
}

check_mfem() {
    build mfem cpp -lmfem -lHYPRE -lmpi
    for device in cpu debug; do
        "$out/mfem_example" $device
        "$out/mfem_test" $device
        "${stand_in[@]}" "$out/mfem_test" $device
    done
    refuses "given other memory" "$out/mfem_test" cpu swap
}

check_petsc() {
    build petsc c -lpetsc -lmpi
    for program in example test; do
        "$out/petsc_$program"
        "${two_ranks[@]}" "$out/petsc_$program"
        tidy integrations/petsc/$program.c "${c[@]}"
    done
    tidy bench/solvers/petsc.c "${c[@]}"
    prints refused "${stand_in[@]}" "${two_ranks[@]}" "$out/petsc_test"
    c++ "${cxx[@]}" -fsyntax-only -x c++ integrations/petsc/example.c
}

# The package is a CPU build, but its headers also declare the hooks of a GPU build.
check_hypre() {
    local gpu=(-DHYPRE_USING_GPU -DHYPRE_USING_CUDA)
    refuses "has no hooks" cc "${c[@]}" -fsyntax-only integrations/hypre/test.c
    refuses "bypasses its hooks" cc "${c[@]}" "${gpu[@]}" -DHYPRE_USING_UNIFIED_MEMORY -fsyntax-only integrations/hypre/test.c
    for program in example test; do
        cc "${c[@]}" "${gpu[@]}" -fsyntax-only integrations/hypre/$program.c
        tidy integrations/hypre/$program.c "${c[@]}" "${gpu[@]}"
    done
    tidy bench/solvers/hypre.c "${c[@]}"
    c++ "${cxx[@]}" "${gpu[@]}" -fsyntax-only -x c++ integrations/hypre/test.c
    echo "SKIPPED: running hypre's hooks, which only a GPU build of hypre has"
}

lint_cxx() {
    for program in example test; do
        tidy "integrations/$1/$program.cpp" "${cxx[@]}" -fopenmp
    done
}

# Bazel runs this one's tests.
check_dbcsr() {
    tidy integrations/dbcsr/dbcsr.c "${c[@]}"
    tidy integrations/dbcsr/example.c "${c[@]}"
}

# Most of the time goes to parsing AMReX's and MFEM's headers, so everything runs at once.
jobs=()
for job in check_{amrex,mfem,petsc,hypre,dbcsr} "lint_cxx amrex" "lint_cxx mfem"; do
    $job &
    jobs+=($!)
done
failures=0
for job in "${jobs[@]}"; do
    wait "$job" || failures=$((failures + 1))
done
((failures == 0)) || { echo "$failures of the adapters' checks failed." >&2 && exit 1; }
echo "SKIPPED: Umpire's adapter, since Umpire has no package"
echo "The adapters pass."
