/* allocate.h: where a request is served from. `bytes` is from 1 to WEIR_MAX_BYTES throughout. */
#pragma once

#include "lib/arena/arena.h"

/* The fast path: default device memory from a registered stream's own cache. NULL on a miss. */
WEIR_INLINE void *weir_lane_try_allocate(weir_lane *lane, const void *stream, size_t bytes)
{
    void *ptr = NULL;
    weir_lock_acquire(&lane->lock);
    weir_cache *cache = lane->device_cache;
    if (WEIR_LIKELY(weir_lane_is_registered_as(lane, stream) && cache &&
                    !weir_arena_has_detour(cache->arena, WEIR_DETOURS_OF_ALLOCATION))) {
        weir_block *block = weir_cache_take(cache, bytes, weir_arena_side_has_room(cache->arena));
        if (WEIR_LIKELY(block))
            ptr = weir_cache_hand_out(cache, block, bytes);
    }
    weir_lock_release(&lane->lock);
    return ptr;
}

/* `lane` is pinned by the caller, or NULL for memory that every stream may use at once.
 * `alignment` is a power of two, at least WEIR_ALIGNMENT. */
weir_status weir_arena_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr);

/* Asked when a device arena has run out. True if the request is worth trying again. The buffer layer sets it. */
typedef bool weir_rescuer(weir_arena *arena, size_t bytes);
extern WEIR_HIDDEN _Atomic(weir_rescuer *) weir_arena_rescuer;
