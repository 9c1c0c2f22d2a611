#include "lib/observe/handout.h"

#include "lib/arena/allocate.h"
#include "lib/arena/capture.h"
#include "lib/arena/resize.h"
#include "lib/arena/trim.h"
#include "lib/base/status.h"
#include "lib/debug/calls.h"
#include "lib/observe/watch.h"
#include "lib/stream/registry.h"

/* Only a hint, so a failure is not the allocation's. */
static WEIR_NOINLINE void prefetch_block(const weir_arena *arena, const weir_lane *lane, const void *ptr, size_t bytes)
{
    weir_stream_state state;
    lane = lane ? lane : &weir_default_lanes[arena->device];
    if (weir_driver.stream_inspect(lane->device, lane->stream, &state) == WEIR_OK && !state.capturing)
        weir_driver.prefetch(lane->device, ptr, bytes, arena->device, lane->stream);
}

static WEIR_NOINLINE weir_status place_watched(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment,
                                               void **ptr)
{
    /* What weir_free had to leave goes back first, or it could serve in place of the driver's memory. */
    if (!arena->config.pooling)
        weir_arena_shed(arena, arena->clean);
    weir_status status = weir_debug.guards ? weir_debug_place(arena, lane, bytes, alignment, ptr)
                                           : weir_arena_place(arena, lane, bytes, alignment, ptr);
    if (status == WEIR_OK || status == WEIR_ERR_NO_MEMORY)
        weir_watch_allocation(arena, status == WEIR_OK ? *ptr : NULL, bytes, alignment, lane ? lane->stream : NULL);
    return status;
}

weir_status weir_arena_allocate(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr)
{
    WEIR_TRY(weir_is_watching() ? place_watched(arena, lane, bytes, alignment, ptr)
                                : weir_arena_place(arena, lane, bytes, alignment, ptr));
    if (WEIR_UNLIKELY(arena->config.prefetch))
        prefetch_block(arena, lane, *ptr, bytes);
    return WEIR_OK;
}

weir_status weir_arena_allocate_captured(weir_arena *arena, void *stream, size_t bytes, size_t alignment, void **ptr)
{
    weir_status status = weir_arena_place_captured(arena, stream, bytes, alignment, ptr);
    if (weir_is_watching() && (status == WEIR_OK || status == WEIR_ERR_NO_MEMORY))
        weir_watch_allocation(arena, status == WEIR_OK ? *ptr : NULL, bytes, alignment, stream);
    return status;
}

weir_status weir_block_resize(weir_block *block, size_t bytes, weir_lane *lane)
{
    return weir_is_watching() ? weir_debug_resize(block, bytes, lane) : weir_block_reshape(block, bytes, bytes, lane);
}
