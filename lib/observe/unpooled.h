/* unpooled.h: whether a request that failed would have fitted if each block came from the driver, as with cudaMalloc.
 */
#pragma once

#include "lib/arena/arena.h"

/* For an arena of device memory, on whose device `free_bytes` are free. Takes each arena's locks in turn. */
bool weir_would_fit_unpooled(const weir_arena *arena, size_t bytes, size_t free_bytes);
