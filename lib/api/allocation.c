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

static WEIR_NOINLINE weir_lane *current_default_lane(void)
{
    int device;
    return weir_driver.current_device(&device) == WEIR_OK ? &weir_default_lanes[device] : NULL;
}

WEIR_INLINE weir_status allocate_async(void **ptr, size_t bytes, weir_kind kind, void *stream, bool watched)
{
    if (WEIR_LIKELY(ptr && kind == WEIR_DEVICE && bytes - 1 < WEIR_MAX_BYTES &&
                    weir_runtime_stage() == WEIR_STAGE_RUNNING)) {
        stream = weir_stream_handle(stream);
        weir_lane *lane = stream == WEIR_STREAM_LEGACY ? current_default_lane() : weir_lane_hint(stream);
        *ptr = lane      ? weir_lane_try_allocate(lane, stream, bytes)
               : watched ? NULL
                         : weir_stream_try_allocate(stream, bytes);
        if (watched && lane && *ptr)
            weir_watch_allocation(atomic_load(&lane->device_cache)->arena, *ptr, bytes, WEIR_ALIGNMENT, stream);
        if (WEIR_LIKELY(*ptr))
            return WEIR_OK;
    }
    return allocate_on_stream(ptr, bytes, kind, stream);
}

/* A copy of its own, so that the usual one keeps nothing in registers for it. */
static WEIR_NOINLINE weir_status allocate_async_watched(void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    return weir_runtime_stage() != WEIR_STAGE_RUNNING || weir_debug.guards
               ? allocate_on_stream(ptr, bytes, kind, stream)
               : allocate_async(ptr, bytes, kind, stream, true);
}

weir_status weir_malloc_async(void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    return weir_is_watching() ? allocate_async_watched(ptr, bytes, kind, stream)
                              : allocate_async(ptr, bytes, kind, stream, false);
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
