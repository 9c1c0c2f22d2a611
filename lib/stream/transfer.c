#include "lib/stream/transfer.h"

static void add_moment(weir_moment_set *set, weir_moment moment)
{
    if (weir_moment_passed(moment))
        return;
    size_t index = 0;
    while (index < set->count && set->moments[index].lane != moment.lane)
        index++;
    if (index < set->count)
        set->moments[index].epoch = weir_max(set->moments[index].epoch, moment.epoch);
    else if (index < WEIR_MAX_MOMENTS)
        set->moments[set->count++] = moment;
    else
        set->overflowed = true;
}

void weir_cache_list_moments(const weir_cache *cache, bool uses_only, weir_moment_set *set)
{
    if (cache->idle_bytes > 0 && !uses_only)
        add_moment(set, (weir_moment){cache->lane, cache->newest_epoch});
    for (const weir_block *block = cache->shared.oldest; block; block = block->next) {
        for (const weir_use *use = block->uses; use; use = use->next)
            add_moment(set, use->moment);
    }
}

static uint64_t earlier_of(uint64_t epoch, const weir_block *block)
{
    return block ? weir_min(epoch, block->tag) : epoch;
}

uint64_t weir_cache_oldest_epoch(const weir_cache *cache)
{
    return earlier_of(weir_min(cache->oldest_epoch, cache->newest_epoch), cache->shared.oldest);
}

static bool has_use_before(const weir_block *block, weir_moment moment)
{
    for (const weir_use *use = block->uses; use; use = use->next) {
        if (use->moment.lane == moment.lane && use->moment.epoch <= moment.epoch)
            return true;
    }
    return false;
}

/* Behind later frees, a block that waits for nothing would have to wait for their fence. */
static void put_first(weir_cache *cache, weir_block *block, uint64_t tag)
{
    block->tag = tag;
    cache->idle_bytes += block->size;
    cache->oldest_epoch = weir_min(cache->oldest_epoch, tag);
    cache->freed.newest = cache->freed.newest ? cache->freed.newest : block;
    weir_block_push(&cache->freed.oldest, block);
}

void weir_cache_review_uses(weir_cache *cache, weir_moment ordered, uint64_t epoch)
{
    weir_block *list = cache->shared.oldest;
    cache->idle_bytes -= cache->shared_bytes;
    cache->shared_bytes = 0;
    cache->shared = (weir_queue){0};
    for (weir_block *block; (block = weir_block_pop(&list));) {
        uint64_t tag = has_use_before(block, ordered) ? weir_max(block->tag, epoch) : block->tag;
        weir_uses_prune(block, ordered);
        if (!cache->reusable && !block->uses && tag <= weir_lane_completed(cache->lane))
            put_first(cache, block, tag);
        else
            weir_cache_put_with_uses(cache, block, tag);
    }
}

/* Queues are in the order of the frees, which is nearly that of the tags. A straggler only waits a little longer. */
static weir_block *pop_until(weir_queue *queue, uint64_t epoch)
{
    if (!queue->oldest || queue->oldest->tag > epoch)
        return NULL;
    if (queue->oldest == queue->newest)
        queue->newest = NULL;
    return weir_block_pop(&queue->oldest);
}

static void extract_block(weir_cache *cache, weir_block *block, weir_block **list)
{
    cache->idle_bytes -= block->size;
    block->uses = NULL;
    weir_block_push(list, block);
}

weir_block *weir_cache_extract(weir_cache *cache, uint64_t epoch, bool shared_too)
{
    weir_block *list = NULL;
    for (weir_block *block; shared_too && (block = pop_until(&cache->shared, epoch));) {
        cache->idle_bytes -= block->size;
        cache->shared_bytes -= block->size;
        weir_block_push(&list, block);
    }
    if (epoch < cache->oldest_epoch)
        return list;
    for (weir_block *block; (block = pop_until(&cache->freed, epoch));)
        extract_block(cache, block, &list);
    uint64_t oldest = earlier_of(UINT64_MAX, cache->freed.oldest);
    for (weir_block *block = weir_heap_next(&cache->heap, NULL), *next; block; block = next) {
        next = weir_heap_next(&cache->heap, block);
        if (block->tag <= epoch) {
            weir_heap_remove(&cache->heap, block);
            extract_block(cache, block, &list);
        } else {
            oldest = earlier_of(oldest, block);
        }
    }
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++) {
        for (weir_block **link = &cache->bins[size_class]; *link;) {
            if ((*link)->tag <= epoch) {
                extract_block(cache, weir_block_pop(link), &list);
            } else {
                oldest = earlier_of(oldest, *link);
                link = &(*link)->next;
            }
        }
    }
    cache->oldest_epoch = oldest;
    return list;
}

static void move_block(weir_cache *to, weir_cache *clean, weir_block *block)
{
    clean->idle_bytes -= block->size;
    weir_cache_put(to, block, 0);
}

void weir_cache_move_slots(weir_cache *to, weir_cache *clean, unsigned size_class, size_t most)
{
    for (; most > 0 && clean->bins[size_class]; most--)
        move_block(to, clean, weir_block_pop(&clean->bins[size_class]));
}

void weir_cache_absorb_neighbours(weir_cache *to, weir_cache *clean)
{
    weir_cache_settle(to);
    weir_cache_settle(clean);
    for (weir_block *block = weir_heap_next(&clean->heap, NULL), *next; block; block = next) {
        next = weir_heap_next(&clean->heap, block);
        if (weir_heap_touches(&to->heap, block)) {
            weir_heap_remove(&clean->heap, block);
            move_block(to, clean, block);
        }
    }
    weir_cache_settle(to);
}
