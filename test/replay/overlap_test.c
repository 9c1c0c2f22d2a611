/* The check behind `weir replay` must be able to fail. */
#include "cli/replay/overlap.h"
#include "test/support/checks.h"

/* Blocks of 100 bytes lie at 1000 and 2000, and one at 3000 has been freed. */
static bool is_accepted(uintptr_t start, size_t bytes)
{
    overlap_check check = overlap_open(3);
    for (uint32_t slot = 0; slot < 3; slot++)
        cr_assert(overlap_add(&check, slot, (void *)((uintptr_t)(slot + 1) * 1000), 100));
    overlap_remove(&check, 2);
    bool accepted = overlap_add(&check, 2, (void *)start, bytes);
    overlap_close(&check);
    return accepted;
}

Test(overlap, refuses_a_block_that_shares_a_byte_with_a_live_one)
{
    cr_assert(is_accepted(1100, 900), "touching blocks are fine");
    cr_assert(is_accepted(3000, 100), "so is reuse after a free");
    cr_assert_not(is_accepted(1099, 100));
    cr_assert_not(is_accepted(901, 100));
    cr_assert_not(is_accepted(1010, 10), "a block inside another overlaps it");
    cr_assert_not(is_accepted(1900, 300), "so does one that encloses another");
}

Test(overlap, agrees_with_comparing_every_pair)
{
    enum {
        SLOTS = 100
    };
    struct {
        char *start;
        size_t bytes;
    } live[SLOTS] = {0};
    size_t answers[2] = {0};
    uint64_t state = test_setting("WEIR_TEST_SEED", 1);
    overlap_check check = overlap_open(SLOTS);
    for (int step = 0; step < 20000; step++) {
        uint32_t slot = (uint32_t)random_below(&state, SLOTS);
        if (live[slot].bytes > 0)
            overlap_remove(&check, slot);
        live[slot].bytes = 0;
        char *start = (char *)(uintptr_t)(1 + random_below(&state, 2000));
        size_t bytes = 1 + random_below(&state, 30);
        bool clear = true;
        for (size_t other = 0; other < SLOTS; other++)
            clear &= live[other].bytes == 0 || !overlap(start, bytes, live[other].start, live[other].bytes);
        if (overlap_add(&check, slot, start, bytes) != clear)
            cr_assert_fail("step %d", step);
        answers[clear]++;
        live[slot].start = start;
        live[slot].bytes = clear ? bytes : 0;
    }
    overlap_close(&check);
    cr_assert(answers[false] > 1000 && answers[true] > 1000);
}
