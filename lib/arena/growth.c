#include "lib/arena/growth.h"

#include "lib/arena/supply.h"
#include "lib/arena/usage.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"

enum {
    /* The arena turns frugal once one part in this many of all it could hold is idle and yet cannot be given back. */
    STRANDED_SHARE = 16
};

/* Less than this is never worth a query of the device, or a slower path. */
#define LEAST_STRANDED (64 * WEIR_MIB)

static weir_status try_segment(weir_request *request, size_t bytes)
{
    weir_block *block;
    WEIR_TRY(weir_arena_take_segment(request->arena, bytes, &block));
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

/* Enough wherever the driver puts it. */
static size_t padded_size(const weir_request *request)
{
    return request->shape.fit.size + request->shape.fit.alignment - WEIR_ALIGNMENT;
}

weir_status weir_arena_grow_exactly(weir_request *request)
{
    size_t padded = padded_size(request);
    WEIR_TRY(try_segment(request, padded));
    /* Most segments turn out to be well aligned. */
    if (!request->ptr && request->shape.fit.size < padded)
        WEIR_TRY(try_segment(request, request->shape.fit.size));
    return WEIR_OK;
}

static weir_status check_pressure(weir_arena *arena, size_t room)
{
    weir_usage usage = weir_arena_usage(arena);
    if (usage.cached_bytes < LEAST_STRANDED || arena->nonblocking)
        return WEIR_OK;
    size_t free_bytes = WEIR_UNLIMITED;
    if (arena->kind == WEIR_DEVICE)
        WEIR_TRY(weir_driver.device_free_bytes(arena->device, &free_bytes));
    size_t ceiling = weir_ledger_read(&arena->ledger).held + weir_min(room, free_bytes);
    if (usage.cached_bytes > ceiling / STRANDED_SHARE) {
        atomic_store(&arena->frugal_until, usage.live_bytes / 2);
        weir_arena_set_detour(arena, WEIR_DETOUR_FRUGAL, true);
    }
    return WEIR_OK;
}

void weir_arena_review_pressure(weir_arena *arena)
{
    if (weir_arena_usage(arena).live_bytes <= atomic_load(&arena->frugal_until))
        weir_arena_set_detour(arena, WEIR_DETOUR_FRUGAL, false);
}

weir_status weir_arena_grow(weir_request *request)
{
    weir_arena *arena = request->arena;
    size_t released = 0;
    size_t room;
    if (!arena->nonblocking)
        WEIR_TRY(weir_arena_release_idle(arena, request->own, WEIR_UNLIMITED, &released));
    weir_ledger_tightest(&arena->ledger, &room);
    WEIR_TRY(check_pressure(arena, room));

    size_t padded = padded_size(request);
    size_t modest = weir_min(weir_round_up(padded, arena->config.segment_step), room & ~(WEIR_ALIGNMENT - 1));
    if (released > modest && released <= room && !weir_arena_has_detour(arena, WEIR_DETOUR_FRUGAL))
        WEIR_TRY(try_segment(request, released));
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
    WEIR_TRY(weir_arena_take_segment(arena, bytes, &block));
    if (block) {
        weir_lock_acquire(&arena->clean_lane.lock);
        weir_arena_stock(arena, arena->clean, block);
        weir_lock_release(&arena->clean_lane.lock);
    }
    return WEIR_OK;
}
