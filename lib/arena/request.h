/* request.h: one allocation on its way through the slow path. */
#pragma once

#include "lib/arena/arena.h"

typedef struct {
    weir_arena *arena;
    weir_cache *own; /* See weir_arena_own_cache. */
    size_t bytes;
    weir_shape shape;
    void *ptr; /* Set once it is served. */
} weir_request;

/* The caller holds the locks of `cache` and of the request's own, which becomes the block's origin. */
WEIR_INLINE bool weir_request_serve_from(weir_request *request, weir_cache *cache)
{
    weir_block *block = weir_cache_take_shape(cache, &request->shape);
    if (!block)
        return false;
    cache->idle_bytes -= block->size;
    request->own->idle_bytes += block->size;
    request->ptr = weir_cache_hand_out(request->own, block, request->bytes);
    return true;
}
