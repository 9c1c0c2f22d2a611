/* pool.h: whether the preload is pooling, and how it enters the pool. */
#pragma once

#include "preload/call.h"
#include "preload/captures.h"
#include "preload/linkage.h"

/* Starts weir on the first call. False if the options, a failure or another thread's stuck start rule pooling out. */
bool preload_pools(const preload_vendor *vendor);

/* The same, but it starts weir only if the device has a limit or headroom. A start fixes the options, which a program
 * that links weir may be about to choose. */
bool preload_pools_if_bounded(const preload_vendor *vendor, int device);

typedef enum {
    PRELOAD_UNTRIED,
    PRELOAD_STARTING,
    PRELOAD_POOLING,
    PRELOAD_STOPPED
} preload_pool_state;

extern PRELOAD_HIDDEN _Atomic(preload_pool_state) preload_state;
extern PRELOAD_HIDDEN const preload_vendor *preload_pooled_vendor; /* These two are published by the state. */
extern PRELOAD_HIDDEN size_t preload_page_bytes;

/* These two start nothing. */
static inline bool preload_is_pooling(void)
{
    return atomic_load(&preload_state) == PRELOAD_POOLING;
}

static inline bool preload_is_pooling_for(const preload_vendor *vendor)
{
    return preload_is_pooling() && preload_pooled_vendor == vendor;
}

/* Later allocations go to the driver. Says why on stderr, once. */
void preload_stop_pooling(const char *reason);

/* The option preload.wait. */
bool preload_frees_wait(void);

/* Whether the address is in weir's memory from this vendor, live or not. */
bool preload_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes);

/* After a call that gave `result`: if that was for lack of memory, trims, and says whether to try again. */
bool preload_makes_room(const preload_vendor *vendor, int result);
