#include "lib/cache/cache.h"

#include <string.h>

/* A merge may visit this many blocks, and so many more for each that was put since the last. */
enum {
    CHEAP_MERGE = 512,
    VISITS_PER_PUT = 8
};

void weir_cache_settle(weir_cache *cache)
{
    for (weir_block *block; (block = weir_block_pop(&cache->freed));)
        weir_heap_put(&cache->heap, block);
}

void weir_cache_settle_until(weir_cache *cache, uint64_t epoch)
{
    for (weir_block **link = &cache->freed; *link;) {
        if ((*link)->tag <= epoch)
            weir_heap_put(&cache->heap, weir_block_pop(link));
        else
            link = &(*link)->next;
    }
}

static weir_block *finish_taking(weir_cache *cache, weir_block *block, const weir_shape *shape)
{
    weir_block **bin = &cache->bins[shape->size_class];
    if (!block || !shape->is_slot)
        return block;
    if (!weir_slab_create(block, shape->size_class, bin))
        weir_heap_put(&cache->heap, block);
    return weir_block_pop(bin);
}

weir_block *weir_cache_take_shape(weir_cache *cache, const weir_shape *shape, bool anywhere)
{
    if (shape->is_slot && cache->bins[shape->size_class])
        return weir_block_pop(&cache->bins[shape->size_class]);
    weir_cache_settle(cache);
    return finish_taking(cache, (anywhere ? weir_heap_take_anywhere : weir_heap_take_fit)(&cache->heap, shape->fit),
                         shape);
}

weir_block *weir_cache_take_from_new(weir_cache *cache, weir_block *segment, const weir_shape *shape)
{
    cache->idle_bytes += segment->size;
    weir_heap_add_segment(&cache->heap, segment);
    return shape ? finish_taking(cache, weir_heap_cut(&cache->heap, segment, shape->fit), shape) : NULL;
}

static weir_block *extract(weir_cache *cache, uint64_t epoch, bool holes_too)
{
    weir_block *(*step)(const weir_heap *, const weir_block *) = holes_too ? weir_heap_next : weir_heap_next_whole;
    weir_block *list = NULL;
    weir_cache_settle_until(cache, epoch);
    for (weir_block *block = step(&cache->heap, NULL), *next; block; block = next) {
        next = step(&cache->heap, block);
        if (block->tag <= epoch) {
            weir_heap_remove(&cache->heap, block);
            weir_block_push(&list, weir_cache_let_go(cache, block));
        }
    }
    for (unsigned size_class = 0; holes_too && size_class < WEIR_SIZE_CLASSES; size_class++) {
        for (weir_block **link = &cache->bins[size_class]; *link;) {
            if ((*link)->tag <= epoch)
                weir_block_push(&list, weir_cache_let_go(cache, weir_block_pop(link)));
            else
                link = &(*link)->next;
        }
    }
    return list;
}

weir_block *weir_cache_take_all(weir_cache *cache)
{
    return extract(cache, UINT64_MAX, true);
}

size_t weir_cache_move(weir_cache *to, weir_cache *from, uint64_t epoch, bool holes_too)
{
    size_t before = to->idle_bytes;
    for (weir_block *list = extract(from, epoch, holes_too); list; to->arrivals++)
        weir_cache_put(to, weir_block_pop(&list), 0);
    return to->idle_bytes - before;
}

void weir_cache_move_slots(weir_cache *to, weir_cache *from, unsigned size_class, size_t most)
{
    for (; most > 0 && from->bins[size_class]; most--)
        weir_cache_put(to, weir_cache_let_go(from, weir_block_pop(&from->bins[size_class])), 0);
}

static void absorb(weir_cache *cache, weir_cache *clean, weir_block *neighbour)
{
    if (!weir_heap_contains(&clean->heap, neighbour))
        return;
    weir_heap_remove(&clean->heap, neighbour);
    weir_cache_put(cache, weir_cache_let_go(clean, neighbour), 0);
}

__attribute__((unused)) static inline bool adds_up(const weir_cache *cache)
{
    size_t bytes = weir_heap_check(&cache->heap);
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++) {
        for (const weir_block *slot = cache->bins[size_class]; slot; slot = slot->next)
            bytes += slot->tag <= cache->newest_epoch ? slot->size : 0;
    }
    return bytes == cache->idle_bytes;
}

/* The clean cache's lock also keeps two sweeps from meeting one slab. */
void weir_cache_merge(weir_cache *cache, weir_cache *clean, bool thorough)
{
    uint64_t puts = cache->frees + cache->arrivals;
    weir_cache_settle(cache);
    if (!thorough && cache->cost_of_merge > CHEAP_MERGE + (puts - cache->puts_at_merge) * VISITS_PER_PUT)
        return;
    cache->puts_at_merge = puts;
    cache->cost_of_merge = 0;
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++) {
        if (!cache->bins[size_class])
            continue;
        if (thorough && cache != clean) /* A slab's slots may lie partly in each. */
            weir_cache_move_slots(cache, clean, size_class, SIZE_MAX);
        cache->cost_of_merge += weir_slab_sweep(&cache->bins[size_class], &cache->heap);
    }
    if (cache != clean && clean->idle_bytes > 0) {
        weir_cache_settle(clean);
        for (const weir_block *hole = NULL; (hole = weir_heap_next(&cache->heap, hole)); cache->cost_of_merge++) {
            absorb(cache, clean, weir_block_left(hole));
            absorb(cache, clean, hole->right);
        }
        weir_cache_settle(cache);
    }
    assert(!thorough || adds_up(cache));
}

void weir_cache_clear(weir_cache *cache)
{
    cache->freed = NULL;
    cache->newest_epoch = 0;
    cache->idle_bytes = cache->live_bytes = cache->cost_of_merge = 0;
    cache->frees = cache->allocations;
    memset(cache->bins, 0, sizeof cache->bins);
    weir_heap_clear(&cache->heap);
}
