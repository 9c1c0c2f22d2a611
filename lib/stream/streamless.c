#include "lib/stream/streamless.h"

#include <stdlib.h>

#include "lib/backend/backend.h"
#include "lib/base/metadata.h"
#include "lib/base/status.h"

/* The all-devices lane has no events. Its one fence is an epoch on each device's lane. */
typedef struct {
    uint64_t epoch;
    uint64_t device_epochs[WEIR_MAX_DEVICES];
} joint_fence;

static weir_lane *device_lanes;
static weir_lane all_devices;
static joint_fence newest_fence; /* Guarded by the all-devices lane's lock. */

bool weir_streamless_open(void)
{
    device_lanes = weir_metadata_allocate((size_t)weir_driver.device_count * sizeof(weir_lane));
    if (!device_lanes)
        return false;
    for (int device = 0; device < weir_driver.device_count; device++) {
        weir_lane_init(&device_lanes[device], WEIR_LANE_DEVICE, device);
        device_lanes[device].lends_stream = weir_driver.has_device_events;
    }
    weir_lane_init(&all_devices, WEIR_LANE_ALL_DEVICES, WEIR_NO_DEVICE);
    newest_fence = (joint_fence){0};
    return true;
}

void weir_streamless_close(void)
{
    for (int device = 0; device_lanes && device < weir_driver.device_count; device++)
        weir_lane_drop_fences(&device_lanes[device], true);
    free(device_lanes);
    device_lanes = NULL;
}

weir_lane *weir_device_lane(int device)
{
    return &device_lanes[device];
}

weir_lane *weir_all_devices_lane(void)
{
    return weir_driver.device_count == 1 ? &device_lanes[0] : &all_devices;
}

/* Activity is asked after the epoch ends, so a device that is inactive then had no work from before it. */
static weir_status seal(joint_fence *fence)
{
    weir_lock_acquire(&all_devices.lock);
    *fence = (joint_fence){.epoch = all_devices.epoch++};
    weir_lock_release(&all_devices.lock);
    for (int device = 0; device < weir_driver.device_count; device++) {
        bool active;
        WEIR_TRY(weir_driver.device_is_active(device, &active));
        if (active)
            WEIR_TRY(weir_lane_mark(&device_lanes[device], WEIR_ANY_FENCES, &fence->device_epochs[device]));
    }
    weir_lock_acquire(&all_devices.lock);
    if (fence->epoch > newest_fence.epoch)
        newest_fence = *fence;
    weir_lock_release(&all_devices.lock);
    return WEIR_OK;
}

static weir_status advance_to(const joint_fence *fence, weir_fence_policy policy,
                              weir_status (*advance)(weir_moment, weir_fence_policy))
{
    bool passed = true;
    for (int device = 0; device < weir_driver.device_count; device++) {
        weir_moment moment = {&device_lanes[device], fence->device_epochs[device]};
        WEIR_TRY(advance(moment, policy));
        passed = passed && weir_moment_passed(moment);
    }
    if (passed)
        weir_lane_complete(&all_devices, fence->epoch);
    return WEIR_OK;
}

weir_status weir_all_devices_advance(uint64_t epoch, weir_fence_policy policy,
                                     weir_status (*advance)(weir_moment, weir_fence_policy))
{
    weir_lock_acquire(&all_devices.lock);
    joint_fence fence = newest_fence;
    weir_lock_release(&all_devices.lock);
    WEIR_TRY(advance_to(&fence, policy, advance));

    /* A pending fence is left to complete; replacing it at every poll could starve the lane. */
    uint64_t completed = weir_lane_completed(&all_devices);
    if (completed >= epoch || completed < fence.epoch || policy != WEIR_ANY_FENCES)
        return WEIR_OK;
    WEIR_TRY(seal(&fence));
    return advance_to(&fence, policy, advance);
}
