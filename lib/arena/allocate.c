#include "lib/arena/allocate.h"

#include "lib/arena/collect.h"
#include "lib/arena/growth.h"
#include "lib/arena/last_resort.h"
#include "lib/arena/pacing.h"
#include "lib/arena/pending.h"
#include "lib/arena/trim.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"

/* A host that runs ahead of its GPU is held back here, by the blocks that it allocated itself. The limit is at least
 * the request, so that two buffers can take turns. */
static weir_status await_own_blocks(weir_request *request)
{
    weir_arena *arena = request->arena;
    const atomic_size_t *away = &weir_stock_of(request->own)->away_bytes;
    size_t size = request->shape.fit.size;
    if (arena->nonblocking || atomic_load(away) < size)
        return WEIR_OK;
    size_t limit = weir_arena_pending_limit(arena);
    limit = WEIR_LIVE_OPTION(&arena->config, pending_limit) == WEIR_AUTO ? weir_max(limit, size) : limit;
    uint64_t deadline = weir_deadline_in(WEIR_PATIENCE_MILLISECONDS);
    for (bool came = true; came && atomic_load(away) > limit && weir_deadline_in(0) < deadline;) {
        WEIR_TRY(weir_arena_await_block(request->own, deadline, &came));
        weir_arena_merge(request->own, false);
        if (weir_request_serve(request, false))
            break;
    }
    return WEIR_OK;
}

/* What a miss does. No step before the last waits for unrelated work, or for longer than a deadline. */
static weir_status serve_miss(weir_request *request)
{
    weir_arena *arena = request->arena;
    weir_cache *own = request->own;

    /* What is idle and known to be finished with. */
    WEIR_TRY(weir_arena_take_initial(arena));
    if (weir_request_serve(request, false))
        return WEIR_OK;

    /* What the fences show to be finished with since. */
    WEIR_TRY(weir_arena_pace_miss(arena));
    WEIR_TRY(weir_arena_gather(arena, own));
    if (weir_request_serve_ready(request))
        return WEIR_OK;
    weir_arena_merge(own, false);
    if (weir_request_serve(request, false))
        return WEIR_OK;

    /* What waits only for this very stream. */
    if (own != arena->clean && weir_stock_adopt(weir_stock_of(own), false) && weir_request_serve(request, false))
        return WEIR_OK;

    /* Its own blocks that are pending elsewhere, if there are too many. */
    WEIR_TRY(await_own_blocks(request));
    if (request->ptr)
        return WEIR_OK;

    /* A new segment, and then anything at all. */
    WEIR_TRY(weir_arena_grow(request));
    return request->ptr ? WEIR_OK : weir_arena_last_resort(request);
}

weir_status weir_request_place(weir_request *request)
{
    if (!request->own)
        return weir_fail_metadata();
    if (request->arena->config.pooling) {
        WEIR_TRY(serve_miss(request));
    } else {
        WEIR_TRY(weir_arena_grow_exactly(request));
        WEIR_TRY(request->ptr ? WEIR_OK : weir_arena_last_resort(request));
    }
    weir_arena_shed(request->arena, request->own);
    return WEIR_OK;
}

static WEIR_NOINLINE weir_status place_slowly(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment,
                                              void **ptr)
{
    weir_request request = weir_request_for(arena, lane, bytes, alignment);
    weir_status status = weir_request_place(&request);
    *ptr = request.ptr;
    return status;
}

weir_status weir_arena_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr)
{
    weir_cache *own = weir_arena_own_cache(arena, lane);
    if (WEIR_LIKELY(own && alignment == WEIR_ALIGNMENT && !weir_arena_sheds(arena))) {
        weir_lock_acquire(&own->lane->lock);
        if ((*ptr = weir_allocate_and_unlock(own->lane, own, bytes)))
            return WEIR_OK;
    }
    return place_slowly(arena, lane, bytes, alignment, ptr);
}
