/* idle.h: the thread that enforces release_after. It exists only once some arena has that option.
 *
 * It tells that an arena is idle from its counts of calls, so the fast paths know nothing of it. */
#pragma once

#include "lib/arena/arena.h"

/* The runtime's mutex guards these three. Starting and waking have the thread read the arenas' options again. */
weir_status weir_idle_start(void);
void weir_idle_wake(void);
void weir_idle_stop(void);

/* Waits for a release in progress, and holds off the next. */
void weir_idle_pause(void);
void weir_idle_resume(void);
