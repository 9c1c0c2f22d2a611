/* options.h: which of the debugging checks are on. */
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

void weir_debug_choose(const weir_config *config);

/* Whether weir touches this arena's blocks itself, with no driver. */
bool weir_paint_is_direct(const weir_arena *arena);
