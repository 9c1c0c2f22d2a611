/* ordering.h: the waits that a program asks for, which a trace records. The default stream is WEIR_STREAM_LEGACY here.
 */
#pragma once

#include "lib/stream/device.h"
#include "lib/stream/made.h"
#include "lib/trace/recorder.h"

/* The host waits for a stream or, if that is NULL, for the whole device. */
WEIR_INLINE weir_status weir_host_wait(int device, void *stream)
{
    weir_moment all = stream ? (weir_moment){0} : weir_lane_end_epoch(weir_device_lane(device));
    WEIR_TRY(stream ? weir_driver.stream_synchronize(device, stream) : weir_driver.device_synchronize(device));
    if (all.lane) /* This brings back the blocks of weir_free at no cost. */
        weir_lane_complete(all.lane, all.epoch);
    weir_record_synchronization(device, stream);
    return WEIR_OK;
}

WEIR_INLINE weir_status weir_stream_follow(void *follower, int follower_device, void *leader, int leader_device)
{
    WEIR_TRY(weir_streams_order(follower, follower_device, leader, leader_device));
    if (follower != leader || follower_device != leader_device)
        weir_record_wait(follower_device, follower, leader_device, leader);
    return WEIR_OK;
}
