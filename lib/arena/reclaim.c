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

/* Under the cache's lock. */
static bool is_spared(weir_taker taker, const weir_cache *cache)
{
    return taker.spares && cache->spared && cache != taker.own;
}

static void gather_finished(weir_taker taker)
{
    weir_arena *arena = taker.arena;
    WEIR_EACH_CACHE (cache, arena) {
        if (cache == arena->clean)
            continue;
        weir_lock_acquire(&cache->lane->lock);
        weir_cache_review_uses(cache, (weir_moment){0}, 0);
        if (cache != taker.own && cache->idle_bytes > 0 && !is_spared(taker, cache))
            make_clean(cache, arena->clean);
        weir_lock_release(&cache->lane->lock);
    }
}

static weir_status advance_and_gather(weir_taker taker, weir_fence_policy policy,
                                      weir_status (*advance)(weir_moment, weir_fence_policy))
{
    weir_moment_set set;
    size_t passed;
    do {
        list_moments(taker.arena, taker.own, &set);
        passed = 0;
        for (size_t index = 0; index < set.count; index++) {
            WEIR_TRY(advance(set.moments[index], policy));
            passed += weir_moment_passed(set.moments[index]);
        }
        gather_finished(taker);
    } while (set.overflowed && passed > 0);
    return WEIR_OK;
}

weir_status weir_taker_collect(weir_taker taker)
{
    return advance_and_gather(taker, weir_arena_fences(taker.arena), weir_moment_poll);
}

weir_status weir_arena_collect(weir_arena *arena, weir_cache *own)
{
    return weir_taker_collect((weir_taker){arena, own, false});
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
    WEIR_TRY(advance_and_gather((weir_taker){arena, arena->clean, false}, WEIR_ANY_FENCES, weir_moment_await));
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

static obstacle obstacle_in(weir_cache *cache, weir_taker taker)
{
    const weir_cache *own = taker.own;
    weir_lock_acquire(&cache->lane->lock);
    obstacle found = {cache, cache->idle_bytes, {cache->lane, weir_cache_oldest_epoch(cache)}};
    const weir_block *shared = cache->shared.oldest;
    /* A stream takes shared blocks over with their uses, and waits for those in a later round. */
    bool host_waits = own->lane->type == WEIR_LANE_CLEAN;
    if (cache == own || (host_waits && shared && shared->tag <= weir_lane_completed(cache->lane))) {
        found.bytes = cache == own ? cache->shared_bytes : cache->idle_bytes;
        found.moment = shared ? shared->uses->moment : found.moment;
    }
    found.bytes = is_spared(taker, cache) ? 0 : found.bytes;
    weir_lock_release(&cache->lane->lock);
    return found;
}

static size_t bytes_out_of_reach(weir_taker taker)
{
    size_t bytes = 0;
    WEIR_EACH_CACHE (cache, taker.arena)
        bytes += cache == taker.arena->clean ? 0 : obstacle_in(cache, taker).bytes;
    return bytes;
}

size_t weir_arena_bytes_out_of_reach(weir_arena *arena, weir_cache *own)
{
    return bytes_out_of_reach((weir_taker){arena, own, false});
}

static obstacle largest_obstacle(weir_taker taker, weir_fence_policy policy)
{
    obstacle largest = {0};
    WEIR_EACH_CACHE (cache, taker.arena) {
        obstacle found = cache == taker.arena->clean ? (obstacle){0} : obstacle_in(cache, taker);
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
static weir_status outlast_streamless(weir_taker taker, size_t budget, bool *waited)
{
    obstacle streamless = obstacle_in(taker.arena->streamless, taker);
    if (streamless.bytes <= budget)
        return WEIR_OK;
    WEIR_TRY(weir_moment_poll_patiently(streamless.moment));
    *waited = weir_moment_passed(streamless.moment);
    gather_finished(taker);
    return WEIR_OK;
}

weir_status weir_taker_wait_for_more(weir_taker taker, weir_fence_policy policy, size_t budget, bool *waited)
{
    *waited = false;
    if (bytes_out_of_reach(taker) <= budget)
        return WEIR_OK;
    obstacle chosen = largest_obstacle(taker, policy);
    if (!chosen.cache)
        return outlast_streamless(taker, budget, waited);
    if (taker.own != taker.arena->clean)
        return wait_on_device(taker.arena, taker.own, chosen, policy, waited);
    WEIR_TRY(weir_moment_await(chosen.moment, policy));
    *waited = weir_moment_passed(chosen.moment);
    gather_finished(taker);
    return WEIR_OK;
}
