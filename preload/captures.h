/* captures.h: keeps the preload's use of weir and the program's graph captures apart.
 *
 * Waiting for a device, or fencing all its work, ruins any capture in the process, where the driver's own allocations
 * and frees may not. So the pool is left alone while a capture is open, and a capture starts only once it is. */
#pragma once

#include <stdbool.h>

/* False if a capture is open. Otherwise none begins until preload_allow_captures. */
bool preload_hold_off_captures(void);
void preload_allow_captures(void);

bool preload_capture_is_open(void);

/* Counts as an open capture in between, and so keeps every thread, weir's own too, away from the pool.
 * Unless `patiently`, it waits only a second for those that are inside. */
void preload_close_pool(bool patiently);
void preload_reopen_pool(void);
