/* request.h: one allocation on its way through the slow path. */
#pragma once

#include "lib/arena/arena.h"

typedef struct {
    weir_arena *arena;
    weir_cache *own; /* See weir_arena_own_cache. */
    size_t bytes;
    weir_shape shape;
    size_t outgrown_bytes; /* Idle, too small for it, and not to be released now. */
    void *ptr;             /* Set once it is served. */
} weir_request;

/* `lane` is as for weir_arena_own_cache. `own` is NULL if the host is out of memory. */
weir_request weir_request_for(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment);

/* Searches the request's own cache, then the clean one. See weir_cache_take_shape. */
bool weir_request_serve(weir_request *request, bool anywhere);

/* Only from what weir_cache_take_ready finds in its own cache, so that a loop over one size merges nothing. */
bool weir_request_serve_ready(weir_request *request);

/* Serves it with a block that was just taken from `cache`, if any. The caller holds its lock and that of `own`. */
WEIR_INLINE bool weir_request_accept(weir_request *request, weir_cache *cache, weir_block *block)
{
    if (block)
        request->ptr = weir_cache_hand_out(request->own, weir_cache_let_go(cache, block), request->bytes);
    return block != NULL;
}
