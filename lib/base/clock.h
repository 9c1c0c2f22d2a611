/* clock.h: reads a clock in milliseconds. */
#pragma once

#include <time.h>

#include "lib/base/common.h"

WEIR_INLINE uint64_t weir_milliseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

WEIR_INLINE uint64_t weir_deadline_in(uint64_t milliseconds)
{
    return weir_milliseconds_on(CLOCK_MONOTONIC) + milliseconds;
}

#define WEIR_NO_DEADLINE UINT64_MAX
