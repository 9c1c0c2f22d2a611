/* fence.h: records, polls and awaits the fences of a lane. The caller holds no lock.
 *
 * A late fence is one that is recorded when somebody wants the memory. It also covers the work queued since the free,
 * which may be waiting for the caller. No function here ruins a capture. */
#pragma once

#include "lib/stream/device.h"

/* Gives an epoch that comes after all the work queued on the lane so far. For a stream, only its user may call this.
 * It records a fence if nobody could later, or if that is wanted. */
weir_status weir_lane_mark(weir_lane *lane, bool fenced, uint64_t *epoch);

/* The quick form, for the user of an unregistered stream that the driver has just identified. Unlike the others here,
 * it is called and left with the lane's lock. If it is false, try weir_lane_mark. */
bool weir_lane_try_seal(weir_lane *lane, uint64_t *epoch);

/* Finds out, without waiting, how far the lane has come towards the moment. It records a late fence if it can. */
weir_status weir_moment_poll(weir_moment moment);

bool weir_lane_has_pending_fence(weir_lane *lane);

/* Polls until the moment has passed, or until the deadline, which may be 0 or WEIR_NO_DEADLINE.
 * `stake` is the memory that the wait is for: a lane that has
 * outlasted a deadline is not waited for again until it moves, or twice as much is at stake. */
weir_status weir_moment_await_until(weir_moment moment, uint64_t deadline, size_t stake);

/* Blocks the host, for the whole device if no fence can be had. The moment has passed afterwards, unless a registered
 * stream is capturing. */
weir_status weir_moment_await(weir_moment moment);

/* Makes the later work of the caller's own stream wait for the moment. No allocation does this.
 * `*reached` is the last epoch that the wait covers, and is before the moment if no fence could be had. */
weir_status weir_moment_order_before(weir_moment moment, weir_lane *follower, uint64_t *reached);

/* Makes the lane's stream wait for the lane's newest fence, which an older stream may have recorded. */
weir_status weir_lane_follow_itself(weir_lane *lane);

/* Counts all the lane's work as done, and drops its events. Those lost in a reset must not be `destroyed`. */
void weir_lane_drop_fences(weir_lane *lane, bool destroyed);

/* The same for the lanes of device.h, as weir stops. */
void weir_device_lanes_drop_fences(void);

uint64_t weir_fence_event_count(void);
