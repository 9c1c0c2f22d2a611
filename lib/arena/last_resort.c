#include "lib/arena/last_resort.h"

#include "lib/arena/collect.h"
#include "lib/arena/growth.h"
#include "lib/arena/handlers.h"
#include "lib/arena/pending.h"
#include "lib/arena/release.h"
#include "lib/arena/trim.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"

/* Bounds on loops that other threads could keep going for ever. */
enum {
    MAX_ATTEMPTS = 64,
    MAX_EMPTY_RESCUES = 3,
    MAX_HANDLER_ROUNDS = 16
};

/* Breaking the budget comes last, since a block in the wrong segment can cost a later request its place. */
static weir_status use_what_is_finished(weir_request *request, bool may_wait)
{
    weir_arena *arena = request->arena;
    bool reuses = arena->config.pooling;
    size_t released = 0;
    if (reuses && weir_request_serve(request, false))
        return WEIR_OK;
    WEIR_TRY(weir_arena_grow_exactly(request));
    if (!request->ptr && !weir_arena_maps_pages(arena)) { /* Idle pages are moved instead. */
        WEIR_TRY(weir_arena_collect_own(request->own, 0));
        WEIR_TRY(weir_arena_release(arena, (weir_release){.bytes = SIZE_MAX, .may_wait = may_wait}, &released));
        WEIR_TRY(released > 0 ? weir_arena_grow_exactly(request) : WEIR_OK);
    }
    if (!request->ptr && reuses)
        weir_request_serve(request, true);
    return WEIR_OK;
}

static weir_status serve_without_waiting(weir_request *request)
{
    weir_arena *arena = request->arena;
    weir_hooks.give_way(arena, false);
    WEIR_TRY(weir_arena_collect_all(arena, request->own));
    if (request->own != arena->clean && weir_stock_adopt(weir_stock_of(request->own), true))
        weir_arena_merge(request->own, true);
    WEIR_TRY(use_what_is_finished(request, false));
    if (request->ptr)
        return WEIR_OK;
    WEIR_TRY(weir_arenas_trim_rivals(arena, false));
    return weir_arena_grow_exactly(request);
}

/* One pending free may be enough, while another lies behind work that waits for the caller. */
static weir_status serve_as_fences_pass(weir_request *request)
{
    uint64_t deadline = weir_deadline_in(WEIR_LONGEST_POLL_MILLISECONDS);
    bool came = !request->arena->nonblocking;
    WEIR_TRY(serve_without_waiting(request));
    for (unsigned attempt = 0; came && !request->ptr && attempt < MAX_ATTEMPTS; attempt++) {
        WEIR_TRY(weir_arena_await_any(request->arena, deadline, &came));
        WEIR_TRY(came ? serve_without_waiting(request) : WEIR_OK);
    }
    return WEIR_OK;
}

/* `*is_final` says that the refusal counts: no other thread freed a block, had one in its cache or moved a segment. */
static weir_status serve_by_waiting(weir_request *request, bool *is_final)
{
    weir_arena *arena = request->arena;
    uint64_t moves = weir_ledgers_foreign_moves();
    uint64_t frees = weir_arena_usage(arena).frees;
    weir_ledgers_wait_until_still();
    weir_hooks.give_way(arena, true);
    WEIR_TRY(weir_arena_drain(arena));
    bool was_drained = weir_arena_is_drained(arena);
    WEIR_TRY(use_what_is_finished(request, true));
    if (request->ptr)
        return WEIR_OK;
    WEIR_TRY(weir_arenas_trim_rivals(arena, true));
    WEIR_TRY(weir_arena_grow_exactly(request));
    *is_final = was_drained && weir_arena_is_drained(arena) && moves == weir_ledgers_foreign_moves() &&
                frees == weir_arena_usage(arena).frees;
    return WEIR_OK;
}

/* Another thread may spill the last buffer between a refusal and the rescue, so one empty rescue proves nothing. */
static weir_status serve_or_rescue(weir_request *request)
{
    weir_arena *arena = request->arena;
    bool outlasted_graphs = arena->nonblocking;
    for (unsigned empty_rescues = 0; empty_rescues < MAX_EMPTY_RESCUES;) {
        bool is_final = arena->nonblocking;
        bool helped;
        WEIR_TRY(serve_as_fences_pass(request));
        WEIR_TRY(request->ptr || outlasted_graphs ? WEIR_OK : weir_arenas_outlast_graphs(arena));
        outlasted_graphs = true;
        for (unsigned attempt = 0; !request->ptr && !is_final && attempt < MAX_ATTEMPTS; attempt++)
            WEIR_TRY(serve_by_waiting(request, &is_final));
        if (request->ptr)
            break;
        WEIR_TRY(weir_hooks.rescue(arena, request->bytes, &helped));
        empty_rescues = helped ? 0 : empty_rescues + 1;
    }
    return WEIR_OK;
}

weir_status weir_arena_last_resort(weir_request *request)
{
    unsigned rounds = 0;
    uint64_t metadata_failures = weir_metadata_failures;
    if (request->shape.is_slot)
        request->shape.fit = weir_slab_fit(request->shape.size_class, true);
    do {
        WEIR_TRY(serve_or_rescue(request));
    } while (!request->ptr && rounds++ < MAX_HANDLER_ROUNDS && weir_handlers_call(request->arena, request->bytes));
    if (request->ptr)
        return WEIR_OK;
    return metadata_failures != weir_metadata_failures ? weir_fail_metadata()
                                                       : weir_hooks.fail(request->arena, request->bytes);
}
