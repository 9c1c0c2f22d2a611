/* A lane owns a ring of events, and records them again with no regard for readers. That is safe because a new record
 * only moves an event later on the same stream, and a fence's epoch is raised only after the record. */
#include "lib/stream/fence.h"

#include "lib/backend/backend.h"
#include "lib/base/clock.h"
#include "lib/base/nvtx.h"
#include "lib/base/status.h"
#include "lib/stream/streamless.h"

enum {
    /* Enough calls to bridge two misses of a stream that keeps wanting the lane's memory. */
    OWED_FENCES = 256,
    PATIENCE_MILLISECONDS = 100
};

typedef enum {
    SEAL_IDENTIFIED, /* As the next, and the call has just asked the driver for the stream's id. */
    SEAL_OWN,        /* By the stream's user, during a call that passed the stream. */
    SEAL_IF_ROOM,    /* Late. Gives up rather than push back a pending fence, which may then never complete. */
    SEAL_REGARDLESS
} seal_reason;

_Thread_local bool weir_sparing_capture;
_Thread_local bool weir_sparing_default_stream;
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

/* The driver's calls for a fence. `*recorded` is false if the stream turns out to be capturing. */
static WEIR_NOINLINE weir_status record_carefully(weir_lane *lane, weir_fence *fence, void *event, void *stream,
                                                  bool maybe_capturing, bool *recorded)
{
    weir_stream_state state = {0};
    if (maybe_capturing)
        WEIR_TRY(weir_driver.stream_inspect(lane->device, stream, &state));
    *recorded = !state.capturing;
    if (state.capturing)
        return WEIR_OK;
    if (!event)
        WEIR_TRY(ensure_event(lane, fence, &event));
    return weir_driver.event_record(lane->device, event, stream);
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
    bool maybe_capturing = stream && lane->lends_stream;
    weir_lock_release(&lane->lock);

    bool recorded = true;
    weir_status status = reason == SEAL_IDENTIFIED && event && weir_driver.event_record_own
                             ? weir_driver.event_record_own(event, stream)
                             : record_carefully(lane, fence, event, stream, maybe_capturing, &recorded);

    weir_lock_acquire(&lane->lock);
    if (status == WEIR_OK && recorded && *epoch > fence->epoch) {
        fence->epoch = *epoch;
        fence->late = reason > SEAL_OWN;
        lane->sealed = weir_max(lane->sealed, *epoch);
    }
    lane->borrowers--;
    return status;
}

static weir_status seal_and_unlock(weir_lane *lane, seal_reason reason, uint64_t *epoch)
{
    weir_status status = seal(lane, reason, epoch);
    weir_lock_release(&lane->lock);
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
    uint64_t epoch;
    weir_lock_acquire(&lane->lock);
    bool spared = lane->type == WEIR_LANE_STREAM ? weir_sparing_default_stream && lane->stream == WEIR_STREAM_LEGACY
                                                 : weir_sparing_capture;
    if (moment.epoch > lane->sealed && lane->lends_stream && !spared)
        return seal_and_unlock(lane, reason, &epoch);
    weir_lock_release(&lane->lock);
    return WEIR_OK;
}

weir_status weir_lane_mark(weir_lane *lane, weir_fence_policy policy, uint64_t *epoch)
{
    weir_lock_acquire(&lane->lock);
    bool fence_now = lane->type == WEIR_LANE_STREAM &&
                     (weir_lane_is_registered_as(lane, NULL) || lane->owed_fences > 0 || policy == WEIR_PROMPT_FENCES);
    if (!fence_now) {
        *epoch = lane->epoch;
        weir_lock_release(&lane->lock);
        return WEIR_OK;
    }
    lane->owed_fences -= lane->owed_fences > 0;
    /* One query now and then frees the whole ring; one for each free would double its cost. */
    bool ring_is_stale = lane->overwrites >= WEIR_LANE_FENCES;
    if (ring_is_stale)
        lane->overwrites = 0;
    WEIR_TRY(seal_and_unlock(lane, SEAL_OWN, epoch));
    return ring_is_stale ? poll_fences(lane) : WEIR_OK;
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

weir_status weir_moment_poll(weir_moment moment, weir_fence_policy policy)
{
    if (weir_moment_passed(moment))
        return WEIR_OK;
    if (moment.lane->type == WEIR_LANE_ALL_DEVICES)
        return weir_all_devices_advance(moment.epoch, policy, weir_moment_poll);
    if (policy == WEIR_ANY_FENCES)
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

weir_status weir_moment_poll_patiently(weir_moment moment)
{
    if (weir_sparing_capture)
        return WEIR_OK;
    if (!weir_driver.has_device_events || weir_moment_passed(moment))
        return weir_moment_await(moment, WEIR_ANY_FENCES);
    weir_status status = WEIR_OK;
    uint64_t deadline = weir_milliseconds_on(CLOCK_MONOTONIC) + PATIENCE_MILLISECONDS;
    begin_wait(moment.lane);
    for (unsigned round = 0;
         status == WEIR_OK && !weir_moment_passed(moment) && weir_milliseconds_on(CLOCK_MONOTONIC) < deadline;
         weir_back_off(&round))
        status = weir_moment_poll(moment, WEIR_ANY_FENCES);
    return weir_range_end(status);
}

/* The oldest pending fence that covers the moment. Its event is NULL if there is none. */
static weir_fence find_fence(weir_moment moment, weir_fence_policy policy)
{
    weir_fence pending[WEIR_LANE_FENCES];
    unsigned count = pending_fences(moment.lane, pending);
    for (unsigned index = 0; index < count; index++) {
        if (pending[index].epoch >= moment.epoch && (policy == WEIR_ANY_FENCES || !pending[index].late))
            return pending[index];
    }
    return (weir_fence){0};
}

/* The host waits for a fence that covers the moment, or the `follower`'s stream does. `*reached` is its epoch, or 0. */
static weir_status wait_for_fence(weir_moment moment, weir_fence_policy policy, const weir_lane *follower,
                                  uint64_t *reached)
{
    if (policy == WEIR_ANY_FENCES)
        WEIR_TRY(seal_late(moment, SEAL_REGARDLESS));
    begin_event_use(moment.lane);
    weir_fence fence = find_fence(moment, policy);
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

bool weir_moment_request_fence(weir_moment moment, weir_fence_policy policy)
{
    if (policy == WEIR_ANY_FENCES || weir_moment_passed(moment))
        return true;
    if (moment.lane->type != WEIR_LANE_STREAM)
        return false;
    weir_lock_acquire(&moment.lane->lock);
    moment.lane->owed_fences = OWED_FENCES;
    weir_lock_release(&moment.lane->lock);
    return find_fence(moment, policy).event != NULL;
}

uint64_t weir_lane_end_epoch(weir_lane *lane)
{
    weir_lock_acquire(&lane->lock);
    uint64_t epoch = lane->epoch++;
    weir_lock_release(&lane->lock);
    return epoch;
}

static weir_status synchronize_device(weir_lane *lane)
{
    uint64_t epoch = weir_lane_end_epoch(lane);
    begin_wait(lane);
    WEIR_TRY(weir_range_end(weir_driver.device_synchronize(lane->device)));
    weir_lane_complete(lane, epoch);
    return WEIR_OK;
}

weir_status weir_moment_await(weir_moment moment, weir_fence_policy policy)
{
    if (weir_moment_passed(moment))
        return WEIR_OK;
    if (moment.lane->type == WEIR_LANE_ALL_DEVICES)
        return weir_all_devices_advance(moment.epoch, policy, weir_moment_await);
    if (moment.lane->type == WEIR_LANE_DEVICE && !weir_driver.has_device_events)
        return policy == WEIR_ANY_FENCES && !weir_sparing_capture ? synchronize_device(moment.lane) : WEIR_OK;
    uint64_t reached;
    WEIR_TRY(wait_for_fence(moment, policy, NULL, &reached));
    weir_lane_complete(moment.lane, reached);
    return WEIR_OK;
}

weir_status weir_moment_order_before(weir_moment moment, weir_fence_policy policy, weir_lane *follower,
                                     uint64_t *reached)
{
    *reached = 0;
    if (!weir_moment_passed(moment))
        WEIR_TRY(wait_for_fence(moment, policy, follower, reached));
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
