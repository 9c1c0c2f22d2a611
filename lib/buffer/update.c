#include "lib/buffer/update.h"

#include <stdlib.h>

#include "lib/base/status.h"
#include "lib/buffer/counters.h"
#include "lib/buffer/spare.h"
#include "lib/stream/registry.h"

#define fail_capturing(stream)                                                                                         \
    weir_fail(WEIR_ERR_UNSUPPORTED,                                                                                    \
              "stream %p is capturing, or tied to a stream that is; acquire a buffer before the capture, and release " \
              "it after the graph's last launch",                                                                      \
              (void *)(stream))

weir_status weir_store_acquire_lane(const weir_store *store, void *stream, weir_lane **lane)
{
    if (store->device == WEIR_NO_DEVICE)
        return weir_fail_no_gpu();
    WEIR_TRY(weir_lane_acquire(stream, store->device, lane));
    return *lane ? WEIR_OK : fail_capturing(stream);
}

weir_status weir_lane_check_can_copy(const weir_lane *lane)
{
    weir_stream_state state = {0};
    if (lane->stream == WEIR_STREAM_LEGACY)
        WEIR_TRY(weir_driver.stream_inspect(lane->device, lane->stream, &state));
    return state.capturing ? fail_capturing(NULL) : WEIR_OK;
}

weir_status weir_store_reserve(weir_store *store)
{
    if (store->hold_count == store->hold_capacity) {
        size_t capacity = 2 * store->hold_capacity + 2;
        weir_hold *holds = realloc(store->holds, capacity * sizeof *holds);
        if (!holds)
            return weir_fail_metadata();
        store->holds = holds;
        store->hold_capacity = capacity;
    }
    /* Beyond the held accesses: this one, a new block's previous owner, and a prefetch's two entries. */
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        if (!weir_history_reserve(&store->memory[side].history, store->hold_count + 4))
            return weir_fail_metadata();
    }
    return WEIR_OK;
}

weir_status weir_store_provide(weir_store *store, weir_side side, weir_lane *lane)
{
    weir_side_memory *memory = weir_store_memory(store, side);
    if (memory->ptr || store->bytes == 0)
        return WEIR_OK;
    if (store->external)
        return weir_fail(WEIR_ERR_STATE, "the buffer is managed by someone else, who gave it no %s side",
                         weir_side_name(side));
    weir_store_note_use(store, side);
    return weir_store_allocate(store, (weir_side)(memory - store->memory), memory, lane, store->bytes);
}

bool weir_store_first_stale(const weir_store *store, weir_side side, weir_range range, weir_range *stale)
{
    /* The two sets leapfrog, so a stretch where the other side has nothing is passed in one step. */
    for (weir_range gap, part; weir_range_set_first_gap(&store->valid[side], range, &gap); range.start = part.start) {
        if (!weir_range_set_first_part(&store->valid[weir_other_side(side)], (weir_range){gap.start, range.end}, &part))
            break;
        *stale = (weir_range){part.start, weir_min(part.end, gap.end)};
        if (stale->start < stale->end)
            return true;
    }
    return false;
}

weir_status weir_store_claim_range(weir_store *store, weir_side side, weir_range range)
{
    weir_range_set *other = &store->valid[weir_other_side(side)];
    if (!weir_range_set_reserve(&store->valid[side]) || !weir_range_set_reserve(other))
        return weir_fail_metadata();
    weir_range_set_add(&store->valid[side], range);
    weir_range_set_remove(other, range);
    return WEIR_OK;
}

static weir_status prefetch_part(weir_store *store, weir_side side, weir_range part, const weir_lane *lane)
{
    int location = side == WEIR_SIDE_HOST ? WEIR_CPU : store->device;
    WEIR_TRY(weir_driver.prefetch(lane->device, weir_store_memory(store, side)->ptr + part.start, part.end - part.start,
                                  location, lane->stream));
    atomic_fetch_add(&weir_buffer_counters[WEIR_PREFETCHES], 1);
    return weir_store_claim_range(store, side, part);
}

static weir_status copy_part(weir_store *store, weir_side side, weir_range part, const weir_lane *lane)
{
    size_t bytes = part.end - part.start;
    if (!weir_range_set_reserve(&store->valid[side]))
        return weir_fail_metadata();
    WEIR_TRY(weir_driver.copy(lane->device, store->memory[side].ptr + part.start,
                              store->memory[weir_other_side(side)].ptr + part.start, bytes, lane->stream));
    weir_range_set_add(&store->valid[side], part);
    atomic_fetch_add(&weir_buffer_counters[WEIR_COPIES_TO_HOST + side], 1);
    atomic_fetch_add(&weir_buffer_counters[WEIR_BYTES_TO_HOST + side], bytes);
    return WEIR_OK;
}

static weir_range span_of_stale(const weir_store *store, weir_side side, weir_range range)
{
    weir_range span = {0, 0};
    for (weir_range part; weir_store_first_stale(store, side, range, &part); range.start = part.end)
        span = (weir_range){span.end ? span.start : part.start, part.end};
    return span;
}

/* All the parts count as one piece of work over their span, so that many of them cost one round of ordering. */
weir_status weir_store_update(weir_store *store, weir_side side, weir_range range, weir_lane *lane)
{
    weir_range span = span_of_stale(store, side, range);
    weir_history *target = weir_store_history(store, side);
    weir_history *source = weir_store_history(store, weir_other_side(side));
    if (span.end == 0)
        return WEIR_OK;
    WEIR_TRY(weir_lane_check_can_copy(lane));
    WEIR_TRY(weir_store_reserve(store));
    WEIR_TRY(weir_store_provide(store, side, lane));
    WEIR_TRY(weir_history_order(source, lane, span, false));
    WEIR_TRY(weir_history_order(target, lane, span, true));

    weir_status status = WEIR_OK;
    for (weir_range rest = span, part; status == WEIR_OK && weir_store_first_stale(store, side, rest, &part);
         rest.start = part.end)
        status = (store->managed ? prefetch_part : copy_part)(store, side, part, lane);
    weir_moment now = weir_lane_now(lane);
    weir_history_add(source, now, span, false);
    weir_history_add(target, now, span, true);
    return status;
}

weir_status weir_store_update_on(weir_store *store, weir_side side, weir_range range, void *stream)
{
    weir_lane *lane;
    WEIR_TRY(weir_store_acquire_lane(store, stream, &lane));
    weir_status status = weir_store_update(store, side, range, lane);
    weir_lane_release(lane);
    return status;
}

weir_status weir_store_evacuate(weir_store *store, weir_side side, void *stream)
{
    weir_side other = weir_other_side(side);
    weir_range stale;
    if (weir_store_first_stale(store, other, WEIR_EVERY_BYTE, &stale))
        WEIR_TRY(weir_store_update_on(store, other, WEIR_EVERY_BYTE, stream));
    WEIR_TRY(weir_side_memory_settle(&store->memory[side]));
    weir_side_memory_release(&store->memory[side]);
    weir_range_set_clear(&store->valid[side]);
    return WEIR_OK;
}
