/* collect.h: moves the idle blocks that other streams have finished with to the clean cache, where anyone can have
 * them.
 *
 * A stream gives up its whole segments, and its holes too if they pass a share of its live bytes. So a busy stream's
 * blocks stay together, and an idle one keeps next to nothing.
 * `own` is the cache that a request is served from. The caller holds no lock. */
#pragma once

#include "lib/arena/arena.h"

/* Does so for the stocks that are on offer, as far as a bounded number of polls shows. It waits for nothing. */
weir_status weir_arena_collect(weir_arena *arena, weir_cache *own);

/* The same, but it merges nothing. */
weir_status weir_arena_gather(weir_arena *arena, weir_cache *own);

/* Polls every stock, takes all that is finished, and merges all that can be. */
weir_status weir_arena_collect_all(weir_arena *arena, weir_cache *own);

/* Makes a stream's own whole segments clean, as far as its work is done by the deadline. */
weir_status weir_arena_collect_own(weir_cache *own, uint64_t deadline);

/* Waits until the deadline for the oldest block that is pending where `own` last sent one, and sends it on. */
weir_status weir_arena_await_block(weir_cache *own, uint64_t deadline, bool *came);

/* Waits until one more fence has passed, whichever is first. After the deadline it picks one. `*came` is false if none
 * is pending. */
weir_status weir_arena_await_any(weir_arena *arena, uint64_t deadline, bool *came);

/* Waits for all pending frees, and leaves every idle block clean and merged. */
weir_status weir_arena_drain(weir_arena *arena);

/* Whether every idle block is clean. */
bool weir_arena_is_drained(weir_arena *arena);

/* Dissolves idle slabs, and merges the holes of `own` with their clean neighbours. */
void weir_arena_merge(weir_cache *own, bool thorough);
