/* gpu_devices.h: what tests of several devices ask, of the vendors that have a stand-in. */
#pragma once

#include "test/support/gpu.h"

/* Whether the device has a context, or has had work queued on it. */
bool gpu_is_active(int device);

/* Whether the current device had access to the other's memory. It has afterwards. */
bool gpu_had_peer_access(int owner);
