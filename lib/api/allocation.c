/* allocation.c: the exported functions that allocate. */
#include "lib/api/arguments.h"
#include "lib/arena/allocate.h"
#include "lib/debug/options.h"
#include "lib/observe/handout.h"
#include "lib/observe/watch.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/registry.h"

#define MAX_ALIGNMENT WEIR_GIB

/* What a call asks for. */
typedef struct {
    weir_arena *arena; /* NULL for the default one of `kind`. */
    weir_kind kind;
    void *stream; /* NULL for the arena's home if it has one, and otherwise for no stream at all. */
    size_t bytes;
    size_t alignment;
} wish;

/* `ready` is what ready_device gave. */
WEIR_INLINE weir_status bind_unless_ready(int device, int ready)
{
    return WEIR_LIKELY(device == ready) ? WEIR_OK : weir_device_bind(device);
}

WEIR_INLINE weir_arena *arena_for(const wish *wanted, int device)
{
    return wanted->arena ? wanted->arena : weir_default_arena_of(wanted->kind, device);
}

static weir_status grant_on_stream(const wish *wanted, void *stream, int ready, void **ptr)
{
    weir_lane *lane;
    int device = wanted->arena ? wanted->arena->device : WEIR_NO_DEVICE;
    WEIR_TRY(weir_lane_acquire(stream, device == WEIR_NO_DEVICE ? ready : device, &lane));
    if (!lane) {
        if (!wanted->arena)
            WEIR_TRY(weir_stream_locate(stream, &device));
        WEIR_TRY(bind_unless_ready(device, ready));
        return weir_arena_allocate_captured(arena_for(wanted, device), stream, wanted->bytes, wanted->alignment, ptr);
    }
    weir_status status = bind_unless_ready(device == WEIR_NO_DEVICE ? lane->device : device, ready);
    if (status == WEIR_OK)
        status = weir_arena_allocate(arena_for(wanted, lane->device), lane, wanted->bytes, wanted->alignment, ptr);
    weir_lane_release(lane);
    return status;
}

WEIR_INLINE void *stream_for(const wish *wanted)
{
    return wanted->stream || !wanted->arena ? wanted->stream : atomic_load(&wanted->arena->home);
}

WEIR_INLINE weir_status try_to_grant(const wish *wanted, void **ptr)
{
    if (wanted->kind == WEIR_HOST && !stream_for(wanted)) {
        WEIR_TRY(weir_runtime_reach(WEIR_STAGE_HOST_ONLY));
        return weir_arena_allocate(arena_for(wanted, 0), NULL, wanted->bytes, wanted->alignment, ptr);
    }
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    int ready = weir_driver.ready_device();
    weir_resets_notice_beside(ready);
    void *stream = stream_for(wanted); /* A home may just have gone. */
    if (stream)
        return grant_on_stream(wanted, stream, ready, ptr);
    int device = wanted->arena ? wanted->arena->device : ready;
    if (WEIR_UNLIKELY(!wanted->arena && ready == WEIR_NO_DEVICE))
        WEIR_TRY(weir_driver.current_device(&device));
    WEIR_TRY(bind_unless_ready(device, ready));
    return weir_arena_allocate(arena_for(wanted, device), NULL, wanted->bytes, wanted->alignment, ptr);
}

/* Another thread may reset another device at any time. Pageable memory meets a reset only when its arena grows. */
WEIR_INLINE weir_status grant(const wish *wanted, void **ptr)
{
    for (;;) {
        uint64_t resets = atomic_load(&weir_reset_count);
        weir_status status = try_to_grant(wanted, ptr);
        if (WEIR_LIKELY(status != WEIR_ERR_STATE) || weir_runtime_refresh() != WEIR_OK ||
            resets == atomic_load(&weir_reset_count))
            return status;
    }
}

WEIR_INLINE weir_status allocate_by_kind(void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    *ptr = NULL;
    WEIR_TRY(weir_check_kind(kind));
    WEIR_TRY(weir_check_size(bytes));
    return bytes == 0 ? WEIR_OK : grant(&(wish){NULL, kind, stream, bytes, WEIR_ALIGNMENT}, ptr);
}

weir_status weir_malloc(void **ptr, size_t bytes, weir_kind kind)
{
    WEIR_REQUIRE(ptr);
    return allocate_by_kind(ptr, bytes, kind, NULL);
}

static WEIR_NOINLINE weir_status allocate_on_stream(void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    if (!ptr)
        return weir_fail(WEIR_ERR_INVALID, "weir_malloc_async: the argument 'ptr' is NULL");
    return allocate_by_kind(ptr, bytes, kind, weir_stream_handle(stream));
}

/* The fast paths below serve the current device's default memory. Each further step that makes a call is a function of
 * its own, reached by a jump. */

static WEIR_NOINLINE weir_status allocate_locked(void **ptr, size_t bytes, weir_lane *lane, void *stream)
{
    weir_cache *cache = weir_lane_quick_cache(lane);
    *ptr = weir_allocate_and_unlock(lane, cache, bytes);
    if (WEIR_UNLIKELY(!*ptr))
        return allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
    if (weir_is_watching())
        weir_watch_allocation(cache->arena, *ptr, bytes, WEIR_ALIGNMENT, stream);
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

/* With the lock of the stream's lane, which it releases. */
WEIR_INLINE weir_status allocate_quickly(void **ptr, size_t bytes, weir_lane *lane, void *stream)
{
    weir_cache *cache = weir_lane_quick_cache(lane);
    weir_block *block = WEIR_LIKELY(cache && !weir_is_watching()) ? weir_cache_take_ready(cache, bytes) : NULL;
    if (!block)
        return allocate_locked(ptr, bytes, lane, stream);
    *ptr = weir_cache_hand_out(cache, weir_cache_let_go(cache, block), bytes);
    weir_lock_release(&lane->lock);
    return WEIR_OK;
}

WEIR_INLINE weir_status allocate_registered(void **ptr, size_t bytes, weir_lane *lane, void *stream)
{
    if (WEIR_UNLIKELY(!weir_lock_try_quickly(&lane->lock)))
        return allocate_when_unlocked(ptr, bytes, lane, stream);
    if (WEIR_LIKELY(weir_lane_is_registered_as(lane, stream)))
        return allocate_quickly(ptr, bytes, lane, stream);
    weir_lock_release(&lane->lock);
    return allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
}

WEIR_INLINE weir_status allocate_unregistered(void **ptr, size_t bytes, void *stream)
{
    uint64_t key = WEIR_LIKELY(stream != WEIR_STREAM_PER_THREAD) ? weir_driver.stream_key(stream, true) : 0;
    weir_lane *lane = WEIR_LIKELY(key) ? weir_lane_hint_by_key(key) : NULL;
    if (WEIR_UNLIKELY(!lane))
        return allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
    weir_lock_acquire(&lane->lock);
    if (WEIR_LIKELY(weir_lane_has_key(lane, key)))
        return allocate_quickly(ptr, bytes, lane, stream);
    weir_lock_release(&lane->lock);
    return allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
}

weir_status weir_malloc_async(void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    if (WEIR_UNLIKELY(!ptr || kind != WEIR_DEVICE || bytes - 1 >= WEIR_MAX_BYTES ||
                      weir_runtime_stage() != WEIR_STAGE_RUNNING || weir_debug.guards))
        return allocate_on_stream(ptr, bytes, kind, stream);
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY) {
        int device = weir_driver.ready_device();
        return WEIR_LIKELY(device != WEIR_NO_DEVICE)
                   ? allocate_registered(ptr, bytes, &weir_default_lanes[device], WEIR_STREAM_LEGACY)
                   : allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
    }
    weir_lane *lane = weir_lane_hint(stream);
    if (!lane)
        return allocate_unregistered(ptr, bytes, stream);
    return WEIR_LIKELY(weir_driver.ready_device() == lane->device)
               ? allocate_registered(ptr, bytes, lane, stream)
               : allocate_on_stream(ptr, bytes, WEIR_DEVICE, stream);
}

static weir_status allocate_in_arena(weir_arena *arena, void **ptr, size_t bytes, size_t alignment, void *stream)
{
    WEIR_TRY(weir_check_size(bytes));
    if (alignment != 0 && (!weir_is_power_of_two(alignment) || alignment > MAX_ALIGNMENT))
        return weir_fail(WEIR_ERR_INVALID, "the alignment %zu is not a power of two up to 1 GiB", alignment);
    return bytes == 0 ? WEIR_OK
                      : grant(&(wish){arena, arena->kind, stream, bytes, weir_max(alignment, WEIR_ALIGNMENT)}, ptr);
}

weir_status weir_arena_malloc(weir_arena *arena, void **ptr, size_t bytes, size_t alignment)
{
    WEIR_REQUIRE(ptr);
    *ptr = NULL;
    WEIR_REQUIRE(arena);
    return allocate_in_arena(arena, ptr, bytes, alignment, NULL);
}

weir_status weir_arena_malloc_async(weir_arena *arena, void **ptr, size_t bytes, size_t alignment, void *stream)
{
    WEIR_REQUIRE(ptr);
    *ptr = NULL;
    WEIR_REQUIRE(arena);
    return allocate_in_arena(arena, ptr, bytes, alignment, weir_stream_handle(stream));
}
