/* ladder.h: searches numbered sizes of device for the smallest that fits.
 *
 * A trace can fit a device and not a larger one, since the arena places blocks differently when room is short. So the
 * search comes down from above, and never passes a size that failed. */
#pragma once

#include <stdint.h>

typedef enum {
    RUNG_FITS,
    RUNG_FAILS,
    RUNG_UNTRIED /* The time is spent, which ends the search. */
} rung_outcome;

typedef struct {
    rung_outcome (*try_rung)(void *context, uint64_t rung);
    void *context;
    uint64_t stride; /* At first. */
    uint64_t parts;  /* Into which it cuts what is left after a failure, or at the bottom. */
} ladder;

/* `low` is too small, and `high` fits. Returns the lowest rung that fitted. */
uint64_t ladder_descend(ladder self, uint64_t low, uint64_t high);
