/* allocate.h: where a request is served from. `bytes` is from 1 to WEIR_MAX_BYTES throughout. */
#pragma once

#include "lib/arena/arena.h"

/* The cache from which a lane that the caller has locked serves default device memory quickly, or NULL. */
WEIR_INLINE weir_cache *weir_lane_quick_cache(weir_lane *lane)
{
    weir_cache *cache = atomic_load_explicit(&lane->device_cache, memory_order_relaxed);
    return WEIR_LIKELY(cache && !weir_arena_has_detour(cache->arena, WEIR_DETOURS_OF_ALLOCATION)) ? cache : NULL;
}

/* Serves from that cache, and unlocks the lane. NULL on a miss. */
WEIR_INLINE void *weir_lane_allocate_and_unlock(weir_lane *lane, size_t bytes)
{
    weir_cache *cache = weir_lane_quick_cache(lane);
    weir_block *block = cache ? weir_cache_take(cache, bytes, weir_arena_side_has_room(cache->arena)) : NULL;
    void *ptr = WEIR_LIKELY(block) ? weir_cache_hand_out(cache, block, bytes) : NULL;
    weir_lock_release(&lane->lock);
    return ptr;
}

/* `lane` is pinned by the caller, or NULL for memory that every stream may use at once.
 * `alignment` is a power of two, at least WEIR_ALIGNMENT. */
weir_status weir_arena_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr);

/* As that with no lane, for a thread whose capture must stay valid. */
weir_status weir_arena_place_beside_capture(weir_arena *arena, size_t bytes, size_t alignment, void **ptr);

weir_shape weir_arena_shape(const weir_arena *arena, size_t bytes, size_t alignment);

/* Asked when a device arena has run out. `*helped` says whether to try again. The buffer layer sets it. */
typedef weir_status weir_rescuer(weir_arena *arena, size_t bytes, bool *helped);
extern WEIR_HIDDEN _Atomic(weir_rescuer *) weir_arena_rescuer;
