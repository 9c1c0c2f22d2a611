/* cache.h: the idle blocks of one arena that were last used on one lane. A block's tag is its epoch on that lane.
 *
 * A freed block first joins `freed`, unmerged and in order. It is merged into `heap` only when the lane itself
 * allocates. So a lane that only frees keeps each block's own epoch, and others can take the oldest without waiting for
 * the newest. Blocks that other lanes use too wait in `shared` until those uses are done.
 *
 * Invariant: idle_bytes is the sum of the blocks in freed, shared, bins and heap.
 * Lock: the lane's. Every function here needs it, except where noted. */
#pragma once

#include <pthread.h>

#include "lib/heap/live.h"
#include "lib/stream/use.h"

typedef struct {
    weir_block *oldest;
    weir_block *newest;
} weir_queue;

typedef struct weir_cache {
    weir_lane *lane;
    weir_arena *arena;
    weir_queue freed;
    size_t idle_bytes;
    uint64_t oldest_epoch; /* Below this, an extraction would find nothing outside `shared`. */
    uint64_t newest_epoch; /* No block here has a later tag. */
    /* Counted where they happen, so only their sums over an arena mean anything. */
    size_t live_bytes;
    uint64_t allocations;
    uint64_t frees;
    bool reusable; /* The lane's own work may have any block here at once. */
    weir_queue shared;
    size_t shared_bytes;
    size_t slots_after_sweep;
    uint64_t frees_at_sweep;
    /* The rest of these tell whether the stream keeps to itself: see lib/arena/lending.h. */
    bool spared;
    uint64_t allocations_seen;
    uint64_t busy_at; /* The arena's allocations by then, or 0 for never. */
    pthread_t last_to_miss;
    uint64_t arrivals; /* Frees here of blocks that another cache handed out. */
    size_t arrived_bytes;
    atomic_size_t departed_bytes; /* The same, from here to elsewhere. It needs no lock. */
    struct weir_cache *next_in_lane;
    struct weir_cache *next_in_arena;
    weir_block *bins[WEIR_SIZE_CLASSES];
    weir_heap heap;
} weir_cache;

/* A request in the terms of the heap layer. */
typedef struct {
    bool small;
    unsigned size_class;
    bool searches_side; /* Side segments come first. */
    bool searches_main;
    weir_fit fit; /* For a small request, that of a new slab. */
} weir_shape;

WEIR_INLINE void weir_queue_push(weir_queue *queue, weir_block *block)
{
    block->next = NULL;
    *(queue->newest ? &queue->newest->next : &queue->oldest) = block;
    queue->newest = block;
}

/* Takes in a block that has no uses. */
WEIR_INLINE void weir_cache_put(weir_cache *cache, weir_block *block, uint64_t epoch)
{
    block->tag = epoch;
    cache->idle_bytes += block->size;
    cache->oldest_epoch = weir_min(cache->oldest_epoch, epoch);
    cache->newest_epoch = weir_max(cache->newest_epoch, epoch);
    if (weir_block_has(block, WEIR_BLOCK_SLOT) && cache->reusable) {
        weir_block_push(&cache->bins[weir_size_class(block->size)], block);
    } else {
        block->previous = cache->freed.newest;
        weir_queue_push(&cache->freed, block);
    }
}

/* Takes in any block. Its uses on the cache's own lane count towards the epoch. */
void weir_cache_put_with_uses(weir_cache *cache, weir_block *block, uint64_t epoch);

/* Merges the freed blocks of a reusable cache into its heap. */
void weir_cache_settle(weir_cache *cache);

/* A slot, or the block that was freed last if it has just the size. This calls nothing. */
WEIR_INLINE weir_block *weir_cache_take_ready(weir_cache *cache, size_t bytes)
{
    if (bytes <= WEIR_MAX_SMALL)
        return weir_block_pop(&cache->bins[weir_size_class(bytes)]);
    weir_block *block = cache->freed.newest;
    if (!block || block->size != weir_large_size(bytes))
        return NULL;
    if (block == cache->freed.oldest)
        cache->freed = (weir_queue){0};
    else
        (cache->freed.newest = block->previous)->next = NULL;
    return block;
}

/* The quick search of a reusable cache, for the default alignment. While `side_has_room`, a request that belongs in a
 * side segment looks nowhere else. */
WEIR_INLINE weir_block *weir_cache_take(weir_cache *cache, size_t bytes, bool side_has_room)
{
    weir_block *block = weir_cache_take_ready(cache, bytes);
    if (block || bytes <= WEIR_MAX_SMALL)
        return block;
    if (cache->freed.newest)
        weir_cache_settle(cache);
    size_t size = weir_large_size(bytes);
    bool side = size <= WEIR_MAX_SIDE_REQUEST;
    block = weir_heap_take(&cache->heap, size, side);
    return block || !side || side_has_room ? block : weir_heap_take(&cache->heap, size, false);
}

/* The full search of a reusable cache. It makes a slab if it must. */
weir_block *weir_cache_take_shape(weir_cache *cache, const weir_shape *shape);

/* Gives a block that was just taken to the caller. It keeps its cache and tag, since earlier work may still use it. */
WEIR_INLINE void *weir_cache_hand_out(weir_cache *cache, weir_block *block, size_t bytes)
{
    cache->idle_bytes -= block->size;
    cache->live_bytes += bytes;
    cache->allocations++;
    block->next = NULL; /* Clears the label and the size in one store. */
    block->requested = bytes & WEIR_REQUESTED_MASK;
    block->uses = NULL;
    weir_block_set_holder(block, cache);
    return weir_block_make_live(block);
}

WEIR_INLINE void weir_cache_count_free(weir_cache *cache, size_t requested)
{
    cache->live_bytes -= requested;
    cache->frees++;
}

/* Turns slabs whose slots are all here back into heap blocks. Unless `thorough`, it skips a long search that few frees
 * have paid for. The caller also holds the arena's lock. */
void weir_cache_sweep(weir_cache *cache, bool thorough);

/* Empties the cache without touching its blocks. */
void weir_cache_clear(weir_cache *cache);

/* The lane's cache for an arena, or NULL. */
weir_cache *weir_cache_find(weir_lane *lane, const weir_arena *arena);

/* These two take the lane's lock themselves. Creation gives NULL if the host is out of memory. */
weir_cache *weir_cache_create(weir_lane *lane, weir_arena *arena, bool reusable);
void weir_cache_destroy(weir_cache *cache);
