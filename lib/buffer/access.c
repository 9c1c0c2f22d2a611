#include "lib/buffer/access.h"

#include <string.h>

#include "lib/base/status.h"
#include "lib/buffer/update.h"
#include "lib/stream/registry.h"

WEIR_INLINE const weir_hold *conflicting_hold(const weir_store *store, weir_range range, bool writes)
{
    for (size_t index = 0; index < store->hold_count; index++) {
        const weir_hold *hold = &store->holds[index];
        if ((writes || hold->writes) && weir_ranges_overlap(hold->range, range))
            return hold;
    }
    return NULL;
}

static weir_status check_holds(const weir_store *store, weir_range range, bool writes)
{
    const weir_hold *hold = conflicting_hold(store, range, writes);
    if (!hold)
        return WEIR_OK;
    return weir_fail(WEIR_ERR_STATE,
                     "a %s of bytes %zu to %zu of the buffer conflicts with a held %s of bytes %zu to %zu on its %s "
                     "side; release that first",
                     writes ? "write" : "read", range.start, range.end, hold->writes ? "write" : "read",
                     hold->range.start, hold->range.end, weir_side_name(hold->side));
}

static weir_status check_written(const weir_store *store, weir_side side, weir_range range)
{
    for (weir_range gap, unwritten; weir_range_set_first_gap(&store->valid[side], range, &gap); range.start = gap.end) {
        if (weir_range_set_first_gap(&store->valid[weir_other_side(side)], gap, &unwritten))
            return weir_fail(WEIR_ERR_STATE,
                             "bytes %zu to %zu of the buffer were never written; acquire them with WEIR_WRITE first",
                             unwritten.start, unwritten.end);
    }
    return WEIR_OK;
}

/* The lane of a stream that needs no driver call, or NULL. */
WEIR_INLINE weir_lane *registered_lane(const weir_store *store, const void *stream)
{
    if (WEIR_UNLIKELY(store->device == WEIR_NO_DEVICE))
        return NULL;
    return stream == WEIR_STREAM_LEGACY ? &weir_default_lanes[store->device] : weir_lane_hint(stream);
}

/* Nothing to allocate, copy, invalidate or wait for. */
WEIR_INLINE bool is_ready(weir_store *store, const weir_hold *hold)
{
    const weir_side_memory *memory = weir_store_memory(store, hold->side);
    const weir_history *history = weir_store_history(store, hold->side);
    const weir_lane *lane = hold->lane;
    return memory->ptr && (lane || hold->side == WEIR_SIDE_HOST) && store->hold_count < store->hold_capacity &&
           history->count + store->hold_count < history->capacity &&
           (store->external || weir_range_set_covers(&store->valid[hold->side], hold->range)) &&
           !(hold->writes && weir_range_set_meets(&store->valid[weir_other_side(hold->side)], hold->range)) &&
           !conflicting_hold(store, hold->range, hold->writes) &&
           !weir_history_conflict(history, lane, hold->range, hold->writes);
}

WEIR_INLINE weir_hold *find_hold(weir_store *store, const weir_buffer *buffer, weir_side side, const void *stream)
{
    for (size_t index = store->hold_count; index-- > 0;) {
        weir_hold *hold = &store->holds[index];
        if (hold->handle == buffer && hold->side == side && hold->stream == stream)
            return hold;
    }
    return NULL;
}

WEIR_INLINE void remove_hold(weir_store *store, weir_hold *hold)
{
    if (hold != &store->holds[--store->hold_count])
        *hold = store->holds[store->hold_count];
}

static weir_status queue_on_lane(weir_store *store, const weir_hold *hold, bool reads, weir_lane *lane)
{
    WEIR_TRY(weir_store_provide(store, hold->side, lane));
    if (reads)
        WEIR_TRY(weir_store_update(store, hold->side, hold->range, lane));
    if (hold->side == WEIR_SIDE_HOST)
        return WEIR_OK;
    return weir_history_order(weir_store_history(store, hold->side), lane, hold->range, hold->writes);
}

/* The host side needs a stream only if there is something to copy. */
static weir_status queue_work(weir_store *store, const weir_hold *hold, bool reads)
{
    weir_lane *lane;
    if (hold->side == WEIR_SIDE_HOST && (!reads || weir_range_set_covers(&store->valid[hold->side], hold->range)))
        return weir_store_provide(store, hold->side, NULL);
    WEIR_TRY(weir_store_acquire_lane(store, hold->stream, &lane));
    weir_status status = queue_on_lane(store, hold, reads, lane);
    weir_lane_release(lane);
    return status;
}

/* The hold protects the range while the lock is released, so other ranges stay usable during the wait. It also keeps
 * out new conflicts, so a copy of the history will do. The history itself could keep growing, through merges. */
static weir_status wait_as_host(weir_store *store, const weir_hold *hold)
{
    const weir_history *history = weir_store_history(store, WEIR_SIDE_HOST);
    weir_history copy = {0};
    if (!weir_history_conflict(history, NULL, hold->range, hold->writes))
        return WEIR_OK;
    if (!weir_history_reserve(&copy, history->count))
        return weir_fail_metadata();
    copy.count = history->count;
    memcpy(copy.entries, history->entries, copy.count * sizeof *copy.entries);
    weir_store_unlock(store, WEIR_OK);
    weir_status status = weir_history_await(&copy, hold->range, hold->writes);
    weir_history_clear(&copy);
    weir_lock_acquire(&store->lock);
    return status;
}

/* The other side turns stale last, when nothing can fail any more. */
static WEIR_NOINLINE weir_status acquire_slowly(weir_store *store, weir_hold hold, weir_access access)
{
    bool reads = (access & WEIR_READ) && !store->external;
    WEIR_TRY(check_holds(store, hold.range, hold.writes));
    if (reads)
        WEIR_TRY(check_written(store, hold.side, hold.range));
    WEIR_TRY(weir_store_reserve(store));
    WEIR_TRY(queue_work(store, &hold, reads));

    store->holds[store->hold_count++] = hold;
    weir_status status = hold.side == WEIR_SIDE_HOST ? wait_as_host(store, &hold) : WEIR_OK;
    if (status == WEIR_OK && hold.writes && !store->external)
        status = weir_store_claim_range(store, hold.side, hold.range);
    weir_hold *added = status == WEIR_OK ? NULL : find_hold(store, hold.handle, hold.side, hold.stream);
    if (added)
        remove_hold(store, added);
    return status;
}

static WEIR_NOINLINE weir_status acquire_anew(weir_store *store, weir_buffer *buffer, weir_side side,
                                              weir_access access, void *stream, void **ptr)
{
    weir_lane *lane = side == WEIR_SIDE_DEVICE ? registered_lane(store, stream) : NULL;
    const weir_hold hold = {buffer, stream, lane, buffer->range, side, (access & WEIR_WRITE) != 0};
    if (is_ready(store, &hold)) {
        store->holds[store->hold_count++] = hold;
    } else {
        weir_status status = acquire_slowly(store, hold, access);
        if (status != WEIR_OK)
            return weir_store_unlock(store, status);
    }
    *ptr = hold.range.start < hold.range.end ? weir_store_memory(store, side)->ptr + hold.range.start : NULL;
    store->ready = hold;
    weir_store_note_use(store, side);
    weir_store_unlock_ready(store);
    return WEIR_OK;
}

/* The fast path: nothing has happened to the store since an access that covers this one, on the same stream. */
weir_status weir_access_acquire(weir_buffer *buffer, weir_side side, weir_access access, void *stream, void **ptr)
{
    weir_store *store = weir_buffer_lock(buffer);
    const weir_side_memory *memory = &store->memory[WEIR_SIDE_DEVICE];
    weir_lane *lane = store->ready.lane;
    weir_range range = buffer->range;
    bool writes = (access & WEIR_WRITE) != 0;
    if (WEIR_UNLIKELY(!lane || side != WEIR_SIDE_DEVICE || !weir_lane_is_registered_as(lane, stream) ||
                      store->hold_count > 0 || writes > store->ready.writes || range.start == range.end ||
                      !weir_range_contains(store->ready.range, range) ||
                      memory->history.count == memory->history.capacity))
        return acquire_anew(store, buffer, side, access, stream, ptr);
    store->holds[0] = (weir_hold){buffer, stream, lane, range, side, writes};
    store->hold_count = 1;
    *ptr = memory->ptr + range.start;
    weir_store_note_use(store, side);
    weir_store_unlock_ready(store);
    return WEIR_OK;
}

static WEIR_NOINLINE weir_status moment_on_any_stream(const weir_store *store, void *stream, weir_moment *moment)
{
    weir_lane *lane;
    WEIR_TRY(weir_store_acquire_lane(store, stream, &lane));
    *moment = weir_lane_now(lane);
    weir_lane_release(lane);
    return WEIR_OK;
}

WEIR_INLINE weir_status moment_on(const weir_store *store, void *stream, weir_lane *lane, weir_moment *moment)
{
    return WEIR_LIKELY(lane && weir_lane_try_mark(lane, stream, moment)) ? WEIR_OK
                                                                         : moment_on_any_stream(store, stream, moment);
}

static WEIR_NOINLINE weir_status release(weir_store *store, const weir_buffer *buffer, weir_side side, void *stream)
{
    weir_hold *hold = find_hold(store, buffer, side, stream);
    if (WEIR_UNLIKELY(!hold))
        return weir_fail(
            WEIR_ERR_STATE,
            "no access to the buffer's %s side is held with this handle and stream; each release needs its own acquire",
            weir_side_name(side));
    if (side == WEIR_SIDE_DEVICE) {
        weir_moment moment;
        weir_history *history = &store->memory[side].history;
        WEIR_TRY(moment_on(store, stream, hold->lane, &moment));
        weir_history_add(history, moment, hold->range, hold->writes);
    }
    remove_hold(store, hold);
    return WEIR_OK;
}

weir_status weir_access_release(weir_buffer *buffer, weir_side side, void *stream)
{
    weir_store *store = weir_buffer_lock(buffer);
    const weir_hold *hold = store->holds;
    weir_history *history = &store->memory[WEIR_SIDE_DEVICE].history;
    weir_moment moment;
    if (WEIR_UNLIKELY(store->hold_count != 1 || hold->handle != buffer || hold->side != side ||
                      hold->stream != stream || !hold->lane || hold->lane != store->ready.lane ||
                      !weir_lane_try_mark(hold->lane, stream, &moment)))
        return weir_store_unlock(store, release(store, buffer, side, stream));
    if (WEIR_UNLIKELY(!weir_history_implies(history, moment, hold->range, hold->writes)))
        weir_history_add(history, moment, hold->range, hold->writes);
    store->hold_count = 0;
    weir_store_unlock_ready(store);
    return WEIR_OK;
}

static weir_status mark_modified(weir_store *store, weir_range range, weir_side side, void *stream)
{
    weir_side_memory *memory = weir_store_memory(store, side);
    weir_moment moment = {0};
    if (!memory->ptr && range.start < range.end)
        return weir_fail(
            WEIR_ERR_STATE,
            "the buffer has no %s side, so a kept pointer to it is stale: it was dropped, spilled or never acquired",
            weir_side_name(side));
    WEIR_TRY(check_holds(store, range, true));
    WEIR_TRY(weir_store_reserve(store));
    if (side == WEIR_SIDE_DEVICE)
        WEIR_TRY(moment_on(store, stream, registered_lane(store, stream), &moment));
    if (!store->external)
        WEIR_TRY(weir_store_claim_range(store, side, range));
    if (moment.lane)
        weir_history_add(&memory->history, moment, range, true);
    weir_store_note_use(store, side);
    return WEIR_OK;
}

weir_status weir_access_mark_modified(weir_buffer *buffer, weir_side side, void *stream)
{
    weir_store *store = weir_buffer_lock(buffer);
    return weir_store_unlock(store, mark_modified(store, buffer->range, side, stream));
}

static weir_status prefetch(weir_store *store, weir_range range, weir_side side, void *stream)
{
    weir_range stale;
    WEIR_TRY(check_holds(store, range, false));
    if (!weir_store_first_stale(store, side, range, &stale))
        return WEIR_OK;
    weir_status status = weir_store_update_on(store, side, range, stream);
    weir_store_note_use(store, side);
    return status;
}

weir_status weir_access_prefetch(weir_buffer *buffer, weir_side side, void *stream)
{
    weir_store *store = weir_buffer_lock(buffer);
    return weir_store_unlock(store, prefetch(store, buffer->range, side, stream));
}

weir_offload_mask weir_access_mask(weir_buffer *buffer)
{
    weir_store *store = weir_buffer_lock(buffer);
    unsigned whole = 0;
    bool written = false;
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        written = written || weir_range_set_meets(&store->valid[side], buffer->range);
        whole |= (unsigned)weir_range_set_covers(&store->valid[side], buffer->range) << side;
    }
    weir_offload_mask mask = store->external ? WEIR_OFFLOAD_EXTERNAL
                             : !written      ? WEIR_OFFLOAD_UNALLOCATED
                             : whole         ? (weir_offload_mask)whole
                                             : WEIR_OFFLOAD_PARTIAL;
    weir_store_unlock(store, WEIR_OK);
    return mask;
}
