/* debug.h: the checks that the debug options turn on, as the rest of the library sees them. All of it lies behind
 * weir_is_watching, or on a slow path.
 *
 * calls.h      what an allocation, a free and a resize do differently
 * guard.h      a block's record, and the room for its red zones
 * paint.h      writes and checks the patterns
 * quarantine.h keeps freed blocks until their work is done, and for a while after
 * promises.h   registered streams
 * finding.h    tells the user
 * tools.h      AddressSanitizer and compute-sanitizer */
#pragma once

#include "lib/debug/options.h"

/* True if the calls need to be watched. */
bool weir_debug_start(const weir_config *config);

/* Checks every block, freed or live. No work may be left. */
void weir_debug_check_all(void);

/* Checks every block for the last time, before all segments are dropped. */
void weir_debug_stop(void);

/* Before the device's segments are dropped. Blocks are checked only if the device is `intact`. */
void weir_debug_forget(int device, bool intact);
