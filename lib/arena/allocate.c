#include "lib/arena/allocate.h"

#include "lib/arena/debug_quarantine.h"
#include "lib/arena/demand.h"
#include "lib/arena/growth.h"
#include "lib/arena/handlers.h"
#include "lib/arena/lending.h"
#include "lib/arena/reclaim.h"
#include "lib/arena/supply.h"
#include "lib/arena/trim.h"
#include "lib/arena/usage.h"
#include "lib/base/status.h"
#include "lib/stream/registry.h"
#include "lib/stream/transfer.h"

enum {
    SLOT_BATCH = 64,
    PENDING_SHARE = 8,
    COLLECT_SHARE = 4,
    LOOP_REPEATS = 32,
    /* Bounds on loops that other threads could keep going for ever. */
    MAX_WAITS = 1024,
    MAX_EMPTY_RESCUES = 3,
    MAX_HANDLER_ROUNDS = 16,
    MAX_LAST_RESORTS = 64
};

#define LEAST_PENDING_BUDGET (32 * WEIR_MIB)

_Atomic(weir_rescuer *) weir_arena_rescuer;

weir_shape weir_arena_shape(const weir_arena *arena, size_t bytes, size_t alignment)
{
    weir_shape shape = {.fit = {weir_large_size(bytes), alignment, WEIR_UNLIMITED}};
    if (weir_arena_takes_slot(arena, bytes, alignment)) {
        shape.small = true;
        shape.size_class = weir_size_class(weir_round_up(bytes, alignment));
        shape.fit = weir_slab_fit(shape.size_class, false);
    }
    shape.searches_side = weir_fit_padded_size(&shape.fit) <= WEIR_MAX_SIDE_REQUEST;
    shape.searches_main = !shape.searches_side || !weir_arena_side_has_room(arena);
    if (weir_arena_has_detour(arena, WEIR_DETOUR_FRUGAL))
        shape.fit.largest_segment = shape.fit.size + shape.fit.size / 8 + arena->config.segment_step;
    return shape;
}

/* Searches the request's own cache, then the clean one. */
static bool serve(weir_request *request)
{
    weir_cache *own = request->own;
    weir_cache *clean = request->arena->clean;
    weir_lock_acquire(&own->lane->lock);
    /* Idle slots come before a new slab. Otherwise streams that take each other's slots make slabs without end. */
    if (request->shape.small && own != clean && !own->bins[request->shape.size_class]) {
        weir_lock_acquire(&clean->lane->lock);
        weir_cache_move_slots(own, clean, request->shape.size_class, SLOT_BATCH);
        weir_lock_release(&clean->lane->lock);
    }
    if (!weir_request_serve_from(request, own) && own != clean) {
        weir_lock_acquire(&clean->lane->lock);
        if (weir_request_serve_from(request, clean) && request->shape.small)
            weir_cache_move_slots(own, clean, request->shape.size_class, SLOT_BATCH);
        weir_lock_release(&clean->lane->lock);
    }
    weir_lock_release(&own->lane->lock);
    return request->ptr != NULL;
}

static bool serve_or_merge(weir_request *request)
{
    if (serve(request))
        return true;
    weir_arena_consolidate(request->arena, request->own, false);
    return serve(request);
}

/* At least the request itself, so that two buffers can take turns. */
static size_t pending_budget(const weir_request *request)
{
    weir_arena *arena = request->arena;
    size_t chosen = WEIR_LIVE_OPTION(arena, pending_limit);
    if (chosen != WEIR_AUTO)
        return chosen;
    size_t share = weir_ledger_read(&arena->ledger).held / PENDING_SHARE;
    return weir_max(weir_max(LEAST_PENDING_BUDGET, share), request->shape.fit.size);
}

static weir_status serve_by_waiting(weir_request *request, bool spares, weir_fence_policy policy, size_t budget)
{
    weir_taker taker = {request->arena, request->own, spares};
    bool waited = !request->arena->nonblocking;
    for (unsigned waits = 0; waited && waits < MAX_WAITS; waits++) {
        WEIR_TRY(weir_taker_wait_for_more(taker, policy, budget, &waited));
        if (waited && serve_or_merge(request))
            break;
    }
    return WEIR_OK;
}

/* Every step that contract 5 asks for, from the mildest to the harshest. */
static weir_status try_everything(weir_request *request)
{
    weir_arena *arena = request->arena;
    bool reuses = arena->config.pooling;
    size_t released = 0;
    weir_quarantine_give_way(arena, true);
    WEIR_TRY(weir_arena_collect(arena, request->own));
    weir_arena_consolidate(arena, request->own, true);
    if (reuses && serve(request))
        return WEIR_OK;
    if (arena->nonblocking)
        return weir_arena_grow_exactly(request);

    if (reuses && request->own != arena->clean)
        WEIR_TRY(serve_by_waiting(request, false, WEIR_ANY_FENCES, 0));
    if (request->ptr)
        return WEIR_OK;
    WEIR_TRY(weir_arena_drain(arena));
    if (reuses && serve(request))
        return WEIR_OK;
    if (!weir_arena_maps_pages(arena)) /* Idle pages are moved instead. */
        WEIR_TRY(weir_arena_release_idle(arena, arena->clean, WEIR_ALL_SEGMENTS, WEIR_UNLIMITED, &released));
    WEIR_TRY(weir_arena_grow_exactly(request));
    if (request->ptr)
        return WEIR_OK;
    WEIR_TRY(weir_arenas_trim(arena));
    return weir_arena_grow_exactly(request);
}

/* A refusal only counts if no other thread freed a block, took one into its cache or moved a segment meanwhile. */
static weir_status serve_at_all_costs(weir_request *request)
{
    weir_arena *arena = request->arena;
    if (request->shape.small)
        request->shape.fit = weir_slab_fit(request->shape.size_class, true);
    request->shape.fit.largest_segment = WEIR_UNLIMITED;
    request->shape.searches_side = request->shape.searches_main = true;
    for (unsigned attempt = 0; attempt < MAX_LAST_RESORTS; attempt++) {
        uint64_t moves = weir_ledgers_foreign_moves();
        uint64_t frees = weir_arena_usage(arena).frees;
        if (!arena->nonblocking)
            weir_ledgers_wait_until_still();
        WEIR_TRY(try_everything(request));
        if (request->ptr)
            return WEIR_OK;
        bool drained = weir_sparing_capture || weir_arena_bytes_out_of_reach(arena, arena->clean) == 0;
        if (arena->nonblocking ||
            (drained && moves == weir_ledgers_foreign_moves() && frees == weir_arena_usage(arena).frees))
            break;
    }
    return WEIR_OK;
}

/* Another thread may spill the last buffer between a refusal and the rescue, so one empty rescue proves nothing. */
static weir_status serve_or_rescue(weir_request *request)
{
    weir_arena *arena = request->arena;
    bool may_spill = arena->kind == WEIR_DEVICE && !arena->nonblocking && !weir_sparing_capture;
    weir_rescuer *rescuer = may_spill ? atomic_load(&weir_arena_rescuer) : NULL;
    for (unsigned empty_rescues = 0; empty_rescues < MAX_EMPTY_RESCUES;) {
        WEIR_TRY(serve_at_all_costs(request));
        if (request->ptr)
            return WEIR_OK;
        if (!rescuer)
            break;
        bool helped;
        WEIR_TRY(rescuer(arena, request->bytes, &helped));
        empty_rescues = helped ? 0 : empty_rescues + 1;
    }
    return WEIR_OK;
}

static weir_status serve_or_give_up(weir_request *request)
{
    unsigned rounds = 0;
    uint64_t metadata_failures = weir_metadata_failures;
    do {
        WEIR_TRY(serve_or_rescue(request));
    } while (!request->ptr && rounds++ < MAX_HANDLER_ROUNDS && weir_handlers_call(request->arena, request->bytes));
    if (request->ptr)
        return WEIR_OK;
    return metadata_failures != weir_metadata_failures ? weir_fail_metadata()
                                                       : weir_arena_fail_out_of_memory(request->arena, request->bytes);
}

/* Threads may lose each other's counts, which only delays the answer. */
static bool repeats_one_size(weir_arena *arena, size_t bytes)
{
    unsigned repeats = atomic_load_explicit(&arena->size_repeats, memory_order_relaxed);
    bool same = atomic_load_explicit(&arena->repeated_size, memory_order_relaxed) == bytes;
    if (same && repeats >= LOOP_REPEATS)
        return true;
    atomic_store_explicit(&arena->repeated_size, bytes, memory_order_relaxed);
    atomic_store_explicit(&arena->size_repeats, same ? repeats + 1 : 0, memory_order_relaxed);
    return false;
}

/* Frees that wait for a fence come back in batches. Placing a large block before they have merged with their neighbours
 * splits the wrong holes, and the arena ends up half as large again. In a loop over vectors of one size, any hole is as
 * good as another, and fences need only come often enough to keep the host from waiting. */
static bool should_collect_first(weir_arena *arena, const weir_cache *own, size_t bytes)
{
    if (own != arena->clean || bytes <= WEIR_MAX_SIDE_REQUEST)
        return false;
    size_t batch = repeats_one_size(arena, bytes) ? LEAST_PENDING_BUDGET / 2 : 0;
    return weir_arena_pending_bytes(arena) > weir_max(batch, bytes / COLLECT_SHARE);
}

/* A late fence may cover work that waits for this very caller, so only a call with no stream blocks on one. */
static weir_status serve_or_grow(weir_request *request, bool has_stream, bool collects_first)
{
    weir_arena *arena = request->arena;
    if (!arena->config.pooling)
        return weir_arena_grow_exactly(request);
    WEIR_TRY(weir_arena_take_initial(arena));
    if (!collects_first && serve(request))
        return WEIR_OK;
    bool spares = request->own != arena->clean;
    if (spares)
        weir_arena_choose_spared(request);
    WEIR_TRY(weir_taker_collect((weir_taker){arena, request->own, spares}));
    if (serve_or_merge(request) || (spares && weir_arena_take_loan(request) && serve(request)))
        return WEIR_OK;
    if (!request->shape.searches_main) {
        WEIR_TRY(weir_arena_grow_side(request));
        request->shape.searches_main = true;
        if (request->ptr || serve(request))
            return WEIR_OK;
    }
    WEIR_TRY(
        serve_by_waiting(request, spares, has_stream ? WEIR_PROMPT_FENCES : WEIR_ANY_FENCES, pending_budget(request)));
    return request->ptr ? WEIR_OK : weir_arena_grow(request);
}

static WEIR_NOINLINE weir_status allocate_slowly(weir_arena *arena, weir_cache *own, bool has_stream,
                                                 bool collects_first, size_t bytes, size_t alignment, void **ptr)
{
    weir_arena_count_frugal_allocation(arena);
    weir_request request = {arena, own, bytes, weir_arena_shape(arena, bytes, alignment), NULL};
    WEIR_TRY(serve_or_grow(&request, has_stream, collects_first));
    if (!request.ptr)
        WEIR_TRY(serve_or_give_up(&request));
    weir_arena_shed(arena, own);
    *ptr = request.ptr;
    return WEIR_OK;
}

weir_status weir_arena_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr)
{
    weir_cache *own = weir_arena_own_cache(arena, lane);
    if (!own)
        return weir_fail_metadata();
    bool collects_first = should_collect_first(arena, own, bytes);
    if (alignment == WEIR_ALIGNMENT && !weir_arena_has_detour(arena, WEIR_DETOURS_OF_ALLOCATION) && !collects_first) {
        weir_lock_acquire(&own->lane->lock);
        weir_block *block = weir_cache_take(own, bytes, weir_arena_side_has_room(arena));
        if (block)
            *ptr = weir_cache_hand_out(own, block, bytes);
        weir_lock_release(&own->lane->lock);
        if (block)
            return WEIR_OK;
    }
    return allocate_slowly(arena, own, lane != NULL, collects_first, bytes, alignment, ptr);
}

weir_status weir_arena_place_beside_capture(weir_arena *arena, size_t bytes, size_t alignment, void **ptr)
{
    bool sparing = weir_sparing_capture;
    weir_sparing_capture = true;
    weir_status status = allocate_slowly(arena, arena->clean, true, false, bytes, alignment, ptr);
    weir_sparing_capture = sparing;
    return status;
}
