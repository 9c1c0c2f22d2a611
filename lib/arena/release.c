#include "lib/arena/release.h"

#include "lib/arena/capture.h"
#include "lib/arena/graph.h"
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

void weir_arena_count_free(weir_arena *arena, size_t requested)
{
    weir_lock_acquire(&arena->clean_lane.lock);
    weir_cache_count_free(arena->clean, requested);
    weir_lock_release(&arena->clean_lane.lock);
}

static void park(weir_block *block)
{
    weir_arena *arena = arena_of(block);
    size_t requested = block->requested;
    weir_block_count_departure(block);
    weir_graph_park(arena, block);
    weir_arena_count_free(arena, requested);
}

static void deposit(weir_block *block, weir_destination destination)
{
    weir_cache *cache = destination.cache;
    bool travels = cache != weir_block_origin(block);
    if (travels)
        weir_block_count_departure(block);
    weir_lock_acquire(&cache->lane->lock);
    cache->arrivals += travels;
    cache->arrived_bytes += travels ? block->requested : 0;
    weir_cache_count_free(cache, block->requested);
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
    if (weir_block_has(block, WEIR_BLOCK_CAPTURED)) {
        if (!weir_use_add(block, (weir_moment){destination.cache->lane, destination.epoch}))
            return weir_fail_metadata();
        park(block);
        return WEIR_OK;
    }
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

/* The fast path of a free on the unregistered stream that the block came from. */
static bool try_free_unregistered(weir_block *block, void *stream)
{
    weir_cache *cache = weir_block_origin(block);
    if (cache->lane->stream != stream || !weir_lane_is_registered_as(cache->lane, NULL) ||
        !weir_block_is_plain(block) || weir_arena_has_detour(cache->arena, WEIR_DETOUR_SHED))
        return false;
    uint64_t epoch;
    weir_lane *lane = weir_lane_lock_identified(stream);
    if (!lane)
        return false;
    bool sealed = lane == cache->lane && weir_lane_try_seal(lane, &epoch);
    if (sealed) {
        weir_cache_count_free(cache, block->requested);
        weir_cache_put(cache, block, epoch);
    }
    weir_lock_release(&lane->lock);
    return sealed;
}

weir_status weir_block_free_on_stream(weir_block *block, void *stream)
{
    weir_lane *lane;
    if (weir_block_try_free(block, stream, true) || try_free_unregistered(block, stream))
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
    weir_cache *origin = weir_block_origin(block);
    weir_cache *cache = origin->arena->streamless;
    if (origin->arena->kind == WEIR_HOST) {
        weir_block_free_idle(block);
        return WEIR_OK;
    }
    if (!weir_block_is_plain(block) || (origin != origin->arena->clean && !covers(cache->lane, origin->lane)))
        return free_on_lane(block, NULL);
    weir_block_count_departure(block);
    weir_lock_acquire(&cache->lane->lock);
    weir_cache_count_free(cache, block->requested);
    weir_cache_put(cache, block, cache->lane->epoch);
    weir_lock_release(&cache->lane->lock);
    return WEIR_OK;
}

void weir_block_free_idle(weir_block *block)
{
    weir_arena *arena = arena_of(block);
    weir_uses_prune(block, (weir_moment){0});
    if (weir_block_has(block, WEIR_BLOCK_CAPTURED))
        park(block);
    else if (!weir_moment_passed(weir_block_last_use(block)))
        deposit(block, (weir_destination){weir_block_origin(block), block->tag});
    else
        deposit(block, (weir_destination){block->uses ? arena->streamless : arena->clean, 0});
}

static weir_status record_use_on(weir_block *block, void *stream, int device)
{
    weir_moment moment;
    WEIR_TRY(weir_lane_acquire(stream, device, &moment.lane));
    if (!moment.lane)
        return weir_block_record_captured_use(block, stream);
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
