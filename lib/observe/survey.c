#include "lib/observe/survey.h"

#include "lib/arena/reservation.h"

static void credit_pages(const weir_arena *arena, const weir_block *block, bool reusable)
{
    uintptr_t end = weir_block_address(block) + block->size;
    for (uintptr_t low = weir_block_address(block), high; low < end; low = high) {
        weir_page_entry *entry = weir_arena_page_at(arena, low);
        high = weir_min(weir_round_up(low + 1, WEIR_DEVICE_PAGE), end);
        entry->surveyed_idle += (uint32_t)(high - low);
        entry->surveyed_reusable += reusable ? (uint32_t)(high - low) : 0;
    }
}

static void count_idle(const weir_cache *cache, const weir_block *block, bool reusable, weir_survey *survey)
{
    weir_segment_facts facts;
    weir_segment *segment = weir_segment_find(weir_block_address(block), &facts);
    /* Only a free that raced with weir_device_forget leaves a block with no segment. */
    if (!segment || facts.owner != cache->arena)
        return;
    if (weir_arena_maps_pages(cache->arena))
        credit_pages(cache->arena, block, reusable);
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

static void count_stock(const weir_stock *stock, weir_survey *survey)
{
    const weir_cache *cache = &stock->cache;
    weir_lock_acquire(&cache->lane->lock);
    count_list(cache, stock->oldest_pending, false, survey);
    count_list(cache, cache->freed, true, survey);
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++)
        count_list(cache, cache->bins[size_class], true, survey);
    for (const weir_block *block = NULL; (block = weir_heap_next(&cache->heap, block));)
        count_idle(cache, block, true, survey);
    weir_lock_release(&cache->lane->lock);
}

static void add_unit(weir_survey *survey, size_t bytes, size_t idle, size_t reusable)
{
    *(idle >= bytes ? &survey->cached_bytes : &survey->fragmented_bytes) += reusable;
    survey->releasable_bytes += idle >= bytes ? bytes : 0;
}

/* A page goes back to the driver as a segment does. Its counts are left at zero for the next survey. */
static void add_pages(const weir_arena *arena, const weir_segment *segment, weir_survey *survey)
{
    weir_page_entry *entry = weir_arena_page_at(arena, atomic_load(&segment->base));
    for (size_t count = atomic_load(&segment->bytes) / WEIR_DEVICE_PAGE; count > 0; count--, entry++) {
        add_unit(survey, WEIR_DEVICE_PAGE, entry->surveyed_idle, entry->surveyed_reusable);
        entry->surveyed_idle = entry->surveyed_reusable = 0;
    }
}

/* A segment's chain of blocks has many owners, so each cache's blocks are credited to their segments instead. */
weir_survey weir_arena_survey(weir_arena *arena, bool live_too)
{
    weir_survey survey = {0};
    weir_segment *segment;
    weir_lock_acquire(&arena->lock);
    weir_lock_acquire(&arena->supply.lock);
    LIST_FOREACH(segment, &arena->supply.segments, link)
    segment->surveyed_idle = segment->surveyed_reusable = 0;
    WEIR_EACH_STOCK(stock, arena)
    count_stock(stock, &survey);
    LIST_FOREACH(segment, &arena->supply.segments, link)
    {
        size_t bytes = atomic_load(&segment->bytes);
        size_t in_use = weir_excess(bytes, segment->surveyed_idle);
        if (weir_arena_maps_pages(arena))
            add_pages(arena, segment, &survey);
        else
            add_unit(&survey, bytes, segment->surveyed_idle, segment->surveyed_reusable);
        if (segment->surveyed_reusable == bytes)
            survey.largest_free_bytes = weir_max(survey.largest_free_bytes, bytes);
        if (live_too)
            survey.rounding_bytes += weir_live_rounding(atomic_load(&segment->base), bytes, in_use);
    }
    weir_lock_release(&arena->supply.lock);
    weir_lock_release(&arena->lock);
    return survey;
}
