#include "lib/arena/pacing.h"

#include "lib/arena/growth.h"
#include "lib/arena/pending.h"
#include "lib/base/status.h"

static _Thread_local bool this_thread_allocates;

static weir_status outlast_streamless(weir_arena *arena, weir_moment moment)
{
    if (arena->kind == WEIR_DEVICE)
        weir_device_keep_scrap(arena->device);
    WEIR_TRY(weir_moment_await(moment));
    weir_stock_send_on(arena->streamless);
    atomic_store(&arena->pending_at_miss, 0);
    weir_arena_release_outgrown(arena);
    return WEIR_OK;
}

/* By how much the blocks of weir_free, with `more`, pass the limit, if only a wait can bring them back. */
static size_t excess_pending(weir_arena *arena, size_t more)
{
    size_t pending = atomic_load(&arena->streamless->pending_bytes) + more;
    size_t excess = pending == 0 || arena->nonblocking ? 0 : weir_excess(pending, weir_arena_pending_limit(arena));
    return excess > 0 && !weir_device_events_are_safe() ? excess : 0;
}

/* If more is pending than at the last miss, the frees since then could not wait. */
weir_status weir_arena_pace_miss(weir_arena *arena)
{
    weir_lane *lane = arena->streamless->cache.lane;
    size_t excess = excess_pending(arena, 0);
    this_thread_allocates |= arena->kind != WEIR_HOST;
    if (excess == 0)
        return WEIR_OK;
    size_t pending = atomic_load(&arena->streamless->pending_bytes);
    bool has_risen = atomic_exchange(&arena->pending_at_miss, pending) < pending;
    if (!atomic_exchange(&arena->frees_wait, true) || !has_risen || excess / 2 <= weir_arena_peak(arena))
        return WEIR_OK;
    return outlast_streamless(arena, (weir_moment){lane, atomic_load(&lane->epoch)});
}

void weir_arena_pace_free(weir_arena *arena, size_t bytes, weir_moment now)
{
    if (this_thread_allocates && excess_pending(arena, bytes) > 0)
        outlast_streamless(arena, now);
}
