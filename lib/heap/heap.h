/* heap.h: a set of free blocks, merged with their neighbours and indexed by size (two-level segregated fit).
 *
 * Blocks of side segments have an index of their own. Those segments take the lesser requests, since one such block
 * that lives long would otherwise keep a large segment from ever being whole again.
 *
 * Invariants: no two blocks in one heap are neighbours; a block's holder is the heap exactly while it is in it.
 * Lock: the caller has one for each heap. Blocks of one segment may lie in many heaps. */
#pragma once

#include "lib/heap/block.h"

#define WEIR_SIDE_SEGMENT (2 * WEIR_MIB)
#define WEIR_MAX_SIDE_REQUEST WEIR_MIB

enum {
    /* One for each doubling. Row 0 has the scraps that are too small to hand out, and the side segments come last. */
    WEIR_HEAP_MAIN_ROWS = 32,
    WEIR_HEAP_ROWS = WEIR_HEAP_MAIN_ROWS + 6,
    WEIR_HEAP_COLUMNS = 32
};

typedef struct {
    uint64_t used_rows;
    uint32_t whole_segments[2]; /* Main, then side. */
    uint32_t spare_count;
    weir_block *spares; /* Records for splits, so that most splits take no other lock. */
    uint32_t used_columns[WEIR_HEAP_ROWS];
    weir_block *lists[WEIR_HEAP_ROWS * WEIR_HEAP_COLUMNS];
} weir_heap;

/* What is wanted from a heap. */
typedef struct {
    size_t size; /* At least WEIR_GRANULE. */
    size_t alignment;
    size_t largest_segment; /* A wholly free segment above this size is not to be split. */
} weir_fit;

/* The size of a block that holds the fit wherever it starts. */
WEIR_INLINE size_t weir_fit_padded_size(const weir_fit *fit)
{
    return fit->size + fit->alignment - WEIR_ALIGNMENT;
}

void weir_heap_put(weir_heap *heap, weir_block *block);
void weir_heap_remove(weir_heap *heap, weir_block *block);

/* Cuts `size` bytes from a close fit, in bounded time. It can miss a block that weir_heap_take_fit would find. */
weir_block *weir_heap_take(weir_heap *heap, size_t size, bool side);

/* NULL only if nothing fits, or the host has no memory for a record. */
weir_block *weir_heap_take_fit(weir_heap *heap, const weir_fit *fit, bool side);

/* Walks all the blocks. NULL starts the walk, and ends it. */
weir_block *weir_heap_next(const weir_heap *heap, const weir_block *block);

/* Starts that walk past most blocks that are smaller than `size`, and before all others. */
weir_block *weir_heap_first_near(const weir_heap *heap, size_t size);

/* Whether a neighbour of `block` is in the heap. */
bool weir_heap_touches(const weir_heap *heap, const weir_block *block);

/* Whether the heap has enough to the right of a block, which is in no heap, to bring it to `size`. */
bool weir_heap_can_extend(const weir_heap *heap, const weir_block *block, size_t size);

/* Does so. The block's tag stays as it is. */
void weir_heap_extend(weir_heap *heap, weir_block *block, size_t size);

/* Cuts a block that is in no heap down to `size`, and returns the rest. NULL if the host has no memory for a record. */
weir_block *weir_block_split(weir_block *block, size_t size);

/* Empties the heap without touching its blocks. */
void weir_heap_clear(weir_heap *heap);
