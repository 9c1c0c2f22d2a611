/* captures.h: knows which graph captures are open, and keeps the preload's use of weir from harming them.
 *
 * Waiting for a device, or fencing all its work, ruins any capture in the process, where the driver's own allocations
 * and frees may not. So no capture begins while a thread is in the pool, and the thread knows whether one is open. */
#pragma once

#include "preload/call.h"

/* False while a capture is beginning or a device is being reset. Otherwise neither starts until the thread leaves. */
bool preload_enter_pool(void);
void preload_leave_pool(void);

/* The same, but also false while a capture is open. */
bool preload_hold_off_captures(void);

extern PRELOAD_HIDDEN atomic_uint preload_open_captures;

static inline bool preload_capture_is_open(void)
{
    return atomic_load(&preload_open_captures) > 0;
}

/* Whether the modes of the thread and of the open captures make the driver refuse this thread's allocations. */
bool preload_capture_forbids_allocation(const preload_vendor *vendor);

/* The driver has allowed one after all, so those captures have ended unseen, as with their context. */
void preload_captures_forbid_nothing(void);

/* A reset has ended the captures on the device. */
void preload_captures_forget(int device);

/* Keeps every thread, weir's own too, away from the pool in between.
 * Unless `patiently`, it waits only a second for those that are inside. */
void preload_close_pool(bool patiently);
void preload_reopen_pool(void);
