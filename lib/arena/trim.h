/* trim.h: when memory goes back to the driver, other than for growth. The caller holds no lock. */
#pragma once

#include "lib/arena/arena.h"

/* Waits for pending frees, and releases idle segments until at most `keep` bytes are held. Adds to `*released`. */
weir_status weir_arena_trim_to(weir_arena *arena, size_t keep, size_t *released);

/* The same for what is finished with and can go at once. */
weir_status weir_arena_trim_at_once(weir_arena *arena, size_t keep, size_t *released);

/* Trims the other arenas that draw on the same memory, in one of those two ways. One failure does not stop the rest. */
weir_status weir_arenas_trim_rivals(const weir_arena *arena, bool waits);

/* Gives destroyed graphs the time to return their memory, in this arena and its rivals. Any graph that lives on makes
 * it wait for the devices and then sleep, so it is not for a loop. */
weir_status weir_arenas_outlast_graphs(const weir_arena *arena);

/* Enforces cache_limit after a call that has succeeded. If that fails, the next call tries again. */
void weir_arena_shed(weir_arena *arena, weir_cache *own);

/* Returns all the memory of an arena that has no live blocks, or fails. */
weir_status weir_arena_empty(weir_arena *arena);

/* Drops every segment, live blocks and all. No work may be left. Only `intact` memory goes back to the driver. */
void weir_arena_drop_all(weir_arena *arena, bool intact);
