/* debug.h: the checks that the debug options turn on, as the rest of the library sees them. All of it lies behind
 * weir_is_watching, or on a slow path.
 *
 * debug_calls.h      what an allocation, a free and a resize do differently
 * debug_guard.h      a block's record, and the room for its red zones
 * debug_paint.h      writes and checks the patterns
 * debug_quarantine.h keeps freed blocks until their work is done, and for a while after
 * debug_promises.h   registered streams
 * debug_finding.h    tells the user
 * debug_tools.h      AddressSanitizer and compute-sanitizer */
#pragma once

#include "lib/arena/arena.h"

typedef struct {
    bool guards; /* Any of the next four is on. Blocks then have records, and skip the caches of streams. */
    size_t redzone;
    size_t quarantine;
    bool poison;
    bool promises;
    bool aborts;
    bool asan;
    bool asan_early;
    bool sanitizer; /* compute-sanitizer. */
} weir_debug_options;

/* Written only while weir starts. */
extern WEIR_HIDDEN weir_debug_options weir_debug;

/* True if the calls need to be watched. */
bool weir_debug_start(const weir_config *config);

/* Checks every block, freed or live. No work may be left. */
void weir_debug_check_all(void);

/* Checks every block for the last time, before all segments are dropped. */
void weir_debug_stop(void);

/* Before the device's segments are dropped. Blocks are checked only if the device is `intact`. */
void weir_debug_forget(int device, bool intact);
