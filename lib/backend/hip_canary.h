/* hip_canary.h: HIP has no contexts, so a reset shows only in what it destroys. weir keeps one small allocation on each
 * device that it uses, and asks for its buffer id, which no later allocation at that address has. */
#pragma once

#include "lib/backend/backend.h"

/* Places the canary if the device has none. WEIR_ERR_STATE if the device was reset. */
weir_status weir_hip_watch(int device);

void weir_hip_add_canary_operations(weir_backend *backend);
