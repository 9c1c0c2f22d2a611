#include "lib/arena/trim.h"

#include "lib/arena/debug_quarantine.h"
#include "lib/arena/graph.h"
#include "lib/arena/reclaim.h"
#include "lib/arena/supply.h"
#include "lib/arena/usage.h"
#include "lib/base/status.h"

static weir_status trim(weir_arena *arena, weir_segment_scope scope, size_t keep, size_t *released)
{
    if (weir_ledger_read(&arena->ledger).held <= keep)
        return WEIR_OK;
    WEIR_TRY(weir_arena_drain(arena));
    return weir_arena_release_idle(arena, arena->clean, scope, weir_excess(weir_ledger_read(&arena->ledger).held, keep),
                                   released);
}

weir_status weir_arena_trim_to(weir_arena *arena, size_t keep, size_t *released)
{
    return trim(arena, WEIR_ALL_SEGMENTS, keep, released);
}

weir_status weir_arena_empty(weir_arena *arena)
{
    size_t released = 0;
    weir_graphs_drop_blocks(arena); /* It has none there, but a capture may have kept a place for them. */
    WEIR_TRY(trim(arena, WEIR_KEPT_SEGMENTS_TOO, 0, &released));
    weir_ledgers_wait_until_still(); /* Another thread's trim may have some of the memory in hand. */
    WEIR_TRY(trim(arena, WEIR_KEPT_SEGMENTS_TOO, 0, &released));
    if (weir_arena_maps_pages(arena) && weir_ledger_read(&arena->ledger).held == 0)
        weir_arena_drop_all(arena, true);
    weir_lock_acquire(&arena->lock);
    bool empty = arena->segments == NULL;
    weir_lock_release(&arena->lock);
    if (!empty)
        return weir_fail(WEIR_ERR_STATE, "arena '%s' has frees pending on a capturing stream; end the capture first",
                         arena->name);
    return WEIR_OK;
}

static bool compete(const weir_arena *a, const weir_arena *b)
{
    bool on_device = weir_kind_is_on_device(a->kind);
    return a != b && on_device == weir_kind_is_on_device(b->kind) && (!on_device || a->device == b->device);
}

weir_status weir_arenas_trim(const weir_arena *rival)
{
    weir_status status = WEIR_OK;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        if (rival && !compete(arena, rival))
            continue;
        size_t released = 0;
        weir_quarantine_flush(arena);
        weir_status outcome = weir_arena_trim_to(arena, 0, &released);
        status = outcome == WEIR_OK ? status : outcome;
    }
    return status;
}

void weir_arena_shed(weir_arena *arena, weir_cache *own)
{
    if (!weir_arena_has_detour(arena, WEIR_DETOUR_SHED) || arena->nonblocking)
        return;
    weir_usage usage = weir_arena_usage(arena);
    size_t excess = weir_excess(usage.reusable_bytes + usage.pending_bytes, WEIR_LIVE_OPTION(arena, cache_limit));
    size_t released = 0;
    if (excess == 0)
        return;
    if (!arena->config.pooling) {
        weir_arena_trim_to(arena, 0, &released);
    } else if (weir_arena_collect(arena, own) == WEIR_OK) {
        weir_arena_consolidate(arena, own, false);
        weir_arena_release_idle(arena, own, WEIR_ALL_SEGMENTS, excess, &released);
    }
}
