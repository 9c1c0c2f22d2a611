/* block.h: the record of one range of a segment. It lives in host memory, since the range may not.
 *
 * A block is live (a caller has it), free (in one heap), in a list of a higher layer, or the span of a slab.
 * Whoever has a block owns all its fields but `left`, which belongs to whoever has the block on its left. A record
 * keeps its address until it is merged into its left neighbour. So neighbours can lie in heaps under different locks.
 */
#pragma once

#include "lib/base/metadata.h"

/* Every address and size is a multiple of this, which leaves the low bits of a block's word for flags. */
#define WEIR_ALIGNMENT ((size_t)256)
/* The unit of the address map. No segment, slab or live heap block is smaller, so at most one starts in a granule. */
#define WEIR_GRANULE (64 * WEIR_KIB)

enum {
    WEIR_BLOCK_LIVE = 1,
    WEIR_BLOCK_BUSY = 2,      /* A live block whose record one thread is reading or changing. */
    WEIR_BLOCK_SLOT = 4,      /* Part of a slab, not of a heap. */
    WEIR_BLOCK_SPAN = 8,      /* The heap block that a slab fills. */
    WEIR_BLOCK_CAPTURED = 16, /* One of its uses may be a graph. */
    WEIR_BLOCK_SMALL = 32,    /* These two tell the use of its segment: see heap.h. */
    WEIR_BLOCK_EXACT = 64,
    WEIR_BLOCK_LOST = 128 /* It was live, and its segment is about to be dropped. */
};

#define WEIR_REQUESTED_MASK (((size_t)1 << 47) - 1)

typedef struct weir_block weir_block;

struct weir_block {
    /* The address and the flags. With both in one word, one exchange checks a pointer and claims its block. */
    _Alignas(WEIR_CACHE_LINE) atomic_uintptr_t word;
    /* Free: its heap. Span: its slab. Otherwise anything else that a higher layer likes. */
    _Atomic(void *) holder;
    size_t size;
    /* Not interpreted here, except that a larger tag implies every smaller one: a merge keeps the largest. */
    uint64_t tag;
    union {
        weir_block *next;
        struct { /* While live. */
            size_t label : 16;
            size_t marked : 1; /* For the preload. */
            size_t requested : 47;
        };
    };
    union {
        weir_block *previous;
        struct weir_use *uses; /* While live, and afterwards until they are done. */
    };
    _Atomic(weir_block *) left; /* NULL at the start of a segment. */
    union {
        weir_block *right; /* NULL at the end of a segment. */
        struct weir_slab *slab;
    };
};

extern WEIR_HIDDEN weir_pool weir_block_pool;

WEIR_INLINE uintptr_t weir_block_word(const weir_block *block)
{
    return atomic_load_explicit(&block->word, memory_order_relaxed);
}

/* Release order: a thread that claims the block sees the rest of its record. */
WEIR_INLINE void weir_block_set_word(weir_block *block, uintptr_t word)
{
    atomic_store_explicit(&block->word, word, memory_order_release);
}

WEIR_INLINE uintptr_t weir_block_address(const weir_block *block)
{
    return weir_block_word(block) & ~(WEIR_ALIGNMENT - 1);
}

WEIR_INLINE bool weir_block_has(const weir_block *block, unsigned flag)
{
    return (weir_block_word(block) & flag) != 0;
}

WEIR_INLINE void weir_block_set_flags(weir_block *block, uintptr_t flags, bool set)
{
    weir_block_set_word(block, set ? weir_block_word(block) | flags : weir_block_word(block) & ~flags);
}

WEIR_INLINE void *weir_block_holder(const weir_block *block)
{
    return atomic_load_explicit(&block->holder, memory_order_relaxed);
}

WEIR_INLINE void weir_block_set_holder(weir_block *block, void *holder)
{
    atomic_store_explicit(&block->holder, holder, memory_order_relaxed);
}

WEIR_INLINE weir_block *weir_block_left(const weir_block *block)
{
    return atomic_load_explicit(&block->left, memory_order_acquire);
}

/* Not for slots. */
WEIR_INLINE bool weir_block_is_whole_segment(const weir_block *block)
{
    return !block->right && !weir_block_left(block);
}

/* A singly linked list through `next`. */
WEIR_INLINE void weir_block_push(weir_block **list, weir_block *block)
{
    block->next = *list;
    *list = block;
}

WEIR_INLINE weir_block *weir_block_pop(weir_block **list)
{
    weir_block *block = *list;
    if (block)
        *list = block->next;
    return block;
}
