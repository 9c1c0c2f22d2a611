#include "lib/stream/cache.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHEAP_SWEEP_SLOTS = 4096,
    SLOTS_SWEPT_PER_FREE = 8
};

void weir_cache_put_with_uses(weir_cache *cache, weir_block *block, uint64_t epoch)
{
    for (const weir_use *use = block->uses; use; use = use->next) {
        if (use->moment.lane == cache->lane)
            epoch = weir_max(epoch, use->moment.epoch);
    }
    weir_uses_prune(block, (weir_moment){cache->lane, epoch});
    if (!block->uses) {
        weir_cache_put(cache, block, epoch);
        return;
    }
    block->tag = epoch;
    cache->idle_bytes += block->size;
    cache->shared_bytes += block->size;
    cache->newest_epoch = weir_max(cache->newest_epoch, epoch);
    weir_queue_push(&cache->shared, block);
}

void weir_cache_settle(weir_cache *cache)
{
    weir_block *block = cache->freed.oldest;
    cache->freed = (weir_queue){0};
    while (block) {
        weir_block *next = block->next;
        weir_heap_put(&cache->heap, block);
        block = next;
    }
}

weir_block *weir_cache_take_shape(weir_cache *cache, const weir_shape *shape)
{
    weir_block **bin = &cache->bins[shape->size_class];
    if (shape->small && *bin)
        return weir_block_pop(bin);
    weir_cache_settle(cache);
    weir_block *block = shape->searches_side ? weir_heap_take_fit(&cache->heap, &shape->fit, true) : NULL;
    if (!block && shape->searches_main)
        block = weir_heap_take_fit(&cache->heap, &shape->fit, false);
    if (!block || !shape->small)
        return block;
    if (!weir_slab_create(block, shape->size_class, bin))
        weir_heap_put(&cache->heap, block);
    return weir_block_pop(bin);
}

void weir_cache_sweep(weir_cache *cache, bool thorough)
{
    weir_cache_settle(cache);
    size_t affordable = CHEAP_SWEEP_SLOTS + (cache->frees - cache->frees_at_sweep) * SLOTS_SWEPT_PER_FREE;
    if (!thorough && cache->slots_after_sweep > affordable)
        return;
    cache->slots_after_sweep = 0;
    cache->frees_at_sweep = cache->frees;
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++)
        cache->slots_after_sweep += weir_slab_sweep(&cache->bins[size_class], &cache->heap);
}

void weir_cache_clear(weir_cache *cache)
{
    for (weir_block *block = cache->shared.oldest; block; block = block->next)
        weir_uses_drop(block);
    cache->freed = cache->shared = (weir_queue){0};
    cache->idle_bytes = cache->shared_bytes = cache->live_bytes = cache->slots_after_sweep = 0;
    cache->frees = cache->frees_at_sweep = cache->allocations;
    cache->arrivals = cache->arrived_bytes = 0;
    atomic_store(&cache->departed_bytes, 0);
    memset(cache->bins, 0, sizeof cache->bins);
    weir_heap_clear(&cache->heap);
}

weir_cache *weir_cache_find(weir_lane *lane, const weir_arena *arena)
{
    weir_cache *cache = lane->caches;
    while (cache && cache->arena != arena)
        cache = cache->next_in_lane;
    return cache;
}

weir_cache *weir_cache_create(weir_lane *lane, weir_arena *arena, bool reusable)
{
    weir_cache *cache = weir_metadata_allocate(sizeof *cache);
    if (!cache)
        return NULL;
    cache->lane = lane;
    cache->arena = arena;
    cache->reusable = reusable;
    weir_lock_acquire(&lane->lock);
    cache->next_in_lane = lane->caches;
    lane->caches = cache;
    weir_lock_release(&lane->lock);
    return cache;
}

void weir_cache_destroy(weir_cache *cache)
{
    weir_lane *lane = cache->lane;
    weir_lock_acquire(&lane->lock);
    weir_cache **link = &lane->caches;
    while (*link != cache)
        link = &(*link)->next_in_lane;
    *link = cache->next_in_lane;
    if (lane->device_cache == cache)
        lane->device_cache = NULL;
    weir_lock_release(&lane->lock);
    weir_cache_clear(cache);
    free(cache);
}
