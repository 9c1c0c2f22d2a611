/* memory.h: the memory of one side of a buffer, with the work that may still be using it. Lock: the store's. */
#pragma once

#include "lib/arena/arena.h"
#include "lib/buffer/history.h"

typedef struct {
    char *ptr; /* NULL until first use. */
    size_t capacity;
    bool wrapped;
    weir_history history;
} weir_side_memory;

#define WEIR_EVERY_BYTE ((weir_range){0, SIZE_MAX})

/* `lane` is pinned, or NULL if the call has no use for a stream. `bytes` is not zero. */
weir_status weir_side_memory_allocate(weir_side_memory *memory, weir_arena *arena, weir_lane *lane, size_t bytes);

/* Gives back the end of a block, behind the work that uses it. If that fails, the block only stays larger. */
void weir_side_memory_shrink(weir_side_memory *memory, size_t bytes, weir_lane *lane);

/* Waits for the work on the caller's own memory, which the caller may free as soon as weir lets go of it. */
weir_status weir_side_memory_settle(const weir_side_memory *memory);

/* Frees a block behind the work that uses it, without waiting, or lets go of wrapped memory that has been settled. */
void weir_side_memory_release(weir_side_memory *memory);

/* For memory that is gone already. */
void weir_side_memory_forget(weir_side_memory *memory);
