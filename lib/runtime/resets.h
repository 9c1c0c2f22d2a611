/* resets.h: notices that a device was reset, and forgets what weir had there.
 *
 * Invariant: a call that hands out memory, or may reach the driver, looks for resets before it reads any state that one
 * would spoil. A device shows as reset until it is wholly forgotten, so other threads that look wait for the mutex.
 * Lock: that mutex comes after the runtime's and before all others, so the caller holds no block, lane or buffer. */
#pragma once

#include "lib/backend/watched.h"

void weir_resets_forget_all(void);

/* `ready` is a device that ready_device has just given, or WEIR_NO_DEVICE. Not in a forked child. */
WEIR_INLINE void weir_resets_notice_beside(int ready)
{
    if (WEIR_UNLIKELY(weir_find_reset(~weir_device_bit(ready)) != WEIR_NO_DEVICE))
        weir_resets_forget_all();
}

WEIR_INLINE void weir_resets_notice(void)
{
    weir_resets_notice_beside(WEIR_NO_DEVICE);
}

/* How many resets have been noticed, on all devices. */
extern WEIR_HIDDEN _Atomic(uint64_t) weir_reset_count;

/* Changes whenever the device is forgotten. */
uint64_t weir_device_generation(int device);

/* What weir_device_forget does. */
weir_status weir_resets_forget_on_request(int device);

/* As weir stops. */
void weir_resets_close(void);
