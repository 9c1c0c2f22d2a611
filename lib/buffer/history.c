#include "lib/buffer/history.h"

#include <stdlib.h>

#include "lib/base/status.h"
#include "lib/stream/fence.h"

enum {
    ENTRIES_PER_LANE = 8
};

bool weir_history_reserve(weir_history *history, size_t more)
{
    if (history->count + more <= history->capacity)
        return true;
    size_t capacity = 2 * (history->count + more);
    weir_work *entries = realloc(history->entries, capacity * sizeof *entries);
    if (entries)
        *history = (weir_history){entries, history->count, capacity};
    return entries != NULL;
}

static size_t distance(weir_range a, weir_range b)
{
    return weir_excess(weir_max(a.start, b.start), weir_min(a.end, b.end));
}

/* A read that merged with a write would hold up other readers, so the two stay apart. */
static weir_work *crowded_neighbour(weir_history *history, const weir_lane *lane, weir_range range, bool writes)
{
    weir_work *nearest = NULL;
    size_t alike = 0;
    for (weir_work *work = history->entries; work < history->entries + history->count; work++) {
        if (work->moment.lane != lane || work->writes != writes)
            continue;
        alike++;
        if (!nearest || distance(work->range, range) < distance(nearest->range, range))
            nearest = work;
    }
    return alike >= ENTRIES_PER_LANE ? nearest : NULL;
}

void weir_history_add(weir_history *history, weir_moment moment, weir_range range, bool writes)
{
    for (size_t index = history->count; index-- > 0;) {
        weir_work *work = &history->entries[index];
        bool comes_before =
            work->moment.lane == moment.lane ? work->moment.epoch <= moment.epoch : work->follower == moment.lane;
        bool superseded = comes_before && (writes || !work->writes) && weir_range_contains(range, work->range);
        if ((superseded || weir_moment_passed(work->moment)) && index != --history->count)
            *work = history->entries[history->count];
    }
    weir_work *entry =
        history->count < ENTRIES_PER_LANE ? NULL : crowded_neighbour(history, moment.lane, range, writes);
    if (entry) {
        range = (weir_range){weir_min(range.start, entry->range.start), weir_max(range.end, entry->range.end)};
        moment.epoch = weir_max(moment.epoch, entry->moment.epoch);
    } else {
        entry = &history->entries[history->count++];
    }
    *entry = (weir_work){moment, range, NULL, writes};
}

weir_status weir_moment_require(weir_moment moment)
{
    WEIR_TRY(weir_moment_await(moment));
    if (!weir_moment_passed(moment))
        return weir_fail(WEIR_ERR_STATE,
                         "the buffer was last used on a stream that a graph capture now blocks; end the capture first");
    return WEIR_OK;
}

static weir_status follow(weir_lane *lane, weir_moment moment)
{
    uint64_t reached;
    WEIR_TRY(weir_moment_poll(moment));
    WEIR_TRY(weir_moment_order_before(moment, lane, &reached));
    return reached >= moment.epoch ? WEIR_OK : weir_moment_require(moment);
}

weir_status weir_history_order(weir_history *history, weir_lane *lane, weir_range range, bool writes)
{
    weir_history rest = *history;
    for (weir_work *work; (work = weir_history_conflict(&rest, lane, range, writes));) {
        WEIR_TRY(follow(lane, work->moment));
        /* Another lane could pass to a new stream with this wait still unfenced. */
        if (!weir_lane_is_registered_as(lane, NULL))
            work->follower = lane;
        rest.count -= (size_t)(work + 1 - rest.entries);
        rest.entries = work + 1;
    }
    return WEIR_OK;
}

weir_status weir_history_await(const weir_history *history, weir_range range, bool writes)
{
    for (const weir_work *work; (work = weir_history_conflict(history, NULL, range, writes));)
        WEIR_TRY(weir_moment_require(work->moment));
    return WEIR_OK;
}

weir_moment weir_lane_now(weir_lane *lane)
{
    weir_moment moment = {lane, 0};
    if (weir_lane_mark(lane, false, &moment.epoch) != WEIR_OK) {
        moment.lane = weir_device_lane(lane->device); /* Marking this one calls no driver. */
        weir_lane_mark(moment.lane, false, &moment.epoch);
    }
    return moment;
}

void weir_history_clear(weir_history *history)
{
    free(history->entries);
    *history = (weir_history){0};
}
