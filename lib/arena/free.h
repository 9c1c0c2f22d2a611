/* free.h: takes freed blocks back, with everything that they must wait for.
 *
 * The caller has claimed the block (see live.h), and revives it if the free fails. A live block may still be in use
 * by the work that last had it, which its home and tag name. That dependency outlives every kind of free. */
#pragma once

#include "lib/arena/tolerance.h"
#include "lib/backend/backend.h"

/* The fast path: a free on the registered stream that the block came from. False if that is not the case, or if the
 * lane is locked and not `waits`, which lets it call nothing. It need not look for a reset: one that ends the lane's
 * stream ends the block too. */
WEIR_INLINE bool weir_block_try_free(weir_block *block, const void *stream, bool waits)
{
    weir_cache *cache = weir_block_home(block);
    weir_lane *lane = cache->lane;
    if (WEIR_UNLIKELY(!weir_lane_is_registered_as(lane, stream) || block->uses ||
                      lane->device != cache->arena->device || weir_arena_sheds(cache->arena)))
        return false;
    if (waits)
        weir_lock_acquire(&lane->lock);
    else if (WEIR_UNLIKELY(!weir_lock_try_quickly(&lane->lock)))
        return false;
    bool simple = weir_lane_is_registered_as(lane, stream) && cache->is_offered;
    if (WEIR_LIKELY(simple)) {
        weir_cache_count_free(cache, block->requested);
        weir_cache_put(cache, block, atomic_load_explicit(&lane->epoch, memory_order_relaxed));
    }
    weir_lock_release(&lane->lock);
    return simple;
}

/* Called with the lane's lock, which it releases. False if no fence could be had. */
bool weir_block_try_free_fenced(weir_block *block, weir_cache *cache);

/* The same as the first for an unregistered stream, whose key tells of a reset too. */
WEIR_INLINE bool weir_block_try_free_keyed(weir_block *block, uint64_t key)
{
    weir_cache *cache = weir_block_home(block);
    weir_lane *lane = cache->lane;
    if (WEIR_UNLIKELY(block->uses || lane->device != cache->arena->device || weir_arena_sheds(cache->arena)))
        return false;
    weir_lock_acquire(&lane->lock);
    bool is_home = key != 0 && weir_lane_has_key(lane, key);
    if (WEIR_LIKELY(is_home)) {
        if (WEIR_UNLIKELY(!weir_cache_tolerates(cache, block->size) || !cache->is_offered || lane->lends_stream))
            return weir_block_try_free_fenced(block, cache);
        weir_cache_count_free(cache, block->requested);
        weir_cache_put(cache, block, weir_lane_leave_unsealed(lane));
    }
    weir_lock_release(&lane->lock);
    return is_home;
}

WEIR_INLINE bool weir_block_try_free_unregistered(weir_block *block, void *stream)
{
    const weir_lane *lane = weir_block_home(block)->lane;
    return atomic_load_explicit(&lane->stream, memory_order_relaxed) == stream && weir_stream_is_real(stream) &&
           weir_block_try_free_keyed(block, weir_driver.stream_key(stream, false));
}

weir_status weir_block_free_on_stream(weir_block *block, void *stream);

/* These two call no driver, except as pacing.h says of the first. */
weir_status weir_block_free_streamless(weir_block *block);
void weir_block_free_idle(weir_block *block);

/* For a block that the caller has borrowed. */
weir_status weir_block_record_use(weir_block *block, void *stream);

/* The moment of a free that is made now. `lane` is pinned by the caller, or NULL for no stream. */
weir_status weir_block_moment_of_free(const weir_block *block, weir_lane *lane, weir_moment *moment);

/* Pins the lane that a free or a use of the block names. `*lane` is NULL if the stream is capturing. */
weir_status weir_block_acquire_lane(const weir_block *block, void *stream, weir_lane **lane);
