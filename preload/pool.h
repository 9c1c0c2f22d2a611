/* pool.h: the process's one copy of weir, and whether the preload is pooling through it. */
#pragma once

#include "preload/call.h"
#include "preload/captures.h"
#include "weir/preload.h"

/* The first copy in the loader's order: the program's own if it links weir statically, or else libweir.so. */
const weir_entry_points *preload_weir(void);

/* Starts weir on the first call. False if the options, a failure or another thread's start rule pooling out. */
bool preload_pools(const preload_vendor *vendor);

/* Starts nothing. */
bool preload_is_pooling(void);

/* Later allocations go to the driver. Says why on stderr, once. */
void preload_stop_pooling(const char *reason);

/* The option preload.wait. */
bool preload_frees_wait(void);

/* Whether the address is in weir's memory from this vendor, live or not. */
bool preload_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes);

/* Around each call of weir that may use the driver. Beside a capture, weir then fences no whole device. */
preload_access preload_enter_pool(void);
void preload_leave_pool(preload_access access);

/* After a call that gave `result`: if that was for lack of memory, trims, and says whether to try again. */
bool preload_makes_room(const preload_vendor *vendor, int result);
