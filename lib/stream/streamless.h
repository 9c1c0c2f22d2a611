/* streamless.h: the lanes of frees that name no stream, and so must outlast all the work of one device or of all. */
#pragma once

#include "lib/stream/fence.h"

/* After the backend has opened. False if the host is out of memory. */
bool weir_streamless_open(void);
void weir_streamless_close(void);

weir_lane *weir_device_lane(int device);
weir_lane *weir_all_devices_lane(void);

/* Polls or awaits an epoch of the all-devices lane, by doing the same on each active device's lane. */
weir_status weir_all_devices_advance(uint64_t epoch, weir_fence_policy policy,
                                     weir_status (*advance)(weir_moment, weir_fence_policy));
