/* Many processes at once. On a real GPU they share the device; the stand-in gives each its own. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/support/gpu.h"

enum {
    RANKS = 16
};

#define NEED (10 * MIB)

/* Reports what it holds, and keeps that until the parent closes the other pipe. */
static void run_rank(uint32_t rank, int report, int hold)
{
    char end;
    gpu_start(NULL);
    void *block = take(NEED, WEIR_DEVICE);
    gpu_fill(NULL, block, NEED, rank);
    uint64_t held = stat_of("device.held_bytes") + stat_of("managed.held_bytes") + stat_of("pinned.held_bytes");
    assert_that(write(report, &held, sizeof held) == sizeof held && close(report) == 0 && read(hold, &end, 1) == 0);
    gpu_expect(NULL, block, NEED, rank);
    gpu_finish();
}

Test(ranks, s08_sixteen_processes_at_once_each_hold_only_their_need)
{
    int reports[2];
    int hold[2];
    int status;
    uint64_t held;
    cr_assert(pipe(reports) == 0 && pipe(hold) == 0);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        if (fork() == 0) {
            close(hold[1]);
            run_rank(rank, reports[1], hold[0]);
            _exit(EXIT_SUCCESS);
        }
    }
    close(reports[1]);
    for (size_t rank = 0; rank < RANKS; rank++)
        cr_assert(read(reports[0], &held, sizeof held) == sizeof held && held == NEED);
    close(hold[1]);
    for (size_t rank = 0; rank < RANKS; rank++)
        cr_assert(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS);
}
