/* Computes with PETSc vectors in weir's device memory, on any number of ranks. */
#include <weir/petsc.h>

enum {
    SIZE = 1000,
    ROUNDS = 5
};

int main(int count, char **words)
{
    PetscCall(PetscInitialize(&count, &words, NULL, NULL));
    for (int round = 1; round <= ROUNDS; round++) {
        Vec x, y;
        PetscScalar dot;
        PetscCall(weir_petsc_vec_create(PETSC_COMM_WORLD, PETSC_DECIDE, SIZE, WEIR_DEVICE, &x));
        PetscCall(weir_petsc_vec_create(PETSC_COMM_WORLD, PETSC_DECIDE, SIZE, WEIR_DEVICE, &y));
        PetscCall(VecSet(x, round));
        PetscCall(VecAXPY(y, 2, x));
        PetscCall(VecDot(x, y, &dot));
        PetscCheck(dot == 2 * round * round * SIZE, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The product is wrong");
        PetscCall(VecDestroy(&x));
        PetscCall(VecDestroy(&y));
    }

    uint64_t frees, segments;
    PetscCall(weir_petsc_check(weir_stat("device.frees", &frees)));
    PetscCall(weir_petsc_check(weir_stat("device.driver_allocations", &segments)));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d vectors from %d driver allocation\n", (int)frees, (int)segments));
    PetscCall(PetscFinalize());
    return (int)frees == 2 * ROUNDS && segments == 1 ? 0 : 1;
}
