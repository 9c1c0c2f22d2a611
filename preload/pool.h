/* pool.h: whether the preload is pooling, and how it enters the pool. */
#pragma once

#include "preload/call.h"
#include "preload/captures.h"
#include "preload/linkage.h"

/* Starts weir on the first call. False if the options, a failure or another thread's start rule pooling out. */
bool preload_pools(const preload_vendor *vendor);

/* The same, but it starts weir only if the device has a limit or headroom. A start fixes the options, which a program
 * that links weir may be about to choose. */
bool preload_pools_if_bounded(const preload_vendor *vendor, int device);

/* Starts nothing. */
bool preload_is_pooling(void);

/* Later allocations go to the driver. Says why on stderr, once. */
void preload_stop_pooling(const char *reason);

/* The option preload.wait. */
bool preload_frees_wait(void);

/* Whether the address is in weir's memory from this vendor, live or not. */
bool preload_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes);

/* After a call that gave `result`: if that was for lack of memory, trims, and says whether to try again. */
bool preload_makes_room(const preload_vendor *vendor, int result);
