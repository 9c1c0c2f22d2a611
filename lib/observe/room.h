/* room.h: how much device memory a request can really have. The caller holds no lock. */
#pragma once

#include "lib/arena/arena.h"

/* The largest single request that would be served, where the driver has `free_bytes`: by `arena` or, if that is NULL,
 * by the driver after a trim. It waits for nothing, and calls no driver. */
size_t weir_largest_request(int device, weir_arena *arena, size_t free_bytes);
