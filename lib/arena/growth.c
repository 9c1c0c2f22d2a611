#include "lib/arena/growth.h"

#include "lib/arena/collect.h"
#include "lib/arena/mapping.h"
#include "lib/arena/pending.h"
#include "lib/arena/release.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"

/* What an arena knows as it is about to grow. */
typedef struct {
    size_t held;
    size_t room;
    size_t whole; /* Idle segments that the request could have. */
    size_t live;  /* With the request. */
    size_t peak;
    size_t capacity;
    size_t unshared; /* What is left of the budget. */
    bool is_roomy;   /* The budget could hold the whole peak. */
    bool is_rising;
    bool repeats;
} outlook;

static size_t whole_bytes_in(weir_cache *cache)
{
    weir_lock_acquire(&cache->lane->lock);
    size_t bytes = cache->heap.whole_bytes;
    weir_lock_release(&cache->lane->lock);
    return bytes;
}

/* With the arena's lock. */
static void note_demand(weir_demand *demand, size_t live)
{
    demand->growths_since_peak++;
    demand->low_growths = live < demand->peak / 2 ? demand->low_growths + 1 : 0;
    if (live <= demand->peak && demand->low_growths <= WEIR_GROWTHS_TO_FORGET)
        return;
    demand->peak = live;
    demand->released_since_peak = demand->low_growths = demand->growths_since_peak = 0;
    demand->repeats = false;
}

/* Idle segments that suit no request are what the first budget costs. They may pile up to here. */
static size_t top_of_pile(size_t peak)
{
    return peak + peak / WEIR_PILED_UP_SHARE;
}

/* With the arena's lock. */
static void note_repetition(weir_demand *demand, const outlook *now, size_t bytes)
{
    size_t peak = demand->peak;
    bool piles_up = now->room > peak / 2 && now->whole > peak / WEIR_PILED_UP_SHARE &&
                    now->held + bytes > top_of_pile(peak) && demand->growths_since_peak >= WEIR_GROWTHS_TO_PILE_UP;
    demand->repeats |= piles_up || demand->released_since_peak > WEIR_PEAKS_TO_REPEAT * peak;
}

/* With the arena's lock. A segment above the peak is from another phase, and need not be kept whole. */
static size_t set_budget(weir_budget *budget, const weir_demand *demand, size_t capacity)
{
    size_t least = capacity / WEIR_LEAST_BUDGET_SHARE;
    size_t limit = weir_max(least, weir_excess(capacity, WEIR_PEAKS_KEPT_CLEAR * demand->peak));
    if (demand->repeats)
        limit = weir_max(limit, weir_excess(capacity, demand->peak) / 100 * WEIR_REPEATING_BUDGET_PERCENT);
    atomic_store(&budget->limit, limit);
    atomic_store(&budget->least_guarded, least);
    atomic_store(&budget->most_guarded, demand->repeats ? 0 : weir_round_up(demand->peak, WEIR_SMALL_SEGMENT));
    return limit;
}

/* Idle memory may not crowd out the other ranks on the device, but a rank that needs more than its share can have it.
 */
static weir_status look_out(const weir_request *request, outlook *now)
{
    weir_arena *arena = request->arena;
    size_t share;
    WEIR_TRY(weir_supply_room(&arena->supply, &now->room));
    WEIR_TRY(weir_supply_fair_share(&arena->supply, &share));
    now->held = weir_supply_held(&arena->supply);
    now->whole = whole_bytes_in(arena->clean) + (request->own != arena->clean ? whole_bytes_in(request->own) : 0);
    now->live = atomic_load(&arena->offers.live_bytes) + request->bytes;
    weir_lock_acquire(&arena->lock);
    now->is_rising = now->live - now->live / WEIR_SLACK_SHARE > arena->demand.peak;
    if (request->bytes <= now->held + now->room)
        note_demand(&arena->demand, now->live);
    note_repetition(&arena->demand, now, request->bytes);
    now->repeats = arena->demand.repeats;
    now->peak = arena->demand.peak;
    now->capacity = weir_min(now->held + now->room, weir_max(share, now->peak + now->peak / 2));
    size_t budget = set_budget(&arena->budget, &arena->demand, now->capacity);
    now->is_roomy = now->capacity / (now->repeats ? 2 : WEIR_PEAKS_KEPT_CLEAR + 1) > now->peak;
    weir_lock_release(&arena->lock);
    now->unshared = weir_excess(budget, atomic_load(&arena->budget.shared_bytes));
    atomic_store(&arena->demand.is_crowded, now->held + request->bytes > now->capacity / 2);
    return WEIR_OK;
}

static weir_status add_segment(weir_arena *arena, weir_request *request, size_t bytes)
{
    weir_cache *cache = request ? request->own : arena->clean;
    weir_segment *segment;
    WEIR_TRY(weir_supply_take(&arena->supply, bytes, &segment));
    if (!segment)
        return WEIR_OK;
    weir_hooks.segment_added(arena, (void *)atomic_load(&segment->base), bytes);
    weir_lock_acquire(&cache->lane->lock);
    weir_ledger_end_growth(&arena->supply.ledger, bytes, true);
    weir_arena_note_held_bytes(arena);
    weir_block *block = weir_cache_take_from_new(cache, segment->first, request ? &request->shape : NULL);
    if (request) {
        weir_request_accept(request, cache, block);
        weir_stock_set_offered(weir_stock_of(cache), true);
    }
    weir_lock_release(&cache->lane->lock);
    return WEIR_OK;
}

static weir_status try_exactly(weir_request *request, size_t bytes)
{
    return weir_arena_maps_pages(request->arena) ? weir_arena_map_window(request, bytes, 0)
                                                 : add_segment(request->arena, request, bytes);
}

weir_status weir_arena_grow_exactly(weir_request *request)
{
    size_t padded = weir_fit_padded_size(request->shape.fit);
    WEIR_TRY(try_exactly(request, padded));
    /* Most segments turn out to be well aligned. */
    if (!request->ptr && request->shape.fit.size < padded)
        WEIR_TRY(try_exactly(request, request->shape.fit.size));
    return WEIR_OK;
}

/* With room to share, the new segment replaces outgrown ones. Without, idle segments are the cache, and go only to keep
 * the arena within its ceiling. Until the program repeats itself, that cache has not earned much. What cannot go yet is
 * added to the request's outgrown bytes. */
static weir_status make_room(weir_request *request, const outlook *now, size_t bytes)
{
    weir_arena *arena = request->arena;
    weir_cache *own = request->own;
    bool can_share = bytes <= now->unshared && now->is_roomy;
    bool trades = can_share && bytes > WEIR_SMALL_SEGMENT;
    size_t most = can_share || now->repeats ? 2 * now->peak : top_of_pile(now->peak);
    size_t ceiling = weir_min(now->capacity, most + WEIR_LEAST_PENDING);
    size_t excess = weir_excess(now->held + bytes, ceiling);
    size_t released = 0;
    if ((!trades && excess == 0) || !arena->config.release)
        return WEIR_OK;

    /* A refusal would cost more than this wait. */
    uint64_t patience = bytes > now->room ? WEIR_LONGEST_POLL_MILLISECONDS : WEIR_PATIENCE_MILLISECONDS;
    bool waits = !arena->nonblocking && !atomic_load(&arena->supply.release_waits) &&
                 (excess > 0 || whole_bytes_in(own) > weir_arena_pending_limit(arena));
    WEIR_TRY(weir_arena_collect_own(own, waits ? weir_deadline_in(patience) : 0));
    WEIR_TRY(weir_arena_release(arena, (weir_release){.bytes = trades ? bytes : 0, .below = bytes}, &released));
    WEIR_TRY(weir_arena_release(arena, (weir_release){.bytes = weir_excess(excess, released)}, &released));

    bool deferred = atomic_load(&arena->supply.release_waits);
    request->outgrown_bytes += deferred ? whole_bytes_in(arena->clean) : 0;
    request->outgrown_bytes += own != arena->clean ? whole_bytes_in(own) : 0;
    weir_lock_acquire(&arena->lock);
    weir_demand *demand = &arena->demand;
    demand->released_since_peak += released;
    demand->low_growths = released > 0 ? 0 : demand->low_growths;
    if (deferred && request->outgrown_bytes > 0) {
        demand->outgrown_bytes += weir_min(request->outgrown_bytes, weir_max(excess, bytes));
        demand->outgrown_below = weir_max(demand->outgrown_below, bytes);
    }
    weir_lock_release(&arena->lock);
    return WEIR_OK;
}

void weir_arena_release_outgrown(weir_arena *arena)
{
    size_t released = 0;
    if (!atomic_load_explicit(&arena->supply.release_waits, memory_order_relaxed))
        return;
    weir_lock_acquire(&arena->lock);
    weir_release wanted = {
        .bytes = arena->demand.outgrown_bytes, .below = arena->demand.outgrown_below, .may_wait = true};
    arena->demand.outgrown_bytes = arena->demand.outgrown_below = 0;
    weir_lock_release(&arena->lock);
    weir_arena_release(arena, wanted, &released);
}

/* Where outgrown segments must stay, powers of two keep their sum within four times the largest. Many blocks of a
 * few pages each are packed together, since the rounding of each would waste much. */
static size_t generous_size(const weir_request *request, const outlook *now, size_t bytes)
{
    size_t wanted = weir_min((size_t)2 << weir_log2(bytes - 1), request->outgrown_bytes);
    if (bytes - request->shape.fit.size > bytes / WEIR_EXACT_SHARE)
        wanted = weir_max(wanted, weir_min(now->live / WEIR_SLACK_SHARE, WEIR_LEAST_PENDING));
    wanted = weir_round_up(wanted, request->arena->config.segment_step);
    return !weir_fit_is_small(request->shape.fit) && wanted <= now->unshared ? wanted : 0;
}

/* Small blocks that need another segment with no new peak have only fallen into another pattern, and soon will again.
 */
static weir_status add_small_spares(weir_arena *arena, const outlook *now)
{
    size_t count = now->is_roomy && !now->is_rising ? weir_min(now->live / WEIR_SLACK_SHARE / WEIR_MAX_SMALL, 2) : 0;
    for (; count > 0; count--)
        WEIR_TRY(add_segment(arena, NULL, WEIR_SMALL_SEGMENT));
    return WEIR_OK;
}

/* Moving a page costs about as much as creating one, and may have to be done again, so a little slack pays. Moves that
 * go on with no new peak will go on for good, so where there is room they earn more. */
static weir_status map_pages(weir_request *request, const outlook *now, size_t bytes)
{
    weir_arena *arena = request->arena;
    size_t moved = weir_ledger_read(&arena->supply.ledger).moved;
    weir_lock_acquire(&arena->lock);
    size_t earned = now->is_roomy ? weir_excess(arena->demand.released_since_peak, now->peak / 4) : 0;
    weir_lock_release(&arena->lock);
    size_t allowance = now->peak + now->peak / 24 + weir_min(earned, now->peak);
    WEIR_TRY(weir_arena_map_window(request, bytes, weir_max(allowance, WEIR_LEAST_PENDING)));
    moved = weir_excess(weir_ledger_read(&arena->supply.ledger).moved, moved);
    weir_lock_acquire(&arena->lock);
    arena->demand.released_since_peak += moved;
    weir_lock_release(&arena->lock);
    return WEIR_OK;
}

weir_status weir_arena_grow(weir_request *request)
{
    weir_arena *arena = request->arena;
    size_t step = arena->config.segment_step;
    size_t padded = weir_fit_padded_size(request->shape.fit);
    size_t bytes = weir_round_up(padded, step);
    size_t room;
    outlook now;
    WEIR_TRY(look_out(request, &now));
    if (weir_arena_maps_pages(arena))
        return map_pages(request, &now, step > WEIR_DEVICE_PAGE ? bytes : padded);
    if (weir_request_serve(request, false)) /* The budget may have widened. */
        return WEIR_OK;
    WEIR_TRY(make_room(request, &now, bytes));
    size_t generous = generous_size(request, &now, bytes);
    if (generous > bytes && generous <= now.room)
        WEIR_TRY(add_segment(arena, request, generous));
    if (bytes == WEIR_SMALL_SEGMENT && !request->ptr)
        WEIR_TRY(add_small_spares(arena, &now));
    weir_ledger_tightest(&arena->supply.ledger, &room);
    bytes = weir_min(bytes, room & ~(WEIR_ALIGNMENT - 1));
    return !request->ptr && bytes >= padded ? add_segment(arena, request, bytes) : WEIR_OK;
}

weir_status weir_arena_take_initial(weir_arena *arena)
{
    atomic_bool *taken = &arena->demand.took_initial;
    if (arena->config.initial == 0 || atomic_load(taken) || atomic_exchange(taken, true))
        return WEIR_OK;
    size_t bytes = weir_max(arena->config.initial & ~(WEIR_ALIGNMENT - 1), WEIR_GRANULE);
    weir_status status =
        weir_arena_maps_pages(arena)
            ? weir_arena_map_window(&(weir_request){.arena = arena, .own = arena->clean}, bytes, WEIR_UNLIMITED)
            : add_segment(arena, NULL, bytes);
    if (status == WEIR_ERR_STATE) /* It met a reset, and the request will come again. */
        atomic_store(taken, false);
    return status;
}

size_t weir_arena_peak(weir_arena *arena)
{
    weir_lock_acquire(&arena->lock);
    size_t peak = arena->demand.peak;
    weir_lock_release(&arena->lock);
    return peak;
}

void weir_arena_lower_peak(weir_arena *arena)
{
    weir_lock_acquire(&arena->lock);
    if (arena->demand.peak > weir_supply_held(&arena->supply)) {
        arena->demand.peak = weir_supply_held(&arena->supply);
        arena->demand.released_since_peak = 0;
        arena->demand.repeats = false;
    }
    weir_lock_release(&arena->lock);
}

void weir_arena_forget_demand(weir_arena *arena)
{
    weir_lock_acquire(&arena->lock);
    arena->demand.peak = arena->demand.released_since_peak = arena->demand.outgrown_bytes = 0;
    arena->demand.repeats = false;
    weir_lock_release(&arena->lock);
    atomic_store(&arena->demand.took_initial, false);
    atomic_store(&arena->budget.shared_bytes, 0);
}
