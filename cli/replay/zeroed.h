/* zeroed.h: as calloc, but never NULL. */
#pragma once

#include <string.h>

#include "bench/support.h"

static inline void *zeroed_array(size_t count, size_t element_bytes)
{
    return memset(resize_array(NULL, count, element_bytes), 0, count * element_bytes);
}
