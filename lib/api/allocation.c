/* allocation.c: the exported functions that allocate. */
#include "lib/api/arguments.h"
#include "lib/api/runtime.h"
#include "lib/arena/allocate.h"
#include "lib/arena/debug.h"
#include "lib/arena/handout.h"
#include "lib/arena/watch.h"
#include "lib/stream/registry.h"

#define MAX_ALIGNMENT WEIR_GIB

weir_status weir_malloc(void **ptr, size_t bytes, weir_kind kind)
{
    weir_arena *arena;
    WEIR_REQUIRE(ptr);
    *ptr = NULL;
    WEIR_TRY(weir_check_size(bytes));
    if (bytes == 0)
        return weir_check_kind(kind);
    WEIR_TRY(weir_runtime_arena(kind, WEIR_CURRENT_DEVICE, &arena));
    return weir_arena_allocate(arena, NULL, bytes, WEIR_ALIGNMENT, ptr);
}

static WEIR_NOINLINE weir_status allocate_on_stream(void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    if (!ptr)
        return weir_fail(WEIR_ERR_INVALID, "weir_malloc_async: the argument 'ptr' is NULL");
    *ptr = NULL;
    WEIR_TRY(weir_check_kind(kind));
    WEIR_TRY(weir_check_size(bytes));
    if (bytes == 0)
        return WEIR_OK;

    weir_lane *lane;
    weir_arena *arena;
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    WEIR_TRY(weir_lane_acquire(stream, WEIR_CURRENT_DEVICE, &lane));
    if (!lane) {
        int device;
        WEIR_TRY(weir_stream_locate(stream, &device));
        WEIR_TRY(weir_runtime_arena(kind, device, &arena));
        return weir_arena_allocate_captured(arena, stream, bytes, WEIR_ALIGNMENT, ptr);
    }
    weir_status status = weir_runtime_arena(kind, lane->device, &arena);
    if (status == WEIR_OK)
        status = weir_arena_allocate(arena, lane, bytes, WEIR_ALIGNMENT, ptr);
    weir_lane_release(lane);
    return status;
}

/* The fast paths below serve default device memory. Each step that makes a call is a function of its own, reached by a
 * jump, so that the steps before it save no registers. */

static WEIR_NOINLINE weir_status allocate_locked(void **ptr, size_t bytes, weir_lane *lane, void *stream)
{
    *ptr = weir_lane_allocate_and_unlock(lane, bytes);
    if (WEIR_UNLIKELY(!*ptr))
        return allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
    if (weir_is_watching())
        weir_watch_allocation(atomic_load(&lane->device_cache)->arena, *ptr, bytes, WEIR_ALIGNMENT, stream);
    return WEIR_OK;
}

static WEIR_NOINLINE weir_status allocate_when_unlocked(void **ptr, size_t bytes, weir_lane *lane, void *stream)
{
    weir_lock_acquire(&lane->lock);
    if (weir_lane_is_registered_as(lane, stream))
        return allocate_locked(ptr, bytes, lane, stream);
    weir_lock_release(&lane->lock);
    return allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
}

WEIR_INLINE weir_status allocate_registered(void **ptr, size_t bytes, weir_lane *lane, void *stream)
{
    if (WEIR_UNLIKELY(weir_is_watching() || !weir_lock_try(&lane->lock)))
        return allocate_when_unlocked(ptr, bytes, lane, stream);
    weir_cache *cache = weir_lane_quick_cache(lane);
    if (WEIR_UNLIKELY(!cache || !weir_lane_is_registered_as(lane, stream))) {
        weir_lock_release(&lane->lock);
        return allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
    }
    weir_block *block = weir_cache_take_ready(cache, bytes);
    if (!block)
        return allocate_locked(ptr, bytes, lane, stream);
    *ptr = weir_cache_hand_out(cache, block, bytes);
    weir_lock_release(&lane->lock);
    return WEIR_OK;
}

static WEIR_NOINLINE weir_status allocate_on_default_stream(void **ptr, size_t bytes)
{
    int device;
    if (WEIR_UNLIKELY(weir_driver.current_device(&device) != WEIR_OK))
        return allocate_on_stream(ptr, bytes, WEIR_DEVICE, NULL);
    return allocate_registered(ptr, bytes, &weir_default_lanes[device], WEIR_STREAM_LEGACY);
}

static WEIR_NOINLINE weir_status allocate_unregistered(void **ptr, size_t bytes, void *stream)
{
    weir_lane *lane = weir_lane_lock_identified(stream);
    return lane ? allocate_locked(ptr, bytes, lane, stream) : allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
}

weir_status weir_malloc_async(void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    if (WEIR_UNLIKELY(!ptr || kind != WEIR_DEVICE || bytes - 1 >= WEIR_MAX_BYTES ||
                      weir_runtime_stage() != WEIR_STAGE_RUNNING || weir_debug.guards))
        return allocate_on_stream(ptr, bytes, kind, stream);
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY)
        return allocate_on_default_stream(ptr, bytes);
    weir_lane *lane = weir_lane_hint(stream);
    return WEIR_LIKELY(lane) ? allocate_registered(ptr, bytes, lane, stream)
                             : allocate_unregistered(ptr, bytes, stream);
}

/* `stream` is NULL for no stream at all. */
static weir_status allocate_in_arena(weir_arena *arena, void **ptr, size_t bytes, size_t alignment, void *stream)
{
    WEIR_TRY(weir_check_size(bytes));
    if (alignment != 0 && (!weir_is_power_of_two(alignment) || alignment > MAX_ALIGNMENT))
        return weir_fail(WEIR_ERR_INVALID, "the alignment %zu is not a power of two up to 1 GiB", alignment);
    if (bytes == 0)
        return WEIR_OK;
    alignment = weir_max(alignment, WEIR_ALIGNMENT);
    WEIR_TRY(weir_runtime_reach(stream ? WEIR_STAGE_RUNNING : WEIR_STAGE_HOST_ONLY));
    if (!stream)
        return weir_arena_allocate(arena, NULL, bytes, alignment, ptr);

    weir_lane *lane;
    WEIR_TRY(weir_lane_acquire(stream, arena->device, &lane));
    if (!lane)
        return weir_arena_allocate_captured(arena, stream, bytes, alignment, ptr);
    weir_status status = weir_arena_allocate(arena, lane, bytes, alignment, ptr);
    weir_lane_release(lane);
    return status;
}

weir_status weir_arena_malloc(weir_arena *arena, void **ptr, size_t bytes, size_t alignment)
{
    WEIR_REQUIRE(ptr);
    *ptr = NULL;
    WEIR_REQUIRE(arena);
    return allocate_in_arena(arena, ptr, bytes, alignment, atomic_load(&arena->home));
}

weir_status weir_arena_malloc_async(weir_arena *arena, void **ptr, size_t bytes, size_t alignment, void *stream)
{
    WEIR_REQUIRE(ptr);
    *ptr = NULL;
    WEIR_REQUIRE(arena);
    return allocate_in_arena(arena, ptr, bytes, alignment, weir_stream_handle(stream));
}
