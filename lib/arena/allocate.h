/* allocate.h: where a request is served from. `bytes` is from 1 to WEIR_MAX_BYTES throughout. */
#pragma once

#include "lib/arena/arena.h"

/* Default device memory from the cache of a stream whose lane the caller has locked. NULL on a miss. */
WEIR_INLINE void *weir_lane_allocate_locked(weir_lane *lane, size_t bytes)
{
    weir_cache *cache = lane->device_cache;
    if (WEIR_UNLIKELY(!cache || weir_arena_has_detour(cache->arena, WEIR_DETOURS_OF_ALLOCATION)))
        return NULL;
    weir_block *block = weir_cache_take(cache, bytes, weir_arena_side_has_room(cache->arena));
    return WEIR_LIKELY(block) ? weir_cache_hand_out(cache, block, bytes) : NULL;
}

/* The fast path of a registered stream. */
WEIR_INLINE void *weir_lane_try_allocate(weir_lane *lane, const void *stream, size_t bytes)
{
    weir_lock_acquire(&lane->lock);
    void *ptr = WEIR_LIKELY(weir_lane_is_registered_as(lane, stream)) ? weir_lane_allocate_locked(lane, bytes) : NULL;
    weir_lock_release(&lane->lock);
    return ptr;
}

/* That of any other. */
void *weir_stream_try_allocate(void *stream, size_t bytes);

/* `lane` is pinned by the caller, or NULL for memory that every stream may use at once.
 * `alignment` is a power of two, at least WEIR_ALIGNMENT. */
weir_status weir_arena_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr);

/* As that with no lane, for a thread whose capture must stay valid. */
weir_status weir_arena_place_beside_capture(weir_arena *arena, size_t bytes, size_t alignment, void **ptr);

weir_shape weir_arena_shape(const weir_arena *arena, size_t bytes, size_t alignment);

/* Asked when a device arena has run out. `*helped` says whether to try again. The buffer layer sets it. */
typedef weir_status weir_rescuer(weir_arena *arena, size_t bytes, bool *helped);
extern WEIR_HIDDEN _Atomic(weir_rescuer *) weir_arena_rescuer;
