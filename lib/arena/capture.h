/* capture.h: allocations, frees and uses on a capturing stream. Each leaves the capture valid.
 *
 * A graph may be launched on any stream at any time, so its memory is clean when it is allocated, and comes back only
 * when the graph is gone. Until then a block that the capture both allocated and freed can serve it again. */
#pragma once

#include "lib/arena/arena.h"

/* The other arguments are those of weir_arena_place. */
weir_status weir_arena_place_captured(weir_arena *arena, void *stream, size_t bytes, size_t alignment, void **ptr);

/* For a block that the caller has claimed. */
weir_status weir_block_free_captured(weir_block *block, void *stream);

/* For a block that the caller has borrowed. */
weir_status weir_block_record_captured_use(weir_block *block, void *stream);

/* Puts the graph that the stream is capturing in a group. */
weir_status weir_capture_join_group(void *stream, uint64_t group);
