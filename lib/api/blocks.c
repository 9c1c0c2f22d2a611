/* blocks.c: the exported functions that take a live block: frees, uses and resizing. */
#include "lib/api/arguments.h"
#include "lib/arena/free.h"
#include "lib/debug/calls.h"
#include "lib/debug/promises.h"
#include "lib/observe/handout.h"
#include "lib/observe/watch.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/registry.h"
#include "lib/trace/recorder.h"

static __attribute__((cold, noinline)) void explain_free(const void *ptr)
{
    weir_explain_not_owned(ptr);
    if (weir_is_watching())
        weir_debug_explain(ptr);
}

WEIR_INLINE weir_status claim(const void *ptr, weir_block **block)
{
    WEIR_TRY(weir_runtime_check());
    *block = weir_block_claim(ptr);
    if (WEIR_LIKELY(*block))
        return WEIR_OK;
    explain_free(ptr);
    return WEIR_ERR_NOT_OWNED;
}

static weir_status borrow(const void *ptr, weir_block **block)
{
    WEIR_TRY(weir_runtime_check());
    *block = weir_block_borrow(ptr);
    return *block ? WEIR_OK : weir_fail_not_owned(ptr);
}

static weir_status return_block(weir_block *block, weir_status status)
{
    weir_block_return(block);
    return status;
}

static weir_status revive_unless(weir_block *block, weir_status status)
{
    if (status != WEIR_OK)
        weir_block_revive(block);
    return status;
}

/* `stream` is NULL for no stream at all. A block of pageable memory can be live before the driver has started. */
static WEIR_NOINLINE weir_status free_claimed(weir_block *block, void *stream)
{
    weir_status status = stream ? weir_runtime_reach(WEIR_STAGE_RUNNING) : WEIR_OK;
    if (status == WEIR_OK)
        status = stream ? weir_block_free_on_stream(block, stream) : weir_block_free_streamless(block);
    return revive_unless(block, status);
}

static WEIR_NOINLINE weir_status free_async_watched(weir_block *block, void *stream)
{
    WEIR_TRY(revive_unless(block, weir_runtime_reach(WEIR_STAGE_RUNNING)));
    return weir_watch_release(block, WEIR_TRACE_FREE, stream, false);
}

weir_status weir_free(void *ptr)
{
    weir_block *block;
    if (!ptr)
        return WEIR_OK;
    WEIR_TRY(claim(ptr, &block));
    return weir_is_watching() ? weir_watch_release(block, WEIR_TRACE_FREE, NULL, false) : free_claimed(block, NULL);
}

static WEIR_NOINLINE weir_status free_async_slowly(void *ptr, void *stream)
{
    weir_block *block;
    if (!ptr)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(claim(ptr, &block));
    return weir_is_watching() ? free_async_watched(block, stream) : free_claimed(block, stream);
}

static WEIR_NOINLINE weir_status free_async_claimed(void *ptr, void *stream, weir_block *block)
{
    if (WEIR_LIKELY(weir_block_try_free_unregistered(block, stream)))
        return WEIR_OK;
    if (WEIR_LIKELY(weir_find_reset(WEIR_EVERY_DEVICE) == WEIR_NO_DEVICE))
        return revive_unless(block, weir_block_free_on_stream(block, stream));
    weir_block_revive(block);
    return free_async_slowly(ptr, stream);
}

/* It makes no call but by a jump, and so saves no registers. */
weir_status weir_free_async(void *ptr, void *stream)
{
    stream = weir_stream_handle(stream);
    bool usual = weir_runtime_stage() == WEIR_STAGE_RUNNING && !weir_is_watching();
    weir_block *block = WEIR_LIKELY(usual) ? weir_block_try_claim(ptr) : NULL;
    if (WEIR_UNLIKELY(!block))
        return free_async_slowly(ptr, stream);
    return WEIR_LIKELY(weir_block_try_free(block, stream, false)) ? WEIR_OK : free_async_claimed(ptr, stream, block);
}

weir_status weir_free_idle(void *ptr)
{
    weir_block *block;
    if (!ptr)
        return WEIR_OK;
    WEIR_TRY(claim(ptr, &block));
    if (weir_is_watching())
        return weir_watch_release(block, WEIR_TRACE_FREE_IDLE, NULL, true);
    weir_block_free_idle(block);
    return WEIR_OK;
}

weir_status weir_arena_free(weir_arena *arena, void *ptr)
{
    weir_segment_facts facts;
    WEIR_REQUIRE(arena);
    if (atomic_load(&arena->home))
        WEIR_TRY(weir_runtime_refresh());
    if (weir_segment_find((uintptr_t)ptr, &facts) && facts.owner != arena)
        return weir_fail(WEIR_ERR_NOT_OWNED, "%p belongs to another arena; free it there, or with weir_free", ptr);
    void *home = atomic_load(&arena->home);
    return home ? weir_free_async(ptr, home) : weir_free(ptr);
}

weir_status weir_record_use(void *ptr, void *stream)
{
    weir_block *block;
    if (!ptr)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(borrow(ptr, &block));
    weir_status status = weir_runtime_reach(WEIR_STAGE_RUNNING);
    if (status == WEIR_OK && weir_is_watching())
        status = weir_promises_check(weir_stream_handle(stream));
    if (status == WEIR_OK)
        status = weir_block_record_use(block, stream);
    if (status == WEIR_OK)
        weir_record_block(WEIR_TRACE_USE, ptr, weir_stream_handle(stream));
    return return_block(block, status);
}

weir_status weir_usable_size(const void *ptr, size_t *bytes)
{
    weir_block *block;
    WEIR_REQUIRE(bytes);
    *bytes = 0;
    if (!ptr)
        return WEIR_OK;
    WEIR_TRY(borrow(ptr, &block));
    *bytes = weir_is_watching() ? weir_debug_usable_size(block) : block->size;
    return return_block(block, WEIR_OK);
}

static weir_status resize_on_stream(weir_block *block, size_t bytes, void *stream)
{
    weir_lane *lane;
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    WEIR_TRY(weir_block_acquire_lane(block, stream, &lane));
    if (!lane)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "cannot resize on stream %p while it is capturing", stream);
    weir_status status = weir_block_resize(block, bytes, lane);
    weir_lane_release(lane);
    return status;
}

/* `stream` is NULL for no stream at all. */
static weir_status resize(void *ptr, size_t bytes, void *stream)
{
    weir_block *block;
    WEIR_TRY(weir_check_size(bytes));
    if (bytes == 0)
        return weir_fail(WEIR_ERR_INVALID, "cannot resize the block at %p to 0 bytes; free it instead", ptr);
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(borrow(ptr, &block));
    return return_block(block, stream ? resize_on_stream(block, bytes, stream) : weir_block_resize(block, bytes, NULL));
}

weir_status weir_resize(void *ptr, size_t bytes)
{
    WEIR_REQUIRE(ptr);
    return resize(ptr, bytes, NULL);
}

weir_status weir_resize_async(void *ptr, size_t bytes, void *stream)
{
    WEIR_REQUIRE(ptr);
    return resize(ptr, bytes, weir_stream_handle(stream));
}
