/* fence.h: records, polls and awaits the fences of a lane. The caller holds no lock. */
#pragma once

#include "lib/stream/lane.h"

/* Which fences a caller may use. A late one is recorded when somebody wants the memory, not at the free. */
typedef enum {
    WEIR_PROMPT_FENCES,
    WEIR_ANY_FENCES
} weir_fence_policy;

/* Set while the thread serves a capturing stream. No fence for a whole device is then made, as it would ruin that. */
extern WEIR_HIDDEN _Thread_local bool weir_sparing_capture;

/* Set as well while the capture is another thread's, which may at any moment draw in a stream that takes turns with the
 * default stream. That then gets no late fence either. */
extern WEIR_HIDDEN _Thread_local bool weir_sparing_default_stream;

/* Gives an epoch that comes after all the work queued on the lane so far. For a stream, only its user may call this.
 * It records a fence if nobody could later, if one is owed, or if the policy rules out late ones. */
weir_status weir_lane_mark(weir_lane *lane, weir_fence_policy policy, uint64_t *epoch);

/* The quick form, for the user of an unregistered stream that the driver has just identified. Unlike the others here,
 * it is called and left with the lane's lock. If it is false, try weir_lane_mark. */
bool weir_lane_try_seal(weir_lane *lane, uint64_t *epoch);

/* Ends an epoch with no fence, for a caller that will wait for the whole device and then complete it. */
uint64_t weir_lane_end_epoch(weir_lane *lane);

/* Finds out, without waiting, how far the lane has come towards the moment. */
weir_status weir_moment_poll(weir_moment moment, weir_fence_policy policy);

/* Polls a late fence for a short while. The work behind it may be waiting for the caller, so this always gives up in
 * the end, except on a driver that has nothing to poll. */
weir_status weir_moment_poll_patiently(weir_moment moment);

/* Whether a wait under this policy can reach the moment. If not, asks the lane's next calls for fences. */
bool weir_moment_request_fence(weir_moment moment, weir_fence_policy policy);

/* Blocks the host. The moment has passed afterwards, unless no fence could be had. */
weir_status weir_moment_await(weir_moment moment, weir_fence_policy policy);

/* Makes the later work of the caller's own stream wait for the moment.
 * `*reached` is the last epoch that the wait covers, and is before the moment if no fence could be had. */
weir_status weir_moment_order_before(weir_moment moment, weir_fence_policy policy, weir_lane *follower,
                                     uint64_t *reached);

/* Makes the lane's stream wait for the lane's newest fence, which an older stream may have recorded. */
weir_status weir_lane_follow_itself(weir_lane *lane);

/* Counts all the lane's work as done, and drops its events. Those lost in a reset must not be `destroyed`. */
void weir_lane_drop_fences(weir_lane *lane, bool destroyed);

uint64_t weir_fence_event_count(void);
