/* Solves a diffusion problem with PETSc's CG and GAMG, on a cube of each size in turn, on any number of ranks.
 *
 *     petsc -mat_type aijcusparse -sides 64,96
 *
 * It prints a result for each cube, and then the time in set-up and solves. It fails if a solution is wrong. */
#include <petscksp.h>
#include <petsctime.h>

enum {
    MAX_CUBES = 16,
    STENCIL = 7
};

static const PetscReal TOLERANCE = 1e-10;

/* It varies from face to face, so that an entry in the wrong place changes the solution. */
static PetscReal conductance(PetscInt cell, PetscInt neighbour)
{
    return 1 + (PetscReal)((cell + neighbour) % 5) / 4;
}

static PetscErrorCode set_row(Mat matrix, PetscInt side, PetscInt row)
{
    PetscInt columns[STENCIL] = {row}, count = 1;
    PetscScalar values[STENCIL] = {0};
    PetscFunctionBeginUser;
    for (PetscInt axis = 0, stride = 1; axis < 3; axis++, stride *= side) {
        for (PetscInt step = -1; step <= 1; step += 2) {
            PetscInt position = row / stride % side + step;
            if (position < 0 || position == side) {
                values[0] += 1;
                continue;
            }
            columns[count] = row + step * stride;
            values[count] = -conductance(row, columns[count]);
            values[0] -= values[count++];
        }
    }
    PetscCall(MatSetValues(matrix, 1, &row, count, columns, values, INSERT_VALUES));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode assemble(PetscInt side, Mat *matrix)
{
    PetscInt cells = side * side * side, first, end;
    PetscFunctionBeginUser;
    PetscCall(MatCreate(PETSC_COMM_WORLD, matrix));
    PetscCall(MatSetSizes(*matrix, PETSC_DECIDE, PETSC_DECIDE, cells, cells));
    PetscCall(MatSetFromOptions(*matrix));
    PetscCall(MatSeqAIJSetPreallocation(*matrix, STENCIL, NULL));
    PetscCall(MatMPIAIJSetPreallocation(*matrix, STENCIL, NULL, STENCIL - 1, NULL));
    PetscCall(MatGetOwnershipRange(*matrix, &first, &end));
    for (PetscInt row = first; row < end; row++)
        PetscCall(set_row(*matrix, side, row));
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatSetOption(*matrix, MAT_SPD, PETSC_TRUE));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* FNV-1a of each rank's bytes, summed. A norm would round most differences away. */
static PetscErrorCode hash_of(Vec vector, unsigned long long *hash)
{
    const PetscScalar *values;
    PetscInt count;
    PetscFunctionBeginUser;
    PetscCall(VecGetLocalSize(vector, &count));
    PetscCall(VecGetArrayRead(vector, &values));
    *hash = 0xCBF29CE484222325;
    for (size_t index = 0; index < (size_t)count * sizeof *values; index++)
        *hash = (*hash ^ ((const unsigned char *)values)[index]) * 0x100000001B3;
    PetscCall(VecRestoreArrayRead(vector, &values));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, hash, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, PETSC_COMM_WORLD));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solver's own residual comes from a recurrence, which spoiled memory could leave small. */
static PetscErrorCode check_residual(Mat matrix, Vec load, Vec solution)
{
    Vec residual;
    PetscReal left, whole;
    PetscFunctionBeginUser;
    PetscCall(VecDuplicate(load, &residual));
    PetscCall(MatResidual(matrix, load, solution, residual));
    PetscCall(VecNorm(residual, NORM_2, &left));
    PetscCall(VecNorm(load, NORM_2, &whole));
    PetscCheck(left < 10 * TOLERANCE * whole, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The relative residual is %g",
               (double)(left / whole));
    PetscCall(VecDestroy(&residual));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode create_solver(Mat matrix, KSP *solver)
{
    PC multigrid;
    PetscFunctionBeginUser;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, solver));
    PetscCall(KSPSetOperators(*solver, matrix, matrix));
    PetscCall(KSPSetType(*solver, KSPCG));
    PetscCall(KSPSetNormType(*solver, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(*solver, TOLERANCE, PETSC_DEFAULT, PETSC_DEFAULT, 200));
    PetscCall(KSPGetPC(*solver, &multigrid));
    PetscCall(PCSetType(multigrid, PCGAMG));
    PetscCall(KSPSetFromOptions(*solver));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode solve(PetscInt side, PetscLogDouble *seconds)
{
    Mat matrix;
    Vec solution, load;
    KSP solver;
    PetscInt iterations;
    PetscReal norm;
    unsigned long long hash;
    PetscFunctionBeginUser;
    PetscCall(assemble(side, &matrix));
    PetscCall(MatCreateVecs(matrix, &solution, &load));
    PetscCall(VecSet(load, 1));
    /* The first norm starts the vendor's libraries, and the second waits for the device. */
    PetscCall(VecNorm(load, NORM_2, &norm));
    PetscCall(PetscTimeSubtract(seconds));
    PetscCall(create_solver(matrix, &solver));
    PetscCall(KSPSolve(solver, load, solution));
    PetscCall(VecNorm(solution, NORM_2, &norm));
    PetscCall(PetscTimeAdd(seconds));

    PetscCall(check_residual(matrix, load, solution));
    PetscCall(KSPGetIterationNumber(solver, &iterations));
    PetscCall(hash_of(solution, &hash));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "result: %d iterations, norm %.16e, hash %llu\n", (int)iterations,
                          (double)norm, hash));
    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&load));
    PetscCall(VecDestroy(&solution));
    PetscCall(MatDestroy(&matrix));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int count, char **words)
{
    PetscInt sides[MAX_CUBES], cubes = MAX_CUBES;
    PetscLogDouble seconds = 0;
    PetscCall(PetscInitialize(&count, &words, NULL, NULL));
    PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-sides", sides, &cubes, NULL));
    PetscCheck(cubes > 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "Give the cubes' sizes, as in -sides 64,96");
    for (PetscInt cube = 0; cube < cubes; cube++)
        PetscCall(solve(sides[cube], &seconds));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "seconds solving: %.4f\n", seconds));
    PetscCall(PetscFinalize());
    return 0;
}
