#include "lib/arena/free.h"

#include "lib/arena/capture.h"
#include "lib/arena/graph.h"
#include "lib/arena/pacing.h"
#include "lib/arena/pending.h"
#include "lib/arena/trim.h"
#include "lib/base/status.h"
#include "lib/stream/registry.h"

static weir_arena *arena_of(const weir_block *block)
{
    return weir_block_home(block)->arena;
}

/* A large block that its own stream cannot have again gets a fence of its own, so that nobody waits for later work. */
weir_status weir_block_moment_of_free(const weir_block *block, weir_lane *lane, weir_moment *moment)
{
    moment->lane = lane ? lane : arena_of(block)->streamless->cache.lane;
    return weir_lane_mark(moment->lane, block->size > WEIR_MAX_SMALL && lane != weir_block_home(block)->lane,
                          &moment->epoch);
}

/* It cannot fail if `after` has no lane. */
static weir_status free_after(weir_block *block, weir_moment after)
{
    weir_cache *home = weir_block_home(block);
    size_t requested = block->requested;
    if (!weir_block_has(block, WEIR_BLOCK_CAPTURED))
        weir_block_send_home(block, after);
    else if (!after.lane || weir_use_add(block, after))
        weir_graph_park(block);
    else
        return weir_fail_metadata();
    weir_home_count_free(home, requested);
    return WEIR_OK;
}

static weir_status free_on_lane(weir_block *block, weir_lane *lane)
{
    weir_cache *home = weir_block_home(block);
    weir_arena *arena = home->arena;
    weir_moment moment;
    WEIR_TRY(weir_block_moment_of_free(block, lane, &moment));
    if (!weir_arena_sheds(arena))
        return free_after(block, moment);
    /* Once its last block is back, another thread may destroy a named arena. */
    weir_arena_begin_visit(arena);
    weir_status status = free_after(block, moment);
    if (status == WEIR_OK)
        weir_arena_shed(arena, home);
    weir_arena_end_visit(arena);
    return status;
}

weir_status weir_block_acquire_lane(const weir_block *block, void *stream, weir_lane **lane)
{
    return weir_lane_acquire(stream, arena_of(block)->device, lane);
}

bool weir_block_try_free_fenced(weir_block *block, weir_cache *cache)
{
    uint64_t epoch;
    weir_lane *lane = cache->lane;
    bool sealed = weir_lane_is_registered_as(lane, NULL) && weir_lane_try_seal(lane, &epoch);
    if (sealed) {
        weir_cache_count_free(cache, block->requested);
        weir_cache_put(cache, block, epoch);
        weir_stock_note_fenced_free(weir_stock_of(cache));
        if (WEIR_UNLIKELY(!cache->is_offered))
            weir_stock_set_offered(weir_stock_of(cache), true);
    }
    weir_lock_release(&lane->lock);
    return sealed;
}

weir_status weir_block_free_on_stream(weir_block *block, void *stream)
{
    weir_lane *lane;
    if (weir_block_try_free(block, stream, true) || weir_block_try_free_unregistered(block, stream))
        return WEIR_OK;
    WEIR_TRY(weir_block_acquire_lane(block, stream, &lane));
    if (!lane)
        return weir_block_free_captured(block, stream);
    weir_status status = free_on_lane(block, lane);
    weir_lane_release(lane);
    return status;
}

weir_status weir_block_free_streamless(weir_block *block)
{
    weir_arena *arena = arena_of(block);
    weir_lane *lane = arena->streamless->cache.lane;
    weir_moment now = {lane, atomic_load(&lane->epoch)};
    if (WEIR_UNLIKELY(atomic_load_explicit(&arena->frees_wait, memory_order_relaxed)))
        weir_arena_pace_free(arena, block->size, now);
    return free_after(block, now);
}

void weir_block_free_idle(weir_block *block)
{
    free_after(block, WEIR_NO_MOMENT);
}

static weir_status record_use_on(weir_block *block, void *stream, int device)
{
    weir_moment moment;
    WEIR_TRY(weir_lane_acquire(stream, device, &moment.lane));
    if (!moment.lane)
        return weir_block_record_captured_use(block, stream);
    weir_status status = weir_lane_mark(moment.lane, false, &moment.epoch);
    weir_lane_release(moment.lane);
    WEIR_TRY(status);
    if (!weir_block_has(block, WEIR_BLOCK_CAPTURED)) /* The fast paths tell those by their uses. */
        weir_uses_prune(block);
    return weir_use_add(block, moment) ? WEIR_OK : weir_fail_metadata();
}

weir_status weir_block_record_use(weir_block *block, void *stream)
{
    /* The default stream of the block's device may be meant, as in a free, or that of the current one. */
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY && weir_driver.device_count > 1)
        WEIR_TRY(record_use_on(block, stream, WEIR_CURRENT_DEVICE));
    return record_use_on(block, stream, arena_of(block)->device);
}
