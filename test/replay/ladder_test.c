#include "cli/replay/ladder.h"

#include <criterion/criterion.h>

/* A letter for each rung, from 0: '+' fits and '-' fails. */
typedef struct {
    const char *rungs;
    unsigned tries_left;
} picture;

static rung_outcome look(void *context, uint64_t rung)
{
    picture *self = context;
    if (self->tries_left == 0)
        return RUNG_UNTRIED;
    self->tries_left--;
    return self->rungs[rung] == '+' ? RUNG_FITS : RUNG_FAILS;
}

static uint64_t descend(const char *rungs, uint64_t stride, unsigned tries)
{
    return ladder_descend((ladder){look, &(picture){rungs, tries}, stride, 2}, 0, 16);
}

Test(ladder, stops_above_the_highest_failure)
{
    cr_assert_eq(descend("-++++++++++++-+++", 1, 99), 14);
}

Test(ladder, closes_in_on_a_failure_that_a_stride_meets)
{
    cr_assert_eq(descend("-+++++++---++++++", 4, 99), 11);
}

Test(ladder, reaches_the_bottom_with_any_stride)
{
    for (uint64_t stride = 0; stride < 20; stride++)
        cr_assert_eq(descend("-++++++++++++++++", stride, 99), 1, "with a stride of %d", (int)stride);
}

Test(ladder, gives_a_rung_that_fitted_when_the_time_is_spent)
{
    cr_assert_eq(descend("-++++++++++++++++", 4, 0), 16);
    cr_assert_eq(descend("-++++++++++++++++", 4, 2), 8);
    cr_assert_eq(descend("---------++++++++", 4, 2), 12);
}
