/* cache.h: the idle blocks that one order of work may have at once. A block's tag is its epoch on the cache's lane.
 *
 * A freed block is merged into the heap only when another size is wanted, so a loop over one size touches no heap.
 * A live block's holder is the cache that handed it out, its home, and it counts there until it is freed.
 *
 * Invariant: idle_bytes is the sum of the blocks in freed, bins and heap, and none has a tag above newest_epoch.
 * Lock: the lane's. Every function here needs it, except where noted. */
#pragma once

#include "lib/cache/use.h"
#include "lib/heap/live.h"

typedef struct weir_cache {
    weir_lane *lane;
    weir_arena *arena;
    weir_block *freed;
    size_t idle_bytes;
    uint64_t newest_epoch;
    size_t live_bytes;
    uint64_t allocations;
    uint64_t frees;
    bool is_offered;  /* Others know to look here, so the fast path need not tell them. */
    size_t tolerance; /* These two are for lib/arena/tolerance.h. */
    size_t fence_at;
    uint64_t arrivals;
    uint64_t puts_at_merge;
    size_t cost_of_merge;
    weir_block *bins[WEIR_SIZE_CLASSES];
    weir_heap heap;
} weir_cache;

/* A request in the terms of the heap layer. */
typedef struct {
    bool is_slot;
    unsigned size_class;
    weir_fit fit; /* For a slot, that of a new slab. */
} weir_shape;

/* Takes in a block that has no uses. */
WEIR_INLINE void weir_cache_put(weir_cache *cache, weir_block *block, uint64_t epoch)
{
    block->tag = epoch;
    cache->idle_bytes += block->size;
    cache->newest_epoch = weir_max(cache->newest_epoch, epoch);
    weir_block_push(weir_block_has(block, WEIR_BLOCK_SLOT) ? &cache->bins[weir_size_class(block->size)] : &cache->freed,
                    block);
}

/* Merges the freed blocks into the heap: all, or those tagged up to `epoch`. */
void weir_cache_settle(weir_cache *cache);
void weir_cache_settle_until(weir_cache *cache, uint64_t epoch);

/* The functions that take a block leave it counted as idle, until one of the last two has it. */

/* A slot, or the block that was freed last if it has just the size. This calls nothing. */
WEIR_INLINE weir_block *weir_cache_take_ready(weir_cache *cache, size_t bytes)
{
    if (bytes <= WEIR_MAX_SLOT)
        return weir_block_pop(&cache->bins[weir_size_class(bytes)]);
    return cache->freed && cache->freed->size == weir_large_size(bytes) ? weir_block_pop(&cache->freed) : NULL;
}

/* The quick search, for the default alignment. It makes no slab. */
WEIR_INLINE weir_block *weir_cache_take(weir_cache *cache, size_t bytes)
{
    weir_block *block = weir_cache_take_ready(cache, bytes);
    if (block || bytes <= WEIR_MAX_SLOT)
        return block;
    if (cache->freed)
        weir_cache_settle(cache);
    return weir_heap_take(&cache->heap, weir_large_size(bytes));
}

/* The full search. With `anywhere` it ignores the segments' uses and the budget. */
weir_block *weir_cache_take_shape(weir_cache *cache, const weir_shape *shape, bool anywhere);

/* Takes in a new segment and serves the shape from it, unless that is NULL. */
weir_block *weir_cache_take_from_new(weir_cache *cache, weir_block *segment, const weir_shape *shape);

WEIR_INLINE weir_block *weir_cache_let_go(weir_cache *cache, weir_block *block)
{
    cache->idle_bytes -= block->size;
    return block;
}

/* Makes a block that is in no cache live, with this one as its home. It keeps its tag, since earlier work may use it.
 */
WEIR_INLINE void *weir_cache_hand_out_marked(weir_cache *cache, weir_block *block, size_t bytes, bool marked)
{
    cache->live_bytes += bytes;
    cache->allocations++;
    block->next = NULL; /* Clears the label and the size in one store. */
    block->requested = bytes & WEIR_REQUESTED_MASK;
    block->marked = marked;
    block->uses = NULL;
    weir_block_set_holder(block, cache);
    return weir_block_make_live(block);
}

WEIR_INLINE void *weir_cache_hand_out(weir_cache *cache, weir_block *block, size_t bytes)
{
    return weir_cache_hand_out_marked(cache, block, bytes, false);
}

WEIR_INLINE weir_cache *weir_block_home(const weir_block *block)
{
    return weir_block_holder(block);
}

/* When the work of a live block's previous owner is done. */
WEIR_INLINE weir_moment weir_block_last_use(const weir_block *block)
{
    return (weir_moment){weir_block_home(block)->lane, block->tag};
}

WEIR_INLINE void weir_cache_count_free(weir_cache *cache, size_t requested)
{
    cache->live_bytes -= requested;
    cache->frees++;
}

/* The next three move blocks between two caches, whose locks the caller holds. The blocks get the tag 0. */

/* Those tagged up to `epoch`: all, or just the whole segments. Gives their bytes. */
size_t weir_cache_move(weir_cache *to, weir_cache *from, uint64_t epoch, bool holes_too);

/* Up to `most` slots of one class. */
void weir_cache_move_slots(weir_cache *to, weir_cache *from, unsigned size_class, size_t most);

/* Dissolves the slabs whose slots are all here, and takes the neighbours of its holes from `clean`, which may be the
 * cache itself. Unless `thorough`, it skips a long search that few frees have paid for. */
void weir_cache_merge(weir_cache *cache, weir_cache *clean, bool thorough);

/* Removes every block, and gives them as a list. */
weir_block *weir_cache_take_all(weir_cache *cache);

/* Empties the cache without touching its blocks, and counts the live ones as freed. */
void weir_cache_clear(weir_cache *cache);
