/* handout.h: a whole allocation: its placement, and what is done to the block before the program has it. */
#pragma once

#include "lib/arena/arena.h"

/* The arguments are those of weir_arena_place. */
weir_status weir_arena_allocate(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr);

/* The same on a stream that is capturing. */
weir_status weir_arena_allocate_captured(weir_arena *arena, void *stream, size_t bytes, size_t alignment, void **ptr);

/* A whole resize. The arguments are those of weir_block_reshape. */
weir_status weir_block_resize(weir_block *block, size_t bytes, weir_lane *lane);
