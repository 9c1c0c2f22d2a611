#include "lib/arena/capture.h"

#include "lib/arena/allocate.h"
#include "lib/arena/graph.h"
#include "lib/arena/release.h"
#include "lib/base/status.h"
#include "lib/stream/registry.h"
#include "lib/stream/streamless.h"

typedef struct {
    void *stream;
    int device;      /* WEIR_NO_DEVICE if the capture has failed and the driver will not tell. */
    weir_moment end; /* See weir_graph_of. */
} capture;

static weir_status find_capture(void *stream, capture *self)
{
    *self = (capture){.stream = stream};
    weir_status status = weir_stream_locate(stream, &self->device);
    if (status != WEIR_OK) /* A program frees its blocks on its way out of a failed capture. */
        return self->device == WEIR_NO_DEVICE ? WEIR_OK : status;
    return weir_graph_of(stream, self->device, &self->end);
}

/* The host may touch the other kinds as soon as it has them, and a failure here costs only the reuse. */
static bool locate_for_reuse(const capture *self, const weir_arena *arena, weir_capture_point *point)
{
    bool fits = false;
    return arena->kind == WEIR_DEVICE && arena->config.pooling &&
           weir_driver.capture_locate(self->device, self->stream, point, &fits) == WEIR_OK && fits;
}

static void *place_within(const capture *self, weir_use *use, weir_arena *arena, size_t bytes, size_t alignment)
{
    weir_capture_point point;
    weir_shape shape = weir_arena_shape(arena, bytes, alignment);
    shape.searches_main = true;
    shape.fit.largest_segment = WEIR_UNLIMITED;
    weir_block *block = locate_for_reuse(self, arena, &point) ? weir_graph_reuse(use, arena, &shape, &point) : NULL;
    if (!block)
        return NULL;
    weir_lock_acquire(&arena->clean_lane.lock);
    arena->clean->idle_bytes += block->size;
    void *ptr = weir_cache_hand_out(arena->clean, block, bytes);
    weir_lock_release(&arena->clean_lane.lock);
    return ptr;
}

weir_status weir_arena_place_captured(weir_arena *arena, void *stream, size_t bytes, size_t alignment, void **ptr)
{
    capture self;
    if (!weir_driver.capture_watch)
        return weir_fail(WEIR_ERR_UNSUPPORTED,
                         "cannot allocate on stream %p while it is capturing, since this %s driver cannot tell when "
                         "a graph is gone; allocate first",
                         stream, weir_driver.name);
    WEIR_TRY(find_capture(stream, &self));
    if (!self.end.lane)
        return weir_fail(WEIR_ERR_STATE, "the capture on stream %p has failed; end it before allocating there", stream);

    /* The use is made first, since a block that the graph has had could not be put back without it. */
    weir_block heir = {.uses = NULL};
    if (!weir_use_add(&heir, self.end))
        return weir_fail_metadata();
    heir.uses->allocated_there = true;
    *ptr = place_within(&self, heir.uses, arena, bytes, alignment);
    weir_status status = *ptr ? WEIR_OK : weir_arena_place_beside_capture(arena, bytes, alignment, ptr);
    weir_block *block = status == WEIR_OK ? weir_block_borrow(*ptr) : NULL;
    if (!block) {
        weir_uses_drop(&heir);
        return status;
    }
    block->uses = heir.uses;
    weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, true);
    weir_block_return(block);
    return WEIR_OK;
}

/* The graph's use of a block that this very capture allocated, or NULL. */
static weir_use *birth_in(const weir_block *block, const capture *self)
{
    weir_use *use = block->uses;
    while (use && (use->moment.lane != self->end.lane || use->moment.epoch != self->end.epoch))
        use = use->next;
    return use && use->allocated_there ? use : NULL;
}

/* Work from before the capture may still be queued on the stream, where no fence can be recorded now. And a parked
 * block has no cache and tag to stand for its previous owner. */
static weir_status tie_older_block(weir_block *block, const capture *self)
{
    weir_moment earlier = {self->device == WEIR_NO_DEVICE ? weir_all_devices_lane() : weir_device_lane(self->device),
                           0};
    weir_moment origin = weir_block_last_use(block);
    WEIR_TRY(weir_lane_mark(earlier.lane, WEIR_ANY_FENCES, &earlier.epoch));
    weir_uses_prune(block, (weir_moment){0});
    if (!weir_use_add(block, earlier) || (!weir_moment_passed(origin) && !weir_use_add(block, origin)) ||
        (self->end.lane && !weir_use_add(block, self->end)))
        return weir_fail_metadata();
    weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, true);
    return WEIR_OK;
}

weir_status weir_block_record_captured_use(weir_block *block, void *stream)
{
    capture self;
    WEIR_TRY(find_capture(stream, &self));
    weir_use *birth = birth_in(block, &self);
    if (!birth)
        return tie_older_block(block, &self);
    birth->shared = true;
    return WEIR_OK;
}

weir_status weir_block_free_captured(weir_block *block, void *stream)
{
    capture self;
    weir_capture_point point;
    weir_arena *arena = weir_block_origin(block)->arena;
    WEIR_TRY(find_capture(stream, &self));
    const weir_use *birth = birth_in(block, &self);
    if (!birth)
        WEIR_TRY(tie_older_block(block, &self));
    size_t requested = block->requested;
    weir_block_count_departure(block);
    if (birth && !birth->shared && !block->uses->next && locate_for_reuse(&self, arena, &point))
        weir_graph_offer(arena, block, &point);
    else
        weir_graph_park(arena, block);
    weir_arena_count_free(arena, requested);
    return WEIR_OK;
}
