#include "lib/arena/collect.h"

#include "lib/arena/pending.h"
#include "lib/arena/tolerance.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"

/* A block can wait for one lane after another, and other threads could keep that going for ever. */
enum {
    MOST_PASSES = 64
};

typedef enum {
    NOTHING,
    WHOLE_SEGMENTS,
    EVERYTHING
} yield;

/* With the lane's lock. A block beyond the horizon is not merged, since its neighbours would be stranded with it. */
static yield yield_of(weir_cache *cache, bool forced)
{
    weir_cache_settle_until(cache, weir_lane_horizon(cache->lane));
    size_t holes = cache->idle_bytes - cache->heap.whole_bytes;
    if (holes > (forced ? 0 : cache->live_bytes / WEIR_KEPT_HOLES_SHARE))
        return EVERYTHING;
    return cache->heap.whole_bytes > 0 ? WHOLE_SEGMENTS : NOTHING;
}

/* When all that the stock can give is finished with. */
static weir_moment last_moment(weir_stock *stock, const weir_cache *own, bool forced)
{
    weir_cache *cache = &stock->cache;
    weir_lock_acquire(&cache->lane->lock);
    weir_moment moment = {cache->lane, stock->oldest_pending ? stock->pending_epoch : 0};
    if (cache != own && yield_of(cache, forced) != NOTHING)
        moment.epoch = weir_max(moment.epoch, cache->newest_epoch);
    weir_lock_release(&cache->lane->lock);
    return moment;
}

/* Gives the bytes that it moved. A stock that can give no more before its stream calls again is taken off offer. */
static size_t take_finished(weir_stock *stock, const weir_cache *own, bool forced, bool *has_more)
{
    weir_cache *cache = &stock->cache;
    weir_cache *clean = cache->arena->clean;
    size_t moved = 0;
    *has_more = false;
    if (cache->lane == clean->lane)
        return 0;
    weir_lock_acquire(&cache->lane->lock);
    uint64_t completed = weir_lane_completed(cache->lane);
    bool is_stalled = !forced && completed < stock->searched_epoch && completed < cache->newest_epoch;
    yield given = yield_of(cache, forced);
    if (cache != own && given != NOTHING && !is_stalled) {
        weir_lock_acquire(&clean->lane->lock);
        moved = weir_cache_move(clean, cache, completed, given == EVERYTHING);
        weir_lock_release(&clean->lane->lock);
        stock->searched_epoch = completed + 1;
    }
    if (cache != own && given != NOTHING)
        weir_stock_note_wanted(stock);
    *has_more = stock->oldest_pending ||
                (yield_of(cache, false) != NOTHING && (cache == own || completed < weir_lane_horizon(cache->lane)));
    weir_stock_set_offered(stock, *has_more);
    weir_lock_release(&cache->lane->lock);
    return moved;
}

void weir_arena_merge(weir_cache *own, bool thorough)
{
    weir_cache *clean = own->arena->clean;
    weir_cache_lock_with_clean(own);
    weir_cache_merge(clean, clean, thorough);
    weir_stock_set_offered(weir_stock_of(clean), false);
    if (own != clean) {
        weir_cache_merge(own, clean, thorough);
        weir_stock_set_offered(weir_stock_of(own), true);
    }
    weir_cache_unlock_with_clean(own);
}

/* Blocks that go home can put another stock on offer, so the first of those starts a second round. */
weir_status weir_arena_gather(weir_arena *arena, weir_cache *own)
{
    size_t count;
    size_t left = SIZE_MAX;
    unsigned vain = 0;
    bool has_restarted = false;
    for (weir_stock *stock;
         left > 0 && vain < WEIR_MOST_VAIN_POLLS && (stock = weir_arena_next_offer(arena, &count));) {
        WEIR_TRY(weir_moment_poll(last_moment(stock, own, false)));
        bool sent = weir_stock_send_on(stock);
        bool has_more;
        vain += take_finished(stock, own, false, &has_more) == 0 && has_more && !sent;
        left = sent && !has_restarted ? SIZE_MAX : weir_min(left, count) - 1;
        has_restarted |= sent;
    }
    return WEIR_OK;
}

weir_status weir_arena_collect(weir_arena *arena, weir_cache *own)
{
    WEIR_TRY(weir_arena_gather(arena, own));
    weir_arena_merge(own, false);
    return WEIR_OK;
}

/* A block that is sent on during a pass, by this thread or another, may land in a stock that the pass has left. */
static weir_status collect_all(weir_arena *arena, weir_cache *own, weir_status (*advance)(weir_moment))
{
    for (unsigned pass = 0; pass < MOST_PASSES; pass++) {
        uint64_t departures = weir_arena_departures(arena);
        WEIR_EACH_STOCK(stock, arena)
        {
            WEIR_TRY(advance(last_moment(stock, own, true)));
            weir_stock_send_on(stock);
            take_finished(stock, own, true, &(bool){false});
        }
        if (weir_arena_departures(arena) == departures)
            break;
    }
    weir_arena_merge(own, true);
    return WEIR_OK;
}

/* An event for the whole device stands in for a fence that was never recorded. Even an idle device takes a moment. */
static weir_status poll_thoroughly(weir_moment moment)
{
    WEIR_TRY(weir_moment_poll(moment));
    if (!weir_moment_is_beyond_horizon(moment) || !weir_device_events_are_safe())
        return WEIR_OK;
    moment = weir_lane_end_epoch(moment.lane);
    weir_moment device = {weir_device_lane(moment.lane->device), 0};
    WEIR_TRY(weir_lane_mark(device.lane, false, &device.epoch));
    WEIR_TRY(weir_moment_await_until(device, weir_deadline_in(2), 0));
    if (weir_moment_passed(device))
        weir_lane_complete(moment.lane, moment.epoch);
    return WEIR_OK;
}

weir_status weir_arena_collect_all(weir_arena *arena, weir_cache *own)
{
    return collect_all(arena, own, poll_thoroughly);
}

weir_status weir_arena_await_any(weir_arena *arena, uint64_t deadline, bool *came)
{
    *came = false;
    for (unsigned round = 0;; weir_back_off(&round)) {
        weir_moment next = WEIR_NO_MOMENT;
        unsigned busy = 0;
        WEIR_EACH_STOCK(stock, arena)
        {
            weir_moment last = last_moment(stock, arena->clean, true);
            WEIR_TRY(weir_moment_poll(last));
            uint64_t completed = weir_lane_completed(last.lane);
            *came |= weir_stock_send_on(stock);
            *came |= take_finished(stock, arena->clean, true, &(bool){false}) > 0;
            if (completed < last.epoch && weir_lane_has_pending_fence(last.lane) && busy++ == 0)
                next = (weir_moment){last.lane, completed + 1};
        }
        if (*came || busy == 0)
            return WEIR_OK;
        *came = busy == 1 || weir_deadline_in(0) > deadline;
        if (*came)
            return weir_moment_await(next);
    }
}

weir_status weir_arena_drain(weir_arena *arena)
{
    return collect_all(arena, arena->clean, weir_moment_await);
}

bool weir_arena_is_drained(weir_arena *arena)
{
    bool drained = true;
    weir_lock_acquire(&arena->lock);
    WEIR_EACH_STOCK(stock, arena)
    {
        weir_lock_acquire(&stock->cache.lane->lock);
        drained &= !stock->oldest_pending && (stock->cache.idle_bytes == 0 || &stock->cache == arena->clean);
        weir_lock_release(&stock->cache.lane->lock);
    }
    weir_lock_release(&arena->lock);
    return drained;
}

weir_status weir_arena_collect_own(weir_cache *own, uint64_t deadline)
{
    weir_cache *clean = own->arena->clean;
    weir_moment moment = {own->lane, 0};
    if (own == clean)
        return WEIR_OK;
    weir_lock_acquire(&own->lane->lock);
    weir_cache_settle(own);
    size_t stake = own->heap.whole_bytes;
    for (const weir_block *whole = NULL; (whole = weir_heap_next_whole(&own->heap, whole));)
        moment.epoch = weir_max(moment.epoch, whole->tag);
    weir_lock_release(&own->lane->lock);
    if (stake == 0)
        return WEIR_OK;
    WEIR_TRY(weir_moment_await_until(moment, deadline, stake));
    weir_cache_lock_with_clean(own);
    weir_cache_move(clean, own, weir_lane_completed(own->lane), false);
    weir_cache_unlock_with_clean(own);
    return WEIR_OK;
}

weir_status weir_arena_await_block(weir_cache *own, uint64_t deadline, bool *came)
{
    weir_stock *stock = atomic_load(&weir_stock_of(own)->awaited);
    *came = false;
    if (!stock)
        return WEIR_OK;
    weir_lock_acquire(&stock->cache.lane->lock);
    weir_moment oldest = {stock->cache.lane, stock->oldest_pending ? stock->oldest_pending->tag : 0};
    bool any = stock->oldest_pending != NULL;
    weir_lock_release(&stock->cache.lane->lock);
    WEIR_TRY(weir_moment_await_until(oldest, deadline, atomic_load(&weir_stock_of(own)->away_bytes)));
    weir_stock_send_on(stock);
    *came = any && weir_moment_passed(oldest);
    return WEIR_OK;
}
