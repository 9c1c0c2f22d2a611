/* An arena over an MPI window. Each rank allocates an inbox there, and its neighbour writes into it. */
#include <mpi.h>
#include <stdio.h>
#include <weir/segments.h>
#include <weir/stream.h>

enum {
    WINDOW_BYTES = 8 << 20,
    STEPS = 20
};

int main(int argc, char **argv)
{
    int rank, ranks, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;

    MPI_Win window;
    weir_arena *arena;
    weir_upstream range = {.struct_size = sizeof range, .bytes = WINDOW_BYTES};
    MPI_Win_allocate(WINDOW_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &range.base, &window);
    WEIR_CHECK_OR_ABORT(weir_arena_create_over("window", WEIR_HOST, 0, NULL, 0, NULL, &range, &arena));

    void *held = NULL;
    for (int step = 0; step < STEPS; step++) {
        void *inbox;
        WEIR_CHECK_OR_ABORT(weir_arena_malloc(arena, &inbox, (size_t)(1 + (step + rank) % 7) << 18, 0));
        /* Ranks place their blocks independently, so each says where its own is. */
        MPI_Aint here = (char *)inbox - (char *)range.base, there;
        MPI_Sendrecv(&here, 1, MPI_AINT, previous, 0, &there, 1, MPI_AINT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        int message = step * ranks + rank;
        MPI_Win_fence(0, window);
        MPI_Put(&message, 1, MPI_INT, next, there, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
        wrong += *(int *)inbox != step * ranks + previous;
        WEIR_CHECK_OR_ABORT(weir_free(held));
        held = inbox;
    }

    WEIR_CHECK_OR_ABORT(weir_free(held));
    WEIR_CHECK_OR_ABORT(weir_arena_destroy(arena));
    MPI_Win_free(&window);
    printf("rank %d: %d of %d messages were wrong\n", rank, wrong, STEPS);
    MPI_Finalize();
    return wrong != 0;
}
