/* survey.h: the figures of an arena that no counter keeps, found by visiting its blocks.
 *
 * Nothing here is worked out from the held bytes, so a block that weir had lost would spoil the sum in arena.h.
 * Lock: takes the arena's throughout, and each cache's in turn. It changes nothing and waits for no driver. */
#pragma once

#include "lib/arena/arena.h"

typedef struct {
    size_t cached_bytes;     /* Reusable, in segments or mapped pages that are all idle. */
    size_t fragmented_bytes; /* Reusable, in those that a live or captured block keeps. */
    size_t releasable_bytes; /* Segments or mapped pages that are all idle, or will be after a wait. */
    size_t largest_free_bytes;
    size_t rounding_bytes;
} weir_survey;

/* `live_too` also visits the live blocks, for `rounding_bytes`. Calls in progress can skew the figures. */
weir_survey weir_arena_survey(weir_arena *arena, bool live_too);
