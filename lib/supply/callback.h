/* callback.h: runs the program's functions that supply or watch segments.
 *
 * Under the preload such a function can come back into weir unawares. It is in the middle of moving a segment, so its
 * thread moves no other, waits for no move, and notices no reset. */
#pragma once

#include <stdatomic.h>

#include "lib/backend/table.h"

/* How many threads are in one. */
extern WEIR_HIDDEN atomic_uint weir_callbacks_running;

bool weir_in_callback(void);

/* With the device current, unless it is WEIR_NO_DEVICE. After a failure, `work` has not run. */
weir_status weir_call_back(int device, void (*work)(void *), void *argument);

/* Even if the device was reset. */
void weir_call_back_anyway(int device, void (*work)(void *), void *argument);
