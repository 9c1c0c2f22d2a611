/* reclaim.h: moves idle blocks from the lanes that freed them to where a request can use them.
 *
 * `own` is the cache that the request is served from: its stream's if stream order is enough, or else the clean one.
 * The caller holds no lock. */
#pragma once

#include "lib/arena/arena.h"

/* Polls the fences, and makes clean what other caches have finished with. */
weir_status weir_arena_collect(weir_arena *arena, weir_cache *own);

/* Who wants memory. With `spares`, it leaves alone the caches that lending.h has marked. */
typedef struct {
    weir_arena *arena;
    weir_cache *own;
    bool spares;
} weir_taker;

weir_status weir_taker_collect(weir_taker taker);

/* Finds out how far the work that last used the blocks of `own` has come. */
weir_status weir_arena_poll_own(weir_arena *arena, weir_cache *own);

/* Dissolves idle slabs, and merges clean blocks with their neighbours in `own`. */
void weir_arena_consolidate(weir_arena *arena, weir_cache *own, bool thorough);

/* The idle bytes that a request cannot have without a fence. */
size_t weir_arena_bytes_out_of_reach(weir_arena *arena, weir_cache *own);

/* If more than `budget` bytes are out of reach, waits for the oldest of the largest part and takes them. A stream waits
 * on the device; for the clean cache the host waits. `*waited` says whether it is worth searching again. */
weir_status weir_taker_wait_for_more(weir_taker taker, weir_fence_policy policy, size_t budget, bool *waited);

/* Waits for all pending frees, and leaves every idle block clean and merged. */
weir_status weir_arena_drain(weir_arena *arena);
