/* pacing.h: brings back the blocks of weir_free where no fence for a whole device can be polled.
 *
 * That takes a wait for the device. It is made in weir_free, where cudaFree makes it, since anywhere later it could be
 * for work that awaits the caller. It is made only while too much is pending, only once an allocation has missed such
 * blocks, and only by a thread that allocates GPU memory, which a driver's callback does not. The caller holds no lock.
 */
#pragma once

#include "lib/arena/arena.h"

/* For an allocation that has missed. It waits itself only if the frees since the last could not, and twice the live
 * peak is pending. */
weir_status weir_arena_pace_miss(weir_arena *arena);

/* For a free of `bytes` in an arena whose frees wait. If the wait fails, the blocks are only left pending. */
void weir_arena_pace_free(weir_arena *arena, size_t bytes, weir_moment now);
