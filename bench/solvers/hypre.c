/* Solves a Poisson problem with hypre's CG and BoomerAMG, on a cube of each size in turn, on any number of ranks.
 *
 *     hypre 96 128
 *
 * It prints a result for each cube, and then the time in set-up and solves. It fails if a solution is wrong. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <HYPRE_parcsr_ls.h>
#include <mpi.h>

enum {
    L1_JACOBI = 18
};

static const HYPRE_Real TOLERANCE = 1e-10;

static HYPRE_ParVector vector_for(HYPRE_ParCSRMatrix matrix, HYPRE_Real value)
{
    HYPRE_BigInt rows, columns, own_rows[2], own_columns[2];
    HYPRE_ParVector vector;
    HYPRE_ParCSRMatrixGetDims(matrix, &rows, &columns);
    HYPRE_ParCSRMatrixGetLocalRange(matrix, &own_rows[0], &own_rows[1], &own_columns[0], &own_columns[1]);
    own_rows[1]++; /* A matrix gives its last row, and a vector takes the one after. */
    HYPRE_ParVectorCreate(MPI_COMM_WORLD, rows, own_rows, &vector);
    HYPRE_ParVectorInitialize(vector);
    HYPRE_ParVectorSetConstantValues(vector, value);
    return vector;
}

static HYPRE_Real norm_of(HYPRE_ParVector vector)
{
    HYPRE_Real square;
    HYPRE_ParVectorInnerProd(vector, vector, &square);
    return sqrt(square);
}

static bool solve(int side, int rank, int ranks, double *seconds)
{
    HYPRE_Real stencil[] = {6, -1, -1, -1};
    HYPRE_ParCSRMatrix matrix = GenerateLaplacian(MPI_COMM_WORLD, side, side, side, 1, 1, ranks, 0, 0, rank, stencil);
    HYPRE_ParVector load = vector_for(matrix, 1), solution = vector_for(matrix, 0);
    HYPRE_Real whole = norm_of(load);

    *seconds -= MPI_Wtime();
    HYPRE_Solver solver, multigrid;
    HYPRE_BoomerAMGCreate(&multigrid);
    HYPRE_BoomerAMGSetMaxIter(multigrid, 1);
    HYPRE_BoomerAMGSetTol(multigrid, 0);
    HYPRE_BoomerAMGSetRelaxType(multigrid, L1_JACOBI);
    HYPRE_ParCSRPCGCreate(MPI_COMM_WORLD, &solver);
    HYPRE_ParCSRPCGSetTol(solver, TOLERANCE);
    HYPRE_ParCSRPCGSetTwoNorm(solver, 1);
    HYPRE_ParCSRPCGSetPrecond(solver, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, multigrid);
    HYPRE_ParCSRPCGSetup(solver, matrix, load, solution);
    HYPRE_ParCSRPCGSolve(solver, matrix, load, solution);
    HYPRE_Real norm = norm_of(solution);
    *seconds += MPI_Wtime();

    /* The solver's own residual comes from a recurrence, which spoiled memory could leave small. */
    HYPRE_ParCSRMatrixMatvec(-1, matrix, solution, 1, load);
    HYPRE_Real residual = norm_of(load) / whole;
    bool right = residual < 10 * TOLERANCE;
    HYPRE_Int iterations;
    HYPRE_ParCSRPCGGetNumIterations(solver, &iterations);
    if (rank == 0 && right)
        printf("result: %d iterations, norm %.16e\n", (int)iterations, norm);
    else if (rank == 0)
        fprintf(stderr, "the relative residual is %g after %d iterations\n", residual, (int)iterations);

    HYPRE_ParCSRPCGDestroy(solver);
    HYPRE_BoomerAMGDestroy(multigrid);
    HYPRE_ParVectorDestroy(load);
    HYPRE_ParVectorDestroy(solution);
    HYPRE_ParCSRMatrixDestroy(matrix);
    return right;
}

int main(int count, char **words)
{
    int rank, ranks;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    HYPRE_Initialize();
    HYPRE_DeviceInitialize();
    HYPRE_SetGpuAwareMPI(1);
    HYPRE_SetSpGemmUseVendor(0); /* cuSPARSE may refuse a large product. */

    double seconds = 0;
    bool right = count > 1;
    for (int cube = 1; right && cube < count; cube++) {
        int side = (int)strtol(words[cube], NULL, 10);
        right = side >= ranks && solve(side, rank, ranks, &seconds);
    }
    if (rank == 0 && right)
        printf("seconds solving: %.4f\n", seconds);
    HYPRE_Finalize();
    MPI_Finalize();
    return right ? 0 : 1;
}
