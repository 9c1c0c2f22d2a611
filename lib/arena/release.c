#include "lib/arena/release.h"

#include "lib/arena/trim.h"
#include "lib/base/status.h"
#include "lib/stream/registry.h"

static weir_arena *arena_of(const weir_block *block)
{
    return weir_block_origin(block)->arena;
}

static bool covers(const weir_lane *lane, const weir_lane *other)
{
    return lane == other || lane->type == WEIR_LANE_ALL_DEVICES ||
           (lane->type == WEIR_LANE_DEVICE && lane->device == other->device);
}

bool weir_block_keep_origin(const weir_block *block, weir_destination destination, weir_block *heir)
{
    weir_moment origin = weir_block_last_use(block);
    return weir_moment_passed(origin) || covers(destination.cache->lane, origin.lane) || weir_use_add(heir, origin);
}

weir_status weir_arena_destination(weir_arena *arena, weir_lane *lane, weir_destination *destination)
{
    destination->cache = lane ? weir_arena_cache_on(arena, lane) : arena->streamless;
    if (!destination->cache)
        return weir_fail_metadata();
    return weir_lane_mark(destination->cache->lane, weir_arena_fences(arena), &destination->epoch);
}

/* Nothing tells weir when a graph is gone, so the block is never reused. */
static void set_aside(weir_block *block)
{
    weir_arena *arena = arena_of(block);
    weir_uses_drop(block);
    atomic_fetch_add(&arena->captured_bytes, block->size);
    weir_lock_acquire(&arena->clean_lane.lock);
    weir_cache_count_free(arena->clean, block);
    weir_lock_release(&arena->clean_lane.lock);
}

static void deposit(weir_block *block, weir_destination destination)
{
    if (weir_block_has(block, WEIR_BLOCK_CAPTURED)) {
        set_aside(block);
        return;
    }
    weir_cache *cache = destination.cache;
    weir_lock_acquire(&cache->lane->lock);
    weir_cache_count_free(cache, block);
    weir_cache_put_with_uses(cache, block, destination.epoch);
    weir_lock_release(&cache->lane->lock);
}

static weir_status free_on_lane(weir_block *block, weir_lane *lane)
{
    weir_arena *arena = arena_of(block);
    weir_destination destination;
    WEIR_TRY(weir_arena_destination(arena, lane, &destination));
    if (!weir_block_keep_origin(block, destination, block))
        return weir_fail_metadata();
    /* Once its last block is back, another thread may destroy a named arena. */
    bool sheds = lane && weir_arena_has_detour(arena, WEIR_DETOUR_SHED);
    if (sheds)
        weir_arena_begin_visit(arena);
    deposit(block, destination);
    if (sheds) {
        weir_arena_shed(arena, destination.cache->reusable ? destination.cache : arena->clean);
        weir_arena_end_visit(arena);
    }
    return WEIR_OK;
}

weir_status weir_block_acquire_lane(const weir_block *block, void *stream, weir_lane **lane)
{
    return weir_lane_acquire(stream, arena_of(block)->device, lane);
}

weir_status weir_block_free_on_stream(weir_block *block, void *stream)
{
    weir_lane *lane;
    WEIR_TRY(weir_block_acquire_lane(block, stream, &lane));
    if (!lane) {
        set_aside(block);
        return WEIR_OK;
    }
    weir_status status = free_on_lane(block, lane);
    weir_lane_release(lane);
    return status;
}

weir_status weir_block_free_streamless(weir_block *block)
{
    if (arena_of(block)->kind != WEIR_HOST)
        return free_on_lane(block, NULL);
    weir_block_free_idle(block);
    return WEIR_OK;
}

void weir_block_free_idle(weir_block *block)
{
    weir_arena *arena = arena_of(block);
    weir_uses_prune(block, (weir_moment){0});
    if (!weir_moment_passed(weir_block_last_use(block)))
        deposit(block, (weir_destination){weir_block_origin(block), block->tag});
    else
        deposit(block, (weir_destination){block->uses ? arena->streamless : arena->clean, 0});
}

static weir_status record_use_on(weir_block *block, void *stream, int device)
{
    weir_moment moment;
    WEIR_TRY(weir_lane_acquire(stream, device, &moment.lane));
    if (!moment.lane) {
        weir_block_set_word(block, weir_block_word(block) | WEIR_BLOCK_CAPTURED);
        return WEIR_OK;
    }
    weir_status status = weir_lane_mark(moment.lane, weir_arena_fences(arena_of(block)), &moment.epoch);
    weir_lane_release(moment.lane);
    WEIR_TRY(status);
    weir_uses_prune(block, (weir_moment){0});
    return weir_use_add(block, moment) ? WEIR_OK : weir_fail_metadata();
}

weir_status weir_block_record_use(weir_block *block, void *stream)
{
    /* The default stream of the block's device may be meant, as in a free, or that of the current one. */
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY && weir_driver.device_count > 1)
        WEIR_TRY(record_use_on(block, stream, WEIR_CURRENT_DEVICE));
    return record_use_on(block, stream, arena_of(block)->device);
}
