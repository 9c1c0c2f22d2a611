#!/usr/bin/env bash
# Builds, runs and lints the adapters' examples and tests against the packaged solver libraries. Needs no GPU.
# test_adapter_builds.sh has Ginkgo, other releases and the CUDA forms.
set -euo pipefail
# shellcheck source=tools/adapter_checks.sh
source "$(dirname "$0")/adapter_checks.sh"
from_conda_forge solvers amrex=24.09 mfem=4.8 'petsc=3.23.5=real*' hypre=2.32.0 mpich=4.3
from_conda_forge sundials7.9 --no-deps sundials=7.9.0
use_packages "$tools/solvers"

# Two ranks share memory, and use no network.
export UCX_TLS=self,sm FI_PROVIDER=shm
two_ranks=("$packages/bin/mpiexec" -launcher fork -localhost 127.0.0.1 -n 2)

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

check_newest_sundials() {
    check_sundials "$tools/sundials7.9"
    tidy integrations/sundials/test.c "${c[@]}"
}

# Bazel runs this one's tests.
check_dbcsr() {
    tidy integrations/dbcsr/dbcsr.c "${c[@]}"
    tidy integrations/dbcsr/example.c "${c[@]}"
}

# Most of the time goes to parsing AMReX's and MFEM's headers, so everything runs at once.
jobs=()
for job in check_{amrex,mfem,petsc,hypre,dbcsr,newest_sundials} "lint_cxx amrex" "lint_cxx mfem"; do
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
