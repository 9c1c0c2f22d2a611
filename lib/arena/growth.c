#include "lib/arena/growth.h"

#include "lib/arena/demand.h"
#include "lib/arena/mapping.h"
#include "lib/arena/supply.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"

/* The most that a merged segment may be, in multiples of the request. A larger one ends the driver calls sooner, but
 * strands more behind a long-lived block. */
enum {
    MERGE_FACTOR = 2,
    SETTLED_MERGE_FACTOR = 4
};

/* Pages move once the arena would hold this much, and one part in SLACK_SHARE more than it has ever needed. */
#define LEAST_ALLOWANCE (32 * WEIR_MIB)
#define SLACK_SHARE 24

static weir_status add_segment(weir_request *request, size_t bytes, bool side)
{
    weir_block *block;
    WEIR_TRY(weir_arena_take_segment(request->arena, bytes, side, &block));
    if (!block)
        return WEIR_OK;
    weir_cache *own = request->own;
    request->shape.fit.largest_segment = weir_max(request->shape.fit.largest_segment, bytes);
    weir_lock_acquire(&own->lane->lock);
    weir_arena_stock(request->arena, own, block);
    weir_request_serve_from(request, own);
    weir_lock_release(&own->lane->lock);
    return WEIR_OK;
}

static weir_status try_segment(weir_request *request, size_t bytes)
{
    return add_segment(request, bytes, false);
}

weir_status weir_arena_grow_side(weir_request *request)
{
    if (weir_arena_note_demand(request->arena, request->bytes) != WEIR_DEMAND_SETTLED)
        WEIR_TRY(add_segment(request, WEIR_SIDE_SEGMENT, true));
    if (!request->ptr)
        atomic_store(&request->arena->side_has_room, false);
    return WEIR_OK;
}

static weir_status try_exactly(weir_request *request, size_t bytes)
{
    return weir_arena_maps_pages(request->arena) ? weir_arena_map_window(request, bytes, 0)
                                                 : try_segment(request, bytes);
}

weir_status weir_arena_grow_exactly(weir_request *request)
{
    size_t padded = weir_fit_padded_size(&request->shape.fit);
    WEIR_TRY(try_exactly(request, padded));
    /* Most segments turn out to be well aligned. */
    if (!request->ptr && request->shape.fit.size < padded)
        WEIR_TRY(try_exactly(request, request->shape.fit.size));
    return WEIR_OK;
}

/* Moving a page costs about as much as creating one, and may have to be done again, so a little slack pays. */
static weir_status grow_by_pages(weir_request *request)
{
    weir_arena *arena = request->arena;
    size_t step = arena->config.segment_step;
    size_t padded = weir_fit_padded_size(&request->shape.fit);
    weir_arena_note_demand(arena, request->bytes);
    size_t peak = atomic_load(&arena->peak_demand);
    size_t allowance = weir_max(peak + peak / SLACK_SHARE, LEAST_ALLOWANCE);
    return weir_arena_map_window(request, step > WEIR_DEVICE_PAGE ? weir_round_up(padded, step) : padded, allowance);
}

weir_status weir_arena_grow(weir_request *request)
{
    weir_arena *arena = request->arena;
    if (weir_arena_maps_pages(arena))
        return grow_by_pages(request);
    size_t released = 0;
    size_t room;
    if (!arena->nonblocking)
        WEIR_TRY(weir_arena_release_idle(arena, request->own, WEIR_MAIN_SEGMENTS, WEIR_UNLIMITED, &released));
    weir_ledger_tightest(&arena->ledger, &room);
    room &= ~(WEIR_ALIGNMENT - 1);
    weir_demand demand = weir_arena_note_demand(arena, request->bytes);
    WEIR_TRY(weir_arena_check_pressure(arena, demand, room));

    size_t padded = weir_fit_padded_size(&request->shape.fit);
    size_t step = arena->config.segment_step;
    size_t modest = weir_min(weir_round_up(padded, step), room);
    size_t factor = demand == WEIR_DEMAND_SETTLED ? SETTLED_MERGE_FACTOR : MERGE_FACTOR;
    size_t generous = weir_min(weir_round_up(weir_min(released, factor * padded), step), room);
    if (generous > modest && !weir_arena_has_detour(arena, WEIR_DETOUR_FRUGAL))
        WEIR_TRY(try_segment(request, generous));
    if (!request->ptr && modest > padded)
        WEIR_TRY(try_segment(request, modest));
    return request->ptr ? WEIR_OK : weir_arena_grow_exactly(request);
}

weir_status weir_arena_take_initial(weir_arena *arena)
{
    if (arena->config.initial == 0 || atomic_load(&arena->took_initial) || atomic_exchange(&arena->took_initial, true))
        return WEIR_OK;
    weir_block *block;
    size_t bytes = weir_max(arena->config.initial & ~(WEIR_ALIGNMENT - 1), WEIR_GRANULE);
    if (weir_arena_maps_pages(arena))
        return weir_arena_map_window(&(weir_request){.arena = arena, .own = arena->clean}, bytes, WEIR_UNLIMITED);
    weir_status status = weir_arena_take_segment(arena, bytes, false, &block);
    if (status == WEIR_ERR_STATE) /* It met a reset, and the request will come again. */
        atomic_store(&arena->took_initial, false);
    WEIR_TRY(status);
    if (block) {
        weir_lock_acquire(&arena->clean_lane.lock);
        weir_arena_stock(arena, arena->clean, block);
        weir_lock_release(&arena->clean_lane.lock);
    }
    return WEIR_OK;
}
