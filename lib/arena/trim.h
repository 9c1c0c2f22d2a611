/* trim.h: when idle memory goes back to the driver, other than for growth. The caller holds no lock. */
#pragma once

#include "lib/arena/arena.h"

/* Waits for pending frees, and releases idle segments until at most `keep` bytes are held. Adds to `*released`. */
weir_status weir_arena_trim_to(weir_arena *arena, size_t keep, size_t *released);

/* Returns all the memory of an arena that has no live blocks, or fails. */
weir_status weir_arena_empty(weir_arena *arena);

/* Trims all arenas or, given a `rival`, the others that draw on the same memory. One failure does not stop the rest. */
weir_status weir_arenas_trim(const weir_arena *rival);

/* Enforces cache_limit after a call that has succeeded. If that fails, the next call tries again. */
void weir_arena_shed(weir_arena *arena, weir_cache *own);
