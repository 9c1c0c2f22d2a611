/* scramble.h: a number that looks random, and is the same in every run. Its high bits are the best. */
#pragma once

#include <stdint.h>

static inline uint64_t scramble(uint64_t number)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    number *= golden_ratio;
    return (number ^ number >> 32) * golden_ratio;
}
