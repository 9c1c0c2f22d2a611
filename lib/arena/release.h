/* release.h: takes freed blocks back, with everything that they must wait for.
 *
 * The caller has claimed the block (see live.h), and revives it if the free fails. A live block may still be in use
 * by the work that last had it, which its origin and tag name. That dependency outlives every kind of free. */
#pragma once

#include "lib/arena/arena.h"

/* When the work of a live block's previous owner is done. */
WEIR_INLINE weir_moment weir_block_last_use(const weir_block *block)
{
    return (weir_moment){weir_block_origin(block)->lane, block->tag};
}

/* Whether nothing but its origin and its free holds the block back. */
WEIR_INLINE bool weir_block_is_plain(const weir_block *block)
{
    return !block->uses && !weir_block_has(block, WEIR_BLOCK_CAPTURED);
}

/* The fast path: a free on the registered stream that the block came from. False if that is not the case, or if the
 * lane is locked and not `waits`, which lets it call nothing. It need not look for a reset: one that ends the lane's
 * stream ends the block too. */
WEIR_INLINE bool weir_block_try_free(weir_block *block, const void *stream, bool waits)
{
    weir_cache *cache = weir_block_origin(block);
    weir_lane *lane = cache->lane;
    if (WEIR_UNLIKELY(!weir_lane_is_registered_as(lane, stream) || !weir_block_is_plain(block) ||
                      lane->device != cache->arena->device ||
                      weir_arena_has_detour(cache->arena, WEIR_DETOURS_OF_FREE)))
        return false;
    if (waits)
        weir_lock_acquire(&lane->lock);
    else if (WEIR_UNLIKELY(!weir_lock_try(&lane->lock)))
        return false;
    bool simple = weir_lane_is_registered_as(lane, stream) && lane->owed_fences == 0;
    if (WEIR_LIKELY(simple)) {
        weir_cache_count_free(cache, block->requested);
        weir_cache_put(cache, block, atomic_load_explicit(&lane->epoch, memory_order_relaxed));
    }
    weir_lock_release(&lane->lock);
    return simple;
}

weir_status weir_block_free_on_stream(weir_block *block, void *stream);

/* These two call no driver. */
weir_status weir_block_free_streamless(weir_block *block);
void weir_block_free_idle(weir_block *block);

/* For a block that the caller has borrowed. */
weir_status weir_block_record_use(weir_block *block, void *stream);

/* For a block that is freed elsewhere than to the cache that it came from. */
WEIR_INLINE void weir_block_count_departure(const weir_block *block)
{
    weir_cache *origin = weir_block_origin(block);
    if (origin != origin->arena->clean)
        atomic_fetch_add_explicit(&origin->departed_bytes, block->requested, memory_order_relaxed);
}

/* Counts the free of a block that has gone to no cache. It comes last, as the arena may be destroyed at once. */
void weir_arena_count_free(weir_arena *arena, size_t requested);

/* Where a block goes if it is freed now: into `cache`, with the tag `epoch`. */
typedef struct {
    weir_cache *cache;
    uint64_t epoch;
} weir_destination;

/* `lane` is pinned by the caller, or NULL for a streamless free. */
weir_status weir_arena_destination(weir_arena *arena, weir_lane *lane, weir_destination *destination);

/* Adds the origin of `block` to the uses of `heir`, unless the destination covers it. False if out of host memory. */
bool weir_block_keep_origin(const weir_block *block, weir_destination destination, weir_block *heir);

/* Pins the lane that a free or a use of the block names. `*lane` is NULL if the stream is capturing. */
weir_status weir_block_acquire_lane(const weir_block *block, void *stream, weir_lane **lane);
