/* allocate.h: where a request is served from. `bytes` is from 1 to WEIR_MAX_BYTES throughout. */
#pragma once

#include "lib/arena/request.h"

/* The cache from which a lane that the caller has locked serves default device memory quickly, or NULL. */
WEIR_INLINE weir_cache *weir_lane_quick_cache(weir_lane *lane)
{
    weir_cache *cache = atomic_load_explicit(&lane->quick_cache, memory_order_relaxed);
    return WEIR_LIKELY(cache && !weir_arena_sheds(cache->arena)) ? cache : NULL;
}

/* Serves from a cache that may be NULL, and unlocks its lane. NULL on a miss. */
WEIR_INLINE void *weir_allocate_and_unlock(weir_lane *lane, weir_cache *cache, size_t bytes)
{
    weir_block *block = cache ? weir_cache_take(cache, bytes) : NULL;
    void *ptr = WEIR_LIKELY(block) ? weir_cache_hand_out(cache, weir_cache_let_go(cache, block), bytes) : NULL;
    weir_lock_release(&lane->lock);
    return ptr;
}

/* `lane` is pinned by the caller, or NULL for memory that every stream may use at once.
 * `alignment` is a power of two, at least WEIR_ALIGNMENT. */
weir_status weir_arena_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr);

/* The same, past the quick search. */
weir_status weir_request_place(weir_request *request);
