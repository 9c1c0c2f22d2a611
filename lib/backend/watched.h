/* watched.h: the devices that a reset could take something from, and the search for one that it has. */
#pragma once

#include <stdatomic.h>

#include "lib/backend/table.h"
#include "lib/base/status.h"

/* One bit for each device on which weir may have something that a reset would destroy. The backend keeps it. */
extern WEIR_HIDDEN _Atomic(uint64_t) weir_watched_devices;

WEIR_INLINE uint64_t weir_device_bit(int device)
{
    return device == WEIR_NO_DEVICE ? 0 : UINT64_C(1) << device;
}

WEIR_INLINE bool weir_device_is_watched(int device)
{
    return (atomic_load(&weir_watched_devices) & weir_device_bit(device)) != 0;
}

static inline void weir_device_watch(int device)
{
    atomic_fetch_or(&weir_watched_devices, weir_device_bit(device));
}

static inline void weir_device_unwatch(int device)
{
    atomic_fetch_and(&weir_watched_devices, ~weir_device_bit(device));
}

/* The first of these devices that was reset and is not yet forgotten, or WEIR_NO_DEVICE. Needs no open backend. */
WEIR_INLINE int weir_find_reset(uint64_t devices)
{
    for (devices &= atomic_load(&weir_watched_devices); devices; devices &= devices - 1) {
        if (WEIR_UNLIKELY(weir_driver.device_was_reset(__builtin_ctzll(devices))))
            return __builtin_ctzll(devices);
    }
    return WEIR_NO_DEVICE;
}

#define WEIR_EVERY_DEVICE UINT64_MAX
#define weir_fail_reset(device) weir_fail(WEIR_ERR_STATE, "device %d was reset during this call", device)

/* For a backend that has no room for its canary. */
#define weir_fail_full(device)                                                                                         \
    weir_fail(WEIR_ERR_NO_MEMORY, "device %d has no free memory at all; make room on the device", device)
