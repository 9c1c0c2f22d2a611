/* The check behind `weir replay` must be able to fail. */
#include "cli/replay/overlap.h"
#include "test/support/checks.h"

static size_t first_overlap(uintptr_t second, uintptr_t third)
{
    const workload_call calls[] = {{100, 0, false}, {100, 1, false}, {100, 0, true}, {300, 0, false}};
    void *addresses[] = {(void *)1000, (void *)second, (void *)1000, (void *)third};
    workload work = {0};
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        workload_add(&work, calls[index]);
    size_t found = overlap_find(&work, addresses);
    workload_release(&work);
    return found;
}

Test(overlap, finds_the_first_block_that_shares_a_byte_with_a_live_one)
{
    cr_assert_eq(first_overlap(1100, 800), 4, "touching blocks and reuse after a free are fine");
    cr_assert_eq(first_overlap(1099, 5000), 1);
    cr_assert_eq(first_overlap(901, 5000), 1);
    cr_assert_eq(first_overlap(1100, 1000), 3, "a block that encloses another overlaps it");
}
