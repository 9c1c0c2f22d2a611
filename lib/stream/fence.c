/* A lane owns a ring of events, and records them again with no regard for readers. That is safe because a new record
 * only moves an event later on the same stream, and a fence's epoch is raised only after the record. */
#include "lib/stream/fence.h"

#include "lib/backend/backend.h"
#include "lib/base/clock.h"
#include "lib/base/nvtx.h"
#include "lib/base/status.h"

/* The all-devices lane has no events. Its one fence is an epoch on each device's lane. */
typedef struct {
    uint64_t epoch;
    uint64_t device_epochs[WEIR_MAX_DEVICES];
} joint_fence;

typedef enum {
    SEAL_IDENTIFIED, /* As the next, and the call has just asked the driver for the stream's id. */
    SEAL_OWN,        /* By the stream's user, during a call that passed the stream. */
    SEAL_IF_ROOM,    /* Late. Gives up rather than push back a pending fence, which may then never complete. */
    SEAL_REGARDLESS
} seal_reason;

static joint_fence newest_joint_fence; /* Guarded by the all-devices lane's lock. */
static atomic_uint_fast64_t event_count;

uint64_t weir_fence_event_count(void)
{
    return atomic_load(&event_count);
}

/* Between these two, weir_lane_drop_fences leaves the lane's events alive. */
static void begin_event_use(weir_lane *lane)
{
    atomic_fetch_add(&lane->event_users, 1);
}

static weir_status end_event_use(weir_lane *lane, weir_status status)
{
    atomic_fetch_sub(&lane->event_users, 1);
    return status;
}

static weir_status ensure_event(weir_lane *lane, weir_fence *fence, void **event)
{
    void *created;
    WEIR_TRY(weir_driver.event_create(lane->device, &created));
    weir_lock_acquire(&lane->lock);
    bool needed = fence->event == NULL;
    if (needed)
        fence->event = created;
    *event = fence->event;
    weir_lock_release(&lane->lock);
    if (needed)
        atomic_fetch_add(&event_count, 1);
    else
        weir_driver.event_destroy(lane->device, created);
    return WEIR_OK;
}

/* Under the lock. A full ring leaves its older half to complete, and records the newer half again in turn. A stream
 * that waits for a recent free then need not wait for the very latest, however far ahead the host runs. */
static weir_fence *choose_fence(weir_lane *lane, seal_reason reason)
{
    uint64_t completed = weir_lane_completed(lane);
    weir_fence *newest = &lane->fences[lane->cursor];
    unsigned next = (lane->cursor + 1) % WEIR_LANE_FENCES;
    if (newest->epoch <= completed)
        return newest;
    if (lane->fences[next].epoch <= completed) {
        lane->cursor = next;
        return &lane->fences[next];
    }
    unsigned turn = WEIR_LANE_FENCES / 2 + lane->overwrites++ % (WEIR_LANE_FENCES / 2);
    return reason == SEAL_IF_ROOM ? NULL : &lane->fences[(next + turn) % WEIR_LANE_FENCES];
}

static weir_status poll_fences(weir_lane *lane);

/* The driver's calls for a fence. `*recorded` is false if a capture forbids it. */
static WEIR_NOINLINE weir_status record_carefully(weir_lane *lane, weir_fence *fence, void *event, void *stream,
                                                  seal_reason reason, bool is_lent, bool *recorded)
{
    weir_stream_state state = {0};
    bool behind = reason > SEAL_OWN && stream == WEIR_STREAM_LEGACY && weir_driver.event_record_behind_default;
    if (!behind && stream && is_lent) /* Nobody has asked, and a promise may be broken. */
        WEIR_TRY(weir_driver.stream_inspect(lane->device, stream, &state));
    *recorded = !state.capturing;
    if (state.capturing)
        return WEIR_OK;
    if (!event)
        WEIR_TRY(ensure_event(lane, fence, &event));
    return behind ? weir_driver.event_record_behind_default(lane->device, event)
                  : weir_driver.event_record(lane->device, event, stream);
}

/* Called and left with the lock, which it releases in between. `*epoch` is the epoch that it ended, or tried to. */
WEIR_INLINE weir_status seal(weir_lane *lane, seal_reason reason, uint64_t *epoch)
{
    weir_fence *fence = choose_fence(lane, reason);
    *epoch = lane->epoch;
    if (!fence)
        return WEIR_OK;
    atomic_store_explicit(&lane->epoch, *epoch + 1, memory_order_release);
    lane->borrowers++;
    void *event = fence->event;
    void *stream = lane->stream;
    bool is_lent = lane->lends_stream;
    weir_lock_release(&lane->lock);

    bool recorded = true;
    weir_status status = reason == SEAL_IDENTIFIED && event && weir_driver.event_record_own
                             ? weir_driver.event_record_own(event, stream)
                             : record_carefully(lane, fence, event, stream, reason, is_lent, &recorded);

    weir_lock_acquire(&lane->lock);
    if (status == WEIR_OK && recorded && *epoch > fence->epoch) {
        fence->epoch = *epoch;
        lane->sealed = weir_max(lane->sealed, *epoch);
    }
    lane->borrowers--;
    return status;
}

bool weir_lane_try_seal(weir_lane *lane, uint64_t *epoch)
{
    return lane->overwrites < WEIR_LANE_FENCES && seal(lane, SEAL_IDENTIFIED, epoch) == WEIR_OK &&
           lane->sealed >= *epoch;
}

static weir_status seal_late(weir_moment moment, seal_reason reason)
{
    weir_lane *lane = moment.lane;
    weir_status status = WEIR_OK;
    uint64_t epoch;
    if (lane->type == WEIR_LANE_DEVICE && !weir_device_events_enter())
        return WEIR_OK;
    weir_lock_acquire(&lane->lock);
    if (moment.epoch > lane->sealed && lane->lends_stream)
        status = seal(lane, reason, &epoch);
    weir_lock_release(&lane->lock);
    if (lane->type == WEIR_LANE_DEVICE)
        weir_device_events_leave();
    return status;
}

weir_status weir_lane_mark(weir_lane *lane, bool fenced, uint64_t *epoch)
{
    weir_lock_acquire(&lane->lock);
    if (lane->type != WEIR_LANE_STREAM || !(fenced || weir_lane_is_registered_as(lane, NULL))) {
        *epoch = lane->epoch;
        weir_lock_release(&lane->lock);
        return WEIR_OK;
    }
    /* One query now and then frees the whole ring; one for each free would double its cost. */
    bool ring_is_stale = lane->overwrites >= WEIR_LANE_FENCES;
    if (ring_is_stale)
        lane->overwrites = 0;
    weir_status status = seal(lane, SEAL_OWN, epoch);
    weir_lock_release(&lane->lock);
    return status == WEIR_OK && ring_is_stale ? poll_fences(lane) : status;
}

/* Copies the fences that are not known to be complete, oldest first. */
static unsigned pending_fences(weir_lane *lane, weir_fence pending[WEIR_LANE_FENCES])
{
    unsigned count = 0;
    weir_lock_acquire(&lane->lock);
    uint64_t completed = weir_lane_completed(lane);
    for (unsigned step = 1; lane->sealed > completed && step <= WEIR_LANE_FENCES; step++) {
        weir_fence fence = lane->fences[(lane->cursor + step) % WEIR_LANE_FENCES];
        if (fence.epoch <= completed)
            continue;
        unsigned place = count++;
        for (; place > 0 && pending[place - 1].epoch > fence.epoch; place--)
            pending[place] = pending[place - 1];
        pending[place] = fence;
    }
    weir_lock_release(&lane->lock);
    return count;
}

/* A binary search that starts at the two ends, since most lanes are either idle or far behind. */
static weir_status poll_fences(weir_lane *lane)
{
    weir_fence pending[WEIR_LANE_FENCES];
    begin_event_use(lane);
    unsigned low = 0;
    unsigned high = pending_fences(lane, pending);
    for (unsigned round = 0; low < high; round++) {
        unsigned probe = round == 0 ? high - 1 : round == 1 ? low : (low + high) / 2;
        bool done;
        weir_status status = weir_driver.event_query(lane->device, pending[probe].event, &done);
        if (status != WEIR_OK)
            return end_event_use(lane, status);
        if (done) {
            weir_lane_complete(lane, pending[probe].epoch);
            low = probe + 1;
        } else {
            high = probe;
        }
    }
    return end_event_use(lane, WEIR_OK);
}

/* Activity is asked after the epoch ends, so a device that is inactive then had no work from before it. */
static weir_status seal_jointly(weir_lane *all, joint_fence *fence)
{
    *fence = (joint_fence){.epoch = weir_lane_end_epoch(all).epoch};
    for (int device = 0; device < weir_driver.device_count; device++) {
        bool active;
        WEIR_TRY(weir_driver.device_is_active(device, &active));
        fence->device_epochs[device] = active ? atomic_load(&weir_device_lane(device)->epoch) : 0;
    }
    weir_lock_acquire(&all->lock);
    if (fence->epoch > newest_joint_fence.epoch)
        newest_joint_fence = *fence;
    weir_lock_release(&all->lock);
    return WEIR_OK;
}

static weir_status advance_to(weir_lane *all, const joint_fence *fence, weir_status (*advance)(weir_moment))
{
    bool passed = true;
    for (int device = 0; device < weir_driver.device_count; device++) {
        weir_moment moment = {weir_device_lane(device), fence->device_epochs[device]};
        WEIR_TRY(advance(moment));
        passed = passed && weir_moment_passed(moment);
    }
    if (passed)
        weir_lane_complete(all, fence->epoch);
    return WEIR_OK;
}

/* A pending fence is left to complete; replacing it at every poll could starve the lane. */
static weir_status advance_jointly(weir_moment moment, weir_status (*advance)(weir_moment))
{
    weir_lock_acquire(&moment.lane->lock);
    joint_fence fence = newest_joint_fence;
    weir_lock_release(&moment.lane->lock);
    WEIR_TRY(advance_to(moment.lane, &fence, advance));
    if (weir_moment_passed(moment) || weir_lane_completed(moment.lane) < fence.epoch)
        return WEIR_OK;
    WEIR_TRY(seal_jointly(moment.lane, &fence));
    return advance_to(moment.lane, &fence, advance);
}

weir_status weir_moment_poll(weir_moment moment)
{
    if (weir_moment_passed(moment))
        return WEIR_OK;
    if (moment.lane->type == WEIR_LANE_ALL_DEVICES)
        return advance_jointly(moment, weir_moment_poll);
    WEIR_TRY(seal_late(moment, SEAL_IF_ROOM));
    return poll_fences(moment.lane);
}

static void begin_wait(const weir_lane *lane)
{
    if (lane->type == WEIR_LANE_ALL_DEVICES)
        WEIR_RANGE_BEGIN(0, "wait for all devices");
    else
        WEIR_RANGE_BEGIN(0, "wait for %sdevice %d", lane->type == WEIR_LANE_STREAM ? "a stream of " : "", lane->device);
}

bool weir_lane_has_pending_fence(weir_lane *lane)
{
    weir_lock_acquire(&lane->lock);
    bool has = lane->sealed > weir_lane_completed(lane);
    weir_lock_release(&lane->lock);
    return has;
}

static bool is_worth_a_wait(weir_lane *lane, size_t stake)
{
    bool joint = lane->type == WEIR_LANE_ALL_DEVICES && weir_device_events_are_safe();
    weir_lock_acquire(&lane->lock);
    uint64_t completed = weir_lane_completed(lane);
    bool worth = (joint || lane->sealed > completed) &&
                 (lane->stalled_epoch != completed + 1 || stake / 2 >= lane->stalled_stake);
    weir_lock_release(&lane->lock);
    return worth;
}

weir_status weir_moment_await_until(weir_moment moment, uint64_t deadline, size_t stake)
{
    weir_lane *lane = moment.lane;
    if (deadline == WEIR_NO_DEADLINE)
        return weir_moment_await(moment);
    weir_status status = weir_moment_poll(moment);
    if (status != WEIR_OK || weir_moment_passed(moment) || deadline == 0 || !is_worth_a_wait(lane, stake))
        return status;
    begin_wait(lane);
    for (unsigned round = 0; status == WEIR_OK && !weir_moment_passed(moment) && weir_deadline_in(0) < deadline;
         weir_back_off(&round))
        status = weir_moment_poll(moment);
    if (!weir_moment_passed(moment)) {
        weir_lock_acquire(&lane->lock);
        lane->stalled_epoch = weir_lane_completed(lane) + 1;
        lane->stalled_stake = stake;
        weir_lock_release(&lane->lock);
    }
    return weir_range_end(status);
}

/* The oldest pending fence that covers the moment. Its event is NULL if there is none. */
static weir_fence find_fence(weir_moment moment)
{
    weir_fence pending[WEIR_LANE_FENCES];
    unsigned count = pending_fences(moment.lane, pending);
    for (unsigned index = 0; index < count; index++) {
        if (pending[index].epoch >= moment.epoch)
            return pending[index];
    }
    return (weir_fence){0};
}

/* The host waits for a fence that covers the moment, or the `follower`'s stream does. `*reached` is its epoch, or 0. */
static weir_status wait_for_fence(weir_moment moment, const weir_lane *follower, uint64_t *reached)
{
    WEIR_TRY(seal_late(moment, SEAL_REGARDLESS));
    begin_event_use(moment.lane);
    weir_fence fence = find_fence(moment);
    weir_status status = WEIR_OK;
    if (fence.event && follower) {
        status = weir_driver.stream_wait(follower->device, follower->stream, fence.event);
    } else if (fence.event) {
        begin_wait(moment.lane);
        status = weir_range_end(weir_driver.event_synchronize(moment.lane->device, fence.event));
    }
    *reached = fence.epoch;
    return end_event_use(moment.lane, status);
}

weir_status weir_moment_await(weir_moment moment)
{
    weir_lane *lane = moment.lane;
    uint64_t reached;
    if (weir_moment_passed(moment))
        return WEIR_OK;
    if (lane->type == WEIR_LANE_ALL_DEVICES)
        return advance_jointly(moment, weir_moment_await);
    bool is_beyond = weir_moment_is_beyond_horizon(moment);
    WEIR_TRY(wait_for_fence(moment, NULL, &reached));
    weir_lane_complete(lane, reached);
    /* A registered stream that has no fence now is capturing against its promise, and its frees may be the graph's. */
    if (weir_moment_passed(moment) ||
        (lane->type != WEIR_LANE_DEVICE && lane->stream != WEIR_STREAM_LEGACY && !is_beyond))
        return WEIR_OK;
    moment = weir_lane_end_epoch(lane);
    begin_wait(weir_device_lane(lane->device));
    WEIR_TRY(weir_range_end(weir_device_outlast(lane->device)));
    weir_lane_complete(lane, moment.epoch);
    return WEIR_OK;
}

weir_status weir_moment_order_before(weir_moment moment, weir_lane *follower, uint64_t *reached)
{
    *reached = 0;
    if (!weir_moment_passed(moment))
        WEIR_TRY(wait_for_fence(moment, follower, reached));
    *reached = weir_max(*reached, weir_lane_completed(moment.lane));
    return WEIR_OK;
}

weir_status weir_lane_follow_itself(weir_lane *lane)
{
    weir_fence pending[WEIR_LANE_FENCES];
    unsigned count = pending_fences(lane, pending);
    return count ? weir_driver.stream_wait(lane->device, lane->stream, pending[count - 1].event) : WEIR_OK;
}

void weir_lane_drop_fences(weir_lane *lane, bool destroyed)
{
    void *events[WEIR_LANE_FENCES];
    weir_lock_acquire(&lane->lock);
    weir_lane_complete(lane, lane->epoch++);
    for (unsigned index = 0; index < WEIR_LANE_FENCES; index++) {
        events[index] = lane->fences[index].event;
        lane->fences[index] = (weir_fence){0};
    }
    for (unsigned round = 0; lane->borrowers > 0 || atomic_load(&lane->event_users) > 0;) {
        weir_lock_release(&lane->lock);
        weir_back_off(&round);
        weir_lock_acquire(&lane->lock);
    }
    weir_lock_release(&lane->lock);
    for (unsigned index = 0; index < WEIR_LANE_FENCES; index++) {
        if (events[index] && (destroyed || weir_driver.events_survive_reset))
            weir_driver.event_destroy(lane->device, events[index]);
        atomic_fetch_sub(&event_count, events[index] != NULL);
    }
}

void weir_device_lanes_drop_fences(void)
{
    for (int device = 0; device < weir_driver.device_count; device++)
        weir_lane_drop_fences(weir_device_lane(device), true);
    newest_joint_fence = (joint_fence){0};
}
