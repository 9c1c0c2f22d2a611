/* tools.h: tells AddressSanitizer about memory that the host can touch, and compute-sanitizer about device
 * memory.
 *
 * Each function does nothing for an address outside the segments that it was told of.
 * Lock: one inside, which is never held across a call of a tool. */
#pragma once

#include "lib/arena/arena.h"

/* All of a new segment is forbidden at first. */
void weir_tools_add_segment(const weir_arena *arena, void *base, size_t bytes);

/* Allows all of the segment around the address, for good. It calls no driver. */
void weir_tools_give_up_segment(const void *address);

/* Before the memory leaves weir. */
void weir_tools_drop_segment(const void *base);

/* For AddressSanitizer. They call no driver. */
void weir_tools_allow(const void *ptr, size_t bytes);
void weir_tools_forbid(const void *ptr, size_t bytes);

/* For both tools: a borrowed block is new, or has a new size. `room` is what follows its address in the block. */
void weir_tools_open(const weir_block *block, size_t room, bool is_new);

/* For compute-sanitizer, where a driver call is allowed. */
void weir_tools_close(const void *ptr);
