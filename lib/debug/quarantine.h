/* quarantine.h: keeps freed blocks from reuse. A block first waits for its work. Then its red zones are checked,
 * it is poisoned, and it stays until newer blocks push it out. Then its poison is checked, and it goes to the clean
 * cache. Meanwhile the statistics count it as freed and pending.
 *
 * Each device has a quarantine, so no call touches another device's streams. Memory that weir touches directly has one
 * more, so calls about it never come to need a driver.
 * Lock: each has a lock for its queues, and `moving` for whoever takes blocks out. That one is held across driver
 * calls, so only a caller that may wait and must have the memory waits for it. */
#pragma once

#include "lib/debug/guard.h"

/* Takes a claimed block whose uses name all the work that it must wait for. It calls no driver and never waits. */
void weir_quarantine_admit(weir_guard *guard);

/* Moves blocks on, within a call that may use the driver. It waits only if too many bytes are waiting. */
void weir_quarantine_advance(weir_arena *arena);

/* Waits for the arena's blocks, checks them and lets them go. */
void weir_quarantine_flush(const weir_arena *arena);

/* The same for memory that is wanted back. It only polls unless it `waits`. True if the arena
 * has no block left there. */
bool weir_quarantine_give_way(const weir_arena *arena, bool waits);

/* Lets the arena's blocks go without a wait or a check, since its segments are about to be dropped. */
void weir_quarantine_drop(const weir_arena *arena);
