/* counting.h: marks the calls that callgrind counts. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <valgrind/callgrind.h>

#include "weir/weir.h"

static inline void insist(weir_status status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "count: %s\n", weir_last_error());
        exit(1);
    }
}

static inline void start_counting(void)
{
    CALLGRIND_START_INSTRUMENTATION;
    CALLGRIND_ZERO_STATS;
}

/* Makes a dump named "NAME CALLS". */
static inline void stop_counting(const char *name, size_t calls)
{
    char title[64];
    snprintf(title, sizeof title, "%s %zu", name, calls);
    CALLGRIND_DUMP_STATS_AT(title);
    CALLGRIND_STOP_INSTRUMENTATION;
}
