/* release.h: gives the clean cache's whole segments, or its idle pages, back to the driver. The caller holds no lock.
 */
#pragma once

#include "lib/arena/arena.h"

typedef struct {
    size_t bytes;
    size_t below;      /* If not 0, only segments under this size go, and a few small ones stay. */
    bool may_wait;     /* For the whole device, if the driver has no other way. */
    bool even_if_kept; /* By release=off. */
    bool reports;      /* An upstream's failure is the caller's. Otherwise it only means that less has gone. */
    weir_cache *own;   /* If not NULL, its idle pages may go too, after a wait for its work. */
} weir_release;

/* Stops once the bytes have gone, or nothing is left. Adds what went to `*released`. */
weir_status weir_arena_release(weir_arena *arena, weir_release wanted, size_t *released);

/* A segment on its way out is in no cache, so none may be while the arena drops them all. Barring waits for that. */
void weir_arena_bar_releases(weir_arena *arena, bool barred);
