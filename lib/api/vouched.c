#include "lib/api/vouched.h"

#include "lib/arena/allocate.h"
#include "lib/arena/free.h"
#include "lib/observe/watch.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/registry.h"
#include "lib/supply/callback.h"

uint64_t weir_vouched_key(void *stream)
{
    return weir_driver.stream_key(stream, false);
}

WEIR_INLINE bool is_usual(void)
{
    return weir_runtime_stage() == WEIR_STAGE_RUNNING && !weir_is_watching();
}

/* With the lock of the lane, which it releases. `block` is from the cache, or NULL. */
WEIR_INLINE void *hand_out_and_unlock(weir_cache *cache, weir_block *block, size_t bytes, size_t alignment, bool marked)
{
    void *ptr = NULL;
    if (WEIR_LIKELY(block && (weir_block_address(block) & (alignment - 1)) == 0))
        ptr = weir_cache_hand_out_marked(cache, weir_cache_let_go(cache, block), bytes, marked);
    else if (block)
        weir_cache_put(cache, weir_cache_let_go(cache, block), block->tag);
    weir_lock_release(&cache->lane->lock);
    return ptr;
}

static WEIR_NOINLINE void *search_and_unlock(weir_cache *cache, size_t bytes, size_t alignment, bool marked)
{
    return hand_out_and_unlock(cache, weir_cache_take(cache, weir_round_up(bytes, alignment)), bytes, alignment,
                               marked);
}

static WEIR_NOINLINE void *take_clean(int device, size_t bytes, size_t alignment)
{
    weir_arena *arena = weir_default_arena_of(WEIR_DEVICE, device);
    if (weir_arena_sheds(arena))
        return NULL;
    weir_lock_acquire(&arena->clean->lane->lock);
    return search_and_unlock(arena->clean, bytes, alignment, false);
}

void *weir_vouched_take(uint64_t key, int device, size_t bytes, size_t alignment)
{
    if (WEIR_UNLIKELY(bytes - 1 >= WEIR_MAX_BYTES || !is_usual() ||
                      atomic_load_explicit(&weir_callbacks_running, memory_order_relaxed)))
        return NULL;
    if (key == WEIR_KEY_OF_NO_STREAM)
        return take_clean(device, bytes, alignment);
    weir_lane *lane = key == WEIR_KEY_OF_LEGACY ? &weir_default_lanes[device] : weir_lane_hint_by_key(key);
    if (WEIR_UNLIKELY(!lane))
        return NULL;
    weir_lock_acquire(&lane->lock);
    weir_cache *cache = weir_lane_quick_cache(lane);
    if (WEIR_UNLIKELY(!cache || (key != WEIR_KEY_OF_LEGACY && !weir_lane_has_key(lane, key)))) {
        weir_lock_release(&lane->lock);
        return NULL;
    }
    weir_block *block = weir_cache_take_ready(cache, (bytes + alignment - 1) & -alignment);
    return block ? hand_out_and_unlock(cache, block, bytes, alignment, true)
                 : search_and_unlock(cache, bytes, alignment, true);
}

WEIR_INLINE bool try_free(weir_block *block, uint64_t key, int device)
{
    if (key != WEIR_KEY_OF_LEGACY)
        return weir_block_try_free_keyed(block, key);
    return weir_block_home(block)->lane == &weir_default_lanes[device] &&
           weir_block_try_free(block, WEIR_STREAM_LEGACY, true);
}

size_t weir_vouched_put(uint64_t key, int device, void *ptr)
{
    weir_block *block = WEIR_LIKELY(is_usual()) ? weir_block_try_claim(ptr) : NULL;
    if (WEIR_UNLIKELY(!block))
        return 0;
    size_t bytes = block->requested;
    if (WEIR_LIKELY(block->marked && try_free(block, key, device)))
        return bytes;
    weir_block_revive(block);
    return 0;
}

void weir_mark(const void *ptr)
{
    weir_block *block = weir_block_borrow(ptr);
    if (!block)
        return;
    block->marked = true;
    weir_block_return(block);
}

size_t weir_marked_bytes(const void *ptr, bool unmarks)
{
    weir_block *block = weir_block_borrow(ptr);
    if (!block)
        return 0;
    size_t bytes = block->marked ? block->requested : 0;
    block->marked = block->marked && !unmarks;
    weir_block_return(block);
    return bytes;
}
