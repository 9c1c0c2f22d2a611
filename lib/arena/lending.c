#include "lib/arena/lending.h"

#include "lib/arena/usage.h"

enum {
    /* A stream is busy if it has made one of the arena's latest allocations, and keeps this many blocks. */
    LATEST_ALLOCATIONS = 256,
    LEAST_BLOCKS = 16,
    /* Another thread's stream stays busy for this many, as that thread may be waiting for the driver or a processor. */
    LONGEST_PAUSE = 65536,
    /* It keeps to itself if at most one free in this many is of another stream's block. */
    ARRIVAL_SHARE = 8,
    /* It has plenty if this part of its live bytes lies idle. A request above the next part is worth a block anyway. */
    PLENTY_SHARE = 4,
    LARGE_SHARE = 16
};

/* With this much more idle than live, and no block to lend, a cache's segments are better traded for others. */
#define MOST_SURPLUS (64 * WEIR_MIB)

/* What the stream has allocated and nobody has freed. */
static size_t kept_bytes(const weir_cache *cache)
{
    size_t bytes = cache->live_bytes + cache->arrived_bytes - atomic_load(&cache->departed_bytes);
    return bytes > PTRDIFF_MAX ? 0 : bytes;
}

static weir_block *find_loan(weir_cache *cache, const weir_shape *shape)
{
    size_t size = weir_fit_padded_size(&shape->fit);
    size_t kept = kept_bytes(cache);
    bool splits = cache->idle_bytes > kept / PLENTY_SHARE || size > kept / LARGE_SHARE;
    weir_block *largest = NULL;
    weir_cache_settle(cache);
    for (weir_block *block = weir_heap_first_near(&cache->heap, size); block;
         block = weir_heap_next(&cache->heap, block)) {
        if (block->size < size ||
            !(weir_block_has(block, WEIR_BLOCK_SIDE) ? shape->searches_side : shape->searches_main))
            continue;
        if (weir_block_is_whole_segment(block))
            return block;
        if (splits && (!largest || block->size > largest->size))
            largest = block;
    }
    return largest;
}

static bool is_busy(weir_cache *cache, uint64_t now)
{
    bool keeps_blocks = cache->allocations + cache->arrivals >= cache->frees + LEAST_BLOCKS;
    if (cache->allocations != cache->allocations_seen && keeps_blocks)
        cache->busy_at = now;
    cache->allocations_seen = cache->allocations;
    if (pthread_equal(cache->last_to_miss, pthread_self()))
        return keeps_blocks && now < cache->busy_at + LATEST_ALLOCATIONS;
    return cache->busy_at > 0 && now < cache->busy_at + LONGEST_PAUSE;
}

static bool deserves_sparing(weir_cache *cache, uint64_t now, const weir_shape *shape)
{
    return is_busy(cache, now) && cache->arrivals <= cache->frees / ARRIVAL_SHARE &&
           (cache->idle_bytes <= kept_bytes(cache) + MOST_SURPLUS || find_loan(cache, shape));
}

static bool may_lend(const weir_cache *cache, const weir_request *request)
{
    return cache->reusable && cache != request->own && cache != request->arena->clean;
}

void weir_arena_choose_spared(const weir_request *request)
{
    uint64_t now = 0;
    weir_lock_acquire(&request->own->lane->lock);
    request->own->last_to_miss = pthread_self();
    weir_lock_release(&request->own->lane->lock);
    WEIR_EACH_CACHE (cache, request->arena) {
        if (!may_lend(cache, request))
            continue;
        now = now ? now : weir_arena_usage(request->arena).allocations;
        weir_lock_acquire(&cache->lane->lock);
        cache->spared = deserves_sparing(cache, now, &request->shape);
        weir_lock_release(&cache->lane->lock);
    }
}

static weir_block *take_loan(weir_cache *cache, const weir_shape *shape)
{
    weir_block heir = {.uses = NULL};
    weir_lock_acquire(&cache->lane->lock);
    weir_block *block = cache->spared ? find_loan(cache, shape) : NULL;
    if (block && weir_use_add(&heir, (weir_moment){cache->lane, block->tag})) {
        weir_heap_remove(&cache->heap, block);
        cache->idle_bytes -= block->size;
        block->uses = heir.uses;
    }
    weir_lock_release(&cache->lane->lock);
    return heir.uses ? block : NULL;
}

bool weir_arena_take_loan(const weir_request *request)
{
    weir_arena *arena = request->arena;
    weir_block *block = NULL;
    weir_lock_acquire(&arena->lock);
    WEIR_EACH_CACHE (cache, arena) {
        if (!block && may_lend(cache, request))
            block = take_loan(cache, &request->shape);
    }
    if (block) {
        weir_lock_acquire(&request->own->lane->lock);
        weir_cache_put_with_uses(request->own, block, 0);
        weir_lock_release(&request->own->lane->lock);
    }
    weir_lock_release(&arena->lock);
    return block != NULL;
}
