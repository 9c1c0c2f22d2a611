/* heap.h: a set of free blocks, merged with their neighbours and indexed by size (two-level segregated fit).
 *
 * A segment gets its use when the first block is cut from it, and keeps that until it is whole again:
 *   small   up to WEIR_SMALL_SEGMENT long, for blocks up to WEIR_MAX_SMALL;
 *   exact   one block all but fills it, and the rest is left alone;
 *   shared  for any number of larger blocks. Only these can strand much memory, so their sum has a budget.
 * A heap with no budget serves any request from any free block.
 *
 * Invariants: no two blocks in one heap are neighbours; a block's holder is the heap exactly while it is in it; the
 * shared bytes are those of the segments whose first block has neither WEIR_BLOCK_SMALL nor WEIR_BLOCK_EXACT.
 * Lock: the caller has one for each heap. Blocks of one segment may lie in many heaps. */
#pragma once

#include "lib/base/thresholds.h"
#include "lib/heap/block.h"

enum {
    /* A row for each doubling: 32 for the holes of shared segments, 32 for whole segments, and 7 for small holes. */
    WEIR_HEAP_ZONES = 3,
    WEIR_HEAP_ROWS = 71,
    WEIR_HEAP_COLUMNS = 32
};

/* Common to the heaps of one set of segments. Threads that race can pass the limit by a segment each. */
typedef struct {
    atomic_size_t shared_bytes;
    atomic_size_t limit;
    /* A whole segment of a size between these is not shared for a far smaller block. */
    atomic_size_t least_guarded;
    atomic_size_t most_guarded;
} weir_budget;

typedef struct {
    weir_budget *budget; /* May be NULL. */
    size_t whole_bytes;
    uint32_t used_rows[WEIR_HEAP_ZONES];
    uint32_t spare_count;
    weir_block *spares; /* Records for splits, so that most splits take no other lock. */
    uint32_t used_columns[WEIR_HEAP_ROWS];
    weir_block *lists[WEIR_HEAP_ROWS * WEIR_HEAP_COLUMNS];
} weir_heap;

/* What is wanted from a heap. */
typedef struct {
    size_t size; /* At least WEIR_GRANULE. */
    size_t alignment;
} weir_fit;

/* The size of a block that holds the fit wherever it starts. */
WEIR_INLINE size_t weir_fit_padded_size(weir_fit fit)
{
    return fit.size + fit.alignment - WEIR_ALIGNMENT;
}

WEIR_INLINE bool weir_fit_is_small(weir_fit fit)
{
    return fit.size <= WEIR_MAX_SMALL && fit.alignment <= WEIR_GRANULE;
}

/* Takes in the one block of a new segment. */
void weir_heap_add_segment(weir_heap *heap, weir_block *block);

void weir_heap_put(weir_heap *heap, weir_block *block);
void weir_heap_remove(weir_heap *heap, weir_block *block);

/* These cut a close fit that keeps to the segments' uses and the budget, in bounded time. */
weir_block *weir_heap_take(weir_heap *heap, size_t size);
weir_block *weir_heap_take_fit(weir_heap *heap, weir_fit fit);

/* Cuts from one block of the heap, whatever the budget. NULL if it is too small, or the host has no memory. */
weir_block *weir_heap_cut(weir_heap *heap, weir_block *block, weir_fit fit);

/* The same from any block. It may visit them all. */
weir_block *weir_heap_take_anywhere(weir_heap *heap, weir_fit fit);

/* Walks all the blocks. NULL starts the walk, and ends it. */
weir_block *weir_heap_next(const weir_heap *heap, const weir_block *block);

/* The same for the whole segments alone. */
weir_block *weir_heap_next_whole(const weir_heap *heap, const weir_block *block);

/* About the smallest whole segment of at least `size`, and about the largest below it. NULL if there is none. */
weir_block *weir_heap_whole_from(const weir_heap *heap, size_t size);
weir_block *weir_heap_whole_below(const weir_heap *heap, size_t size);

/* Only the holder of the heap's lock can make this true or false, so it is safe to ask of anyone's block. */
WEIR_INLINE bool weir_heap_contains(const weir_heap *heap, const weir_block *block)
{
    return block && weir_block_holder(block) == heap;
}

/* Whether the heap has enough to the right of a block, which is in no heap, to bring it to `size`. */
bool weir_heap_can_extend(const weir_heap *heap, const weir_block *block, size_t size);

/* Does so. The block's tag stays as it is. */
void weir_heap_extend(weir_heap *heap, weir_block *block, size_t size);

/* Cuts a block that is in no heap down to `size`, and returns the rest. NULL if the host has no memory for a record. */
weir_block *weir_block_split(weir_block *block, size_t size);

/* Asserts the heap's invariants, and gives the sum of its blocks. */
size_t weir_heap_check(const weir_heap *heap);

/* Empties the heap without touching its blocks. */
void weir_heap_clear(weir_heap *heap);
