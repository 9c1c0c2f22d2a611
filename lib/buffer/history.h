/* history.h: the queued work that may still be reading or writing one piece of memory.
 *
 * It stays short. Finished work drops out, and past a few entries for one lane the nearest two merge, which can only
 * add waits. Lock: the caller's. */
#pragma once

#include "lib/buffer/range_set.h"
#include "lib/stream/lane.h"

typedef struct {
    weir_moment moment;
    weir_range range;
    const weir_lane *follower; /* A lane that is known to have waited for this. */
    bool writes;
} weir_work;

typedef struct {
    weir_work *entries;
    size_t count;
    size_t capacity;
} weir_history;

/* Makes room for this many more entries. False if the host is out of memory. */
bool weir_history_reserve(weir_history *history, size_t more);

/* Needs room for one entry. */
void weir_history_add(weir_history *history, weir_moment moment, weir_range range, bool writes);

/* Whether the newest entry says all that this one would. It does for repeated accesses until the lane is fenced. */
WEIR_INLINE bool weir_history_implies(const weir_history *history, weir_moment moment, weir_range range, bool writes)
{
    const weir_work *work = history->count ? &history->entries[history->count - 1] : NULL;
    return work && work->moment.lane == moment.lane && work->moment.epoch == moment.epoch && work->writes >= writes &&
           weir_range_contains(work->range, range);
}

/* Work that an access must wait for, or NULL. `lane` is the access's, or NULL for the host. */
WEIR_INLINE weir_work *weir_history_conflict(const weir_history *history, const weir_lane *lane, weir_range range,
                                             bool writes)
{
    for (size_t index = 0; index < history->count; index++) {
        weir_work *work = &history->entries[index];
        if (work->moment.lane != lane && (writes || work->writes) && weir_ranges_overlap(work->range, range) &&
            !(lane && work->follower == lane) && !weir_moment_passed(work->moment))
            return work;
    }
    return NULL;
}

/* Makes the lane's stream wait for all conflicting work. */
weir_status weir_history_order(weir_history *history, weir_lane *lane, weir_range range, bool writes);

/* Blocks the host until the moment has passed, or fails. */
weir_status weir_moment_require(weir_moment moment);

/* Blocks the host until all conflicting work is done. */
weir_status weir_history_await(const weir_history *history, weir_range range, bool writes);

/* A moment after all the work queued on a pinned lane. It cannot fail, since the work is queued whatever happens. */
weir_moment weir_lane_now(weir_lane *lane);

void weir_history_clear(weir_history *history);
