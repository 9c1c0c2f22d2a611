/* supply.h: takes an arena's segments from the driver and gives them back. The caller holds no lock. */
#pragma once

#include "lib/arena/arena.h"
#include "lib/backend/backend.h"

/* Reserves bytes on the ledger, if the limits and the headroom allow them. weir_ledger_end_growth must then follow. */
weir_status weir_arena_begin_growth(weir_arena *arena, size_t bytes, bool *allowed);

/* `*block` is the whole new segment, or NULL if a limit, the headroom or the driver refuses. weir_arena_stock must
 * follow. */
weir_status weir_arena_take_segment(weir_arena *arena, size_t bytes, bool side, weir_block **block);

/* Gives the range the advice of the arena's option, if any. */
weir_status weir_arena_apply_advice(const weir_arena *arena, const weir_allocation *allocation);

/* Puts a new segment in a reusable cache, whose lock the caller holds. */
void weir_arena_stock(weir_arena *arena, weir_cache *cache, weir_block *block);

/* Brings the flags that the fast paths read up to date. */
void weir_arena_note_held_bytes(weir_arena *arena);

typedef enum {
    WEIR_MAIN_SEGMENTS, /* Growth has no use for the side segments. */
    WEIR_ALL_SEGMENTS,
    WEIR_KEPT_SEGMENTS_TOO /* Even with release=off. */
} weir_segment_scope;

/* Gives back wholly idle segments of the clean cache and of `own`, until `wanted` bytes have gone or none is left.
 * It waits for the work of `own` that used them. Adds the bytes to `*released`. */
weir_status weir_arena_release_idle(weir_arena *arena, weir_cache *own, weir_segment_scope scope, size_t wanted,
                                    size_t *released);

/* Drops every segment, live blocks and all. No work may be left. Only `intact` memory goes back to the driver. */
void weir_arena_drop_all(weir_arena *arena, bool intact);
