#include "lib/arena/survey.h"

static void count_idle(const weir_cache *cache, const weir_block *block, bool reusable, weir_survey *survey)
{
    weir_segment_facts facts;
    weir_segment *segment = weir_segment_find(weir_block_address(block), &facts);
    /* Only a free that raced with weir_device_forget leaves a block with no segment. */
    if (!segment || facts.owner != cache->arena)
        return;
    segment->surveyed_idle += block->size;
    if (reusable) {
        segment->surveyed_reusable += block->size;
        survey->largest_free_bytes = weir_max(survey->largest_free_bytes, block->size);
    }
}

static void count_list(const weir_cache *cache, const weir_block *block, bool reusable, weir_survey *survey)
{
    for (; block; block = block->next)
        count_idle(cache, block, reusable, survey);
}

static void count_cache(const weir_cache *cache, weir_survey *survey)
{
    weir_lock_acquire(&cache->lane->lock);
    count_list(cache, cache->shared.oldest, false, survey);
    count_list(cache, cache->freed.oldest, cache->reusable, survey);
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++)
        count_list(cache, cache->bins[size_class], cache->reusable, survey);
    for (const weir_block *block = NULL; (block = weir_heap_next(&cache->heap, block));)
        count_idle(cache, block, cache->reusable, survey);
    weir_lock_release(&cache->lane->lock);
}

/* A segment's chain of blocks has many owners, so each cache's blocks are credited to their segments instead. */
weir_survey weir_arena_survey(weir_arena *arena, bool live_too)
{
    weir_survey survey = {0};
    weir_lock_acquire(&arena->lock);
    for (weir_segment *segment = arena->segments; segment; segment = segment->next)
        segment->surveyed_idle = segment->surveyed_reusable = 0;
    WEIR_EACH_CACHE (cache, arena)
        count_cache(cache, &survey);
    for (const weir_segment *segment = arena->segments; segment; segment = segment->next) {
        size_t bytes = atomic_load(&segment->bytes);
        size_t in_use = weir_excess(bytes, segment->surveyed_idle);
        *(in_use > 0 ? &survey.fragmented_bytes : &survey.cached_bytes) += segment->surveyed_reusable;
        if (segment->surveyed_reusable == bytes)
            survey.largest_free_bytes = weir_max(survey.largest_free_bytes, bytes);
        if (live_too)
            survey.rounding_bytes += weir_live_rounding(atomic_load(&segment->base), bytes, in_use);
    }
    weir_lock_release(&arena->lock);
    return survey;
}
