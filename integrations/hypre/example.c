/* Solves a Poisson problem on the GPU with BoomerAMG and conjugate gradients: with hypre's allocator, with weir's
 * default arena, and with an arena that has a home stream. Run it on one rank. */
#include <math.h>
#include <time.h>

#include <HYPRE_parcsr_ls.h>
#include <weir/hypre.h>

enum {
    SIDE = 48
};

typedef struct {
    HYPRE_Int iterations;
    HYPRE_Real residual, square_norm;
} outcome;

static double milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static HYPRE_ParVector vector_of(HYPRE_Real value)
{
    HYPRE_ParVector vector;
    HYPRE_ParVectorCreate(hypre_MPI_COMM_WORLD, SIDE * SIDE * SIDE, NULL, &vector);
    HYPRE_ParVectorInitialize(vector);
    HYPRE_ParVectorSetConstantValues(vector, value);
    return vector;
}

static outcome solve(HYPRE_ParCSRMatrix matrix, const char *allocator)
{
    double start = milliseconds();
    HYPRE_ParVector load = vector_of(1), solution = vector_of(0);
    HYPRE_Solver solver, multigrid;
    HYPRE_BoomerAMGCreate(&multigrid);
    HYPRE_BoomerAMGSetMaxIter(multigrid, 1);
    HYPRE_BoomerAMGSetTol(multigrid, 0);
    HYPRE_BoomerAMGSetRelaxType(multigrid, 18);
    HYPRE_ParCSRPCGCreate(hypre_MPI_COMM_WORLD, &solver);
    HYPRE_ParCSRPCGSetTol(solver, 1e-10);
    HYPRE_ParCSRPCGSetPrecond(solver, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, multigrid);
    HYPRE_ParCSRPCGSetup(solver, matrix, load, solution);
    HYPRE_ParCSRPCGSolve(solver, matrix, load, solution);

    outcome result;
    HYPRE_ParCSRPCGGetNumIterations(solver, &result.iterations);
    HYPRE_ParCSRPCGGetFinalRelativeResidualNorm(solver, &result.residual);
    HYPRE_ParVectorInnerProd(solution, solution, &result.square_norm);
    HYPRE_ParCSRPCGDestroy(solver);
    HYPRE_BoomerAMGDestroy(multigrid);
    HYPRE_ParVectorDestroy(load);
    HYPRE_ParVectorDestroy(solution);
    printf("%s: %d iterations, residual %.3e, %.0f ms\n", allocator, (int)result.iterations, result.residual,
           milliseconds() - start);
    return result;
}

/* Coarsening is random, so the iterations may differ a little. The solution may not. */
static bool agree(outcome a, outcome b)
{
    return a.residual < 1e-10 && b.residual < 1e-10 && fabs(a.square_norm / b.square_norm - 1) < 1e-7;
}

static bool pooled(const char *blocks_name, const char *segments_name)
{
    uint64_t blocks, segments;
    WEIR_CHECK_OR_ABORT(weir_stat(blocks_name, &blocks));
    WEIR_CHECK_OR_ABORT(weir_stat(segments_name, &segments));
    printf("  %d blocks from %d driver allocations\n", (int)blocks, (int)segments);
    return segments > 0 && blocks > 5 * segments;
}

int main(int count, char **words)
{
    HYPRE_Real stencil[] = {6, -1, -1, -1};
    hypre_MPI_Init(&count, &words);
    HYPRE_Initialize();
    HYPRE_DeviceInitialize();
    /* This is older than the hooks, and goes back to hypre's allocator through them. */
    HYPRE_ParCSRMatrix matrix = GenerateLaplacian(hypre_MPI_COMM_WORLD, SIDE, SIDE, SIDE, 1, 1, 1, 0, 0, 0, stencil);
    solve(matrix, "warming up");
    outcome reference = solve(matrix, "hypre's allocator");

    bool right = weir_hypre_install(NULL) == 0;
    right = right && agree(solve(matrix, "the default arena"), reference) &&
            pooled("device.allocations", "device.driver_allocations");

    weir_arena *arena;
    WEIR_CHECK_OR_ABORT(
        weir_arena_create("hypre", WEIR_DEVICE, WEIR_CURRENT_DEVICE, NULL, WEIR_ARENA_HOME_STREAM, NULL, &arena));
    right = right && weir_hypre_install(arena) == 0 && agree(solve(matrix, "a home stream"), reference) &&
            pooled("arena.hypre.allocations", "arena.hypre.driver_allocations");

    HYPRE_ParCSRMatrixDestroy(matrix);
    right = HYPRE_Finalize() == 0 && right;
    hypre_MPI_Finalize();
    uint64_t live;
    WEIR_CHECK_OR_ABORT(weir_stat("device.live_blocks", &live));
    return right && live == 0 ? 0 : 1;
}
