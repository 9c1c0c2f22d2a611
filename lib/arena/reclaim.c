#include "lib/arena/reclaim.h"

#include "lib/base/status.h"
#include "lib/stream/transfer.h"

static void list_moments(weir_arena *arena, const weir_cache *own, weir_moment_set *set)
{
    set->count = 0;
    set->overflowed = false;
    WEIR_EACH_CACHE (cache, arena) {
        if (cache == arena->clean)
            continue;
        weir_lock_acquire(&cache->lane->lock);
        weir_cache_list_moments(cache, cache == own, set);
        weir_lock_release(&cache->lane->lock);
    }
}

/* Both locks are held throughout, so no thread can miss the blocks in between. */
static void make_clean(weir_cache *cache, weir_cache *clean)
{
    weir_block *list = weir_cache_extract(cache, weir_lane_completed(cache->lane), false);
    bool other_lock = list && cache->lane != clean->lane;
    if (other_lock)
        weir_lock_acquire(&clean->lane->lock);
    for (weir_block *block; (block = weir_block_pop(&list));)
        weir_cache_put(clean, block, 0);
    if (other_lock)
        weir_lock_release(&clean->lane->lock);
}

static void gather_finished(weir_arena *arena, const weir_cache *own)
{
    WEIR_EACH_CACHE (cache, arena) {
        if (cache == arena->clean)
            continue;
        weir_lock_acquire(&cache->lane->lock);
        weir_cache_review_uses(cache, (weir_moment){0}, 0);
        if (cache != own && cache->idle_bytes > 0)
            make_clean(cache, arena->clean);
        weir_lock_release(&cache->lane->lock);
    }
}

static weir_status advance_and_gather(weir_arena *arena, const weir_cache *own, weir_fence_policy policy,
                                      weir_status (*advance)(weir_moment, weir_fence_policy))
{
    weir_moment_set set;
    size_t passed;
    do {
        list_moments(arena, own, &set);
        passed = 0;
        for (size_t index = 0; index < set.count; index++) {
            WEIR_TRY(advance(set.moments[index], policy));
            passed += weir_moment_passed(set.moments[index]);
        }
        gather_finished(arena, own);
    } while (set.overflowed && passed > 0);
    return WEIR_OK;
}

weir_status weir_arena_collect(weir_arena *arena, weir_cache *own)
{
    return advance_and_gather(arena, own, weir_arena_fences(arena), weir_moment_poll);
}

weir_status weir_arena_poll_own(weir_arena *arena, weir_cache *own)
{
    weir_lock_acquire(&own->lane->lock);
    weir_moment newest = {own->lane, own->newest_epoch};
    weir_lock_release(&own->lane->lock);
    return weir_moment_poll(newest, weir_arena_fences(arena));
}

weir_status weir_arena_drain(weir_arena *arena)
{
    WEIR_TRY(advance_and_gather(arena, arena->clean, WEIR_ANY_FENCES, weir_moment_await));
    weir_arena_consolidate(arena, arena->clean, true);
    return WEIR_OK;
}

void weir_arena_consolidate(weir_arena *arena, weir_cache *own, bool thorough)
{
    weir_cache *clean = arena->clean;
    weir_lock_acquire(&arena->lock);
    if (own != clean)
        weir_lock_acquire(&own->lane->lock);
    weir_lock_acquire(&clean->lane->lock);
    weir_cache_sweep(clean, thorough);
    if (own != clean) {
        /* A slab's slots may lie partly in each. */
        for (unsigned size_class = 0; thorough && size_class < WEIR_SIZE_CLASSES; size_class++)
            weir_cache_move_slots(own, clean, size_class, own->bins[size_class] ? SIZE_MAX : 0);
        weir_cache_sweep(own, thorough);
        weir_cache_absorb_neighbours(own, clean);
        weir_lock_release(&own->lane->lock);
    }
    weir_lock_release(&clean->lane->lock);
    weir_lock_release(&arena->lock);
}

/* What stands between a request and some of the blocks in one cache. */
typedef struct {
    weir_cache *cache;
    size_t bytes;
    weir_moment moment;
} obstacle;

static obstacle obstacle_in(weir_cache *cache, const weir_cache *own)
{
    weir_lock_acquire(&cache->lane->lock);
    obstacle found = {cache, cache->idle_bytes, {cache->lane, weir_cache_oldest_epoch(cache)}};
    const weir_block *shared = cache->shared.oldest;
    /* A stream takes shared blocks over with their uses, and waits for those in a later round. */
    bool host_waits = own->lane->type == WEIR_LANE_CLEAN;
    if (cache == own || (host_waits && shared && shared->tag <= weir_lane_completed(cache->lane))) {
        found.bytes = cache == own ? cache->shared_bytes : cache->idle_bytes;
        found.moment = shared ? shared->uses->moment : found.moment;
    }
    weir_lock_release(&cache->lane->lock);
    return found;
}

size_t weir_arena_bytes_out_of_reach(weir_arena *arena, const weir_cache *own)
{
    size_t bytes = 0;
    WEIR_EACH_CACHE (cache, arena)
        bytes += cache == arena->clean ? 0 : obstacle_in(cache, own).bytes;
    return bytes;
}

static obstacle largest_obstacle(weir_arena *arena, const weir_cache *own, weir_fence_policy policy)
{
    obstacle largest = {0};
    WEIR_EACH_CACHE (cache, arena) {
        obstacle found = cache == arena->clean ? (obstacle){0} : obstacle_in(cache, own);
        if (found.bytes > largest.bytes && weir_moment_request_fence(found.moment, policy))
            largest = found;
    }
    return largest;
}

static void take_over(weir_arena *arena, weir_cache *from, uint64_t reached, weir_cache *own, uint64_t epoch)
{
    weir_lock_acquire(&arena->lock);
    weir_lock_acquire(&from->lane->lock);
    weir_block *list = weir_cache_extract(from, reached, true);
    weir_lock_release(&from->lane->lock);

    weir_lock_acquire(&own->lane->lock);
    for (weir_block *block; (block = weir_block_pop(&list));)
        weir_cache_put_with_uses(own, block, epoch);
    weir_lock_release(&own->lane->lock);
    weir_lock_release(&arena->lock);
}

/* Once the stream has waited, its own epoch stands for what it waited for. That is how a dependency travels on. */
static weir_status wait_on_device(weir_arena *arena, weir_cache *own, obstacle chosen, weir_fence_policy policy,
                                  bool *waited)
{
    weir_moment reached = {chosen.moment.lane, 0};
    uint64_t epoch = 0;
    WEIR_TRY(weir_moment_order_before(chosen.moment, policy, own->lane, &reached.epoch));
    if (reached.epoch < chosen.moment.epoch)
        return WEIR_OK;
    if (!weir_moment_passed(reached))
        WEIR_TRY(weir_lane_mark(own->lane, WEIR_ANY_FENCES, &epoch));
    if (chosen.cache != own)
        take_over(arena, chosen.cache, reached.epoch, own, epoch);
    weir_lock_acquire(&own->lane->lock);
    weir_cache_review_uses(own, reached, epoch);
    weir_lock_release(&own->lane->lock);
    *waited = true;
    return WEIR_OK;
}

/* weir_free cannot record a fence of its own, so nothing else would hold back a stream that allocates what it frees. */
static weir_status outlast_streamless(weir_arena *arena, weir_cache *own, size_t budget, bool *waited)
{
    obstacle streamless = obstacle_in(arena->streamless, own);
    if (streamless.bytes <= budget)
        return WEIR_OK;
    WEIR_TRY(weir_moment_poll_patiently(streamless.moment));
    *waited = weir_moment_passed(streamless.moment);
    gather_finished(arena, own);
    return WEIR_OK;
}

weir_status weir_arena_wait_for_more(weir_arena *arena, weir_cache *own, weir_fence_policy policy, size_t budget,
                                     bool *waited)
{
    *waited = false;
    if (weir_arena_bytes_out_of_reach(arena, own) <= budget)
        return WEIR_OK;
    obstacle chosen = largest_obstacle(arena, own, policy);
    if (!chosen.cache)
        return outlast_streamless(arena, own, budget, waited);
    if (own != arena->clean)
        return wait_on_device(arena, own, chosen, policy, waited);
    WEIR_TRY(weir_moment_await(chosen.moment, policy));
    *waited = weir_moment_passed(chosen.moment);
    gather_finished(arena, own);
    return WEIR_OK;
}
