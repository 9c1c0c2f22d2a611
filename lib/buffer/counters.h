/* counters.h: the statistics of all buffers together. */
#pragma once

#include <stdatomic.h>

#include "lib/base/common.h"

/* The first four are pairs, indexed by the side that the bytes go to. */
enum {
    WEIR_COPIES_TO_HOST,
    WEIR_COPIES_TO_DEVICE,
    WEIR_BYTES_TO_HOST,
    WEIR_BYTES_TO_DEVICE,
    WEIR_PREFETCHES,
    WEIR_SPILLS,
    WEIR_SPILLED_BYTES,
    WEIR_LIVE_BUFFERS,
    WEIR_BUFFER_COUNTERS
};

extern WEIR_HIDDEN atomic_uint_fast64_t weir_buffer_counters[WEIR_BUFFER_COUNTERS];

/* `name` has no prefix. False if there is no such counter. */
bool weir_buffer_counter_read(const char *name, uint64_t *value);
