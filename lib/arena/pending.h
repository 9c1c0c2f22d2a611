/* pending.h: takes each freed block back to its home, once the work of other lanes that use it is done.
 *
 * Until then it is pending in the stock of one such lane at a time. At home it can merge with the blocks that were cut
 * beside it. The caller holds no lane's lock, except where noted. */
#pragma once

#include "lib/arena/arena.h"

#define WEIR_NO_MOMENT ((weir_moment){NULL, 0})

/* For a block that is to wait for its uses, and for `after` if that has a lane. No use is a living graph's.
 * It calls no driver, and cannot fail. */
void weir_block_send_home(weir_block *block, weir_moment after);

/* Makes a block that is still a graph's wait for one of its other uses. Afterwards it is parked again. */
void weir_block_queue(weir_block *block, weir_moment moment);

/* Counts a free at the block's home. It comes last, as the arena may be destroyed at once. */
void weir_home_count_free(weir_cache *home, size_t requested);

/* Sends on the blocks that no longer wait for the stock's lane. False if there were none. */
bool weir_stock_send_on(weir_stock *stock);

/* Changes when any thread takes blocks out of a pending queue. Those that it counts have arrived elsewhere. */
uint64_t weir_arena_departures(weir_arena *arena);

/* Gives a stream's cache the blocks that wait only for that stream: the oldest ones that came from the clean cache or,
 * with `from_any_home`, all whose home has no work left on them. False if there were none. */
bool weir_stock_adopt(weir_stock *stock, bool from_any_home);

/* With the lane's lock: lists the stock among those that may have something for others, or takes it off. Both bring
 * the arena's estimate of its live bytes up to date. */
void weir_stock_set_offered(weir_stock *stock, bool offered);

/* Gives the offered stocks in turn, round and round. NULL if there is none. `*count` is their number. */
weir_stock *weir_arena_next_offer(weir_arena *arena, size_t *count);

/* With the lane's lock: forgets all its blocks. */
void weir_stock_clear(weir_stock *stock);
