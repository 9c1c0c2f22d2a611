#include "lib/arena/capture.h"

#include <stdlib.h>

#include "lib/arena/allocate.h"
#include "lib/arena/collect.h"
#include "lib/arena/graph.h"
#include "lib/arena/pending.h"
#include "lib/base/status.h"
#include "lib/stream/registry.h"

typedef struct {
    void *stream;
    int device; /* WEIR_NO_DEVICE if the capture has failed and the driver will not tell. */
    weir_capture capture;
} call;

static weir_status begin_call(void *stream, uint64_t group, call *self)
{
    *self = (call){.stream = stream};
    weir_status status = weir_stream_locate(stream, &self->device);
    if (status != WEIR_OK) /* A program frees its blocks on its way out of a failed capture. */
        return self->device == WEIR_NO_DEVICE ? WEIR_OK : status;
    return weir_capture_enter(stream, self->device, group, &self->capture);
}

static weir_status end_call(const call *self, weir_status status)
{
    weir_capture_leave(&self->capture);
    return status;
}

static weir_status check_active(const call *self)
{
    return self->capture.graph
               ? WEIR_OK
               : weir_fail(WEIR_ERR_STATE, "the capture on stream %p has failed; end it first", self->stream);
}

static weir_point *locate(const call *self, weir_side_of_work side)
{
    return weir_ancestry_locate(self->capture.ancestry, self->device, self->stream, side);
}

/* A collection brings the group the blocks of its former graphs. */
static weir_status reuse(const call *self, weir_request *request, weir_use *use)
{
    use->point = locate(self, WEIR_BEFORE_NEXT_WORK);
    weir_capture_reuse(&self->capture, request, use);
    if (request->ptr)
        return WEIR_OK;
    WEIR_TRY(weir_arena_collect(request->arena, request->own));
    request->outgrown_bytes = 0;
    weir_capture_reuse(&self->capture, request, use);
    return WEIR_OK;
}

weir_status weir_arena_place_captured(weir_arena *arena, void *stream, size_t bytes, size_t alignment, void **ptr)
{
    weir_request request = weir_request_for(arena, NULL, bytes, alignment);
    call self;
    WEIR_TRY(begin_call(stream, 0, &self));
    WEIR_TRY(check_active(&self));

    /* The use is made first, since a block that the graph has had could not be put back without it. */
    weir_block heir = {.uses = NULL};
    if (!weir_use_add(&heir, self.capture.end))
        return end_call(&self, weir_fail_metadata());
    heir.uses->capture = self.capture.serial;
    weir_status status = weir_graphs_reuse(arena) ? reuse(&self, &request, heir.uses) : WEIR_OK;
    if (status == WEIR_OK && !request.ptr)
        status = weir_request_place(&request);
    weir_block *block = status == WEIR_OK ? weir_block_borrow(*ptr = request.ptr) : NULL;
    if (block) {
        block->uses = heir.uses;
        weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, true);
        weir_block_return(block);
    } else {
        weir_uses_drop(&heir);
    }
    return end_call(&self, status);
}

/* Notes that the block is in use up to where the stream is. False unless it is a temporary of this very capture. */
static bool extend_life(weir_block *block, const call *self)
{
    weir_use *use = block->uses;
    while (use && (use->moment.lane != self->capture.end.lane || use->capture != self->capture.serial))
        use = use->next;
    if (!use)
        return false;
    weir_point *now = use->point ? locate(self, WEIR_AFTER_ALL_WORK) : NULL;
    if (!now || !weir_point_join(&use->point, now)) {
        free(use->point);
        use->point = NULL;
    }
    free(now);
    return true;
}

/* Work from before the capture may still be queued on the stream, where no fence can be recorded now, and whose id
 * cannot be asked. A home with that handle is the stream's lane, or that of a dead stream, which never gets a fence. */
static weir_moment moment_before_capture(const weir_block *block, const call *self)
{
    weir_cache *home = weir_block_home(block);
    weir_lane *lane = home->lane;
    uint64_t epoch = 0;
    bool may_strand = atomic_load(&home->arena->stranded_bytes) <= weir_arena_pending_limit(home->arena);
    weir_lock_acquire(&lane->lock);
    if (may_strand && weir_driver.has_stream_ids && weir_stream_is_real(self->stream) && lane->stream == self->stream &&
        lane->key && lane->device == self->device)
        epoch = weir_lane_leave_unsealed(lane);
    weir_lock_release(&lane->lock);
    if (epoch > 0)
        return (weir_moment){lane, epoch};
    lane = home->arena->streamless->cache.lane;
    if (lane->type != WEIR_LANE_DEVICE || lane->device != self->device)
        lane = weir_all_devices_lane();
    return (weir_moment){lane, atomic_load(&lane->epoch)};
}

static weir_status tie_older_block(weir_block *block, const call *self)
{
    weir_uses_prune(block);
    if (!weir_use_add(block, moment_before_capture(block, self)) ||
        (self->capture.graph && !weir_use_add(block, self->capture.end)))
        return weir_fail_metadata();
    for (weir_use *use = block->uses; use; use = use->next)
        use->capture = 0; /* Two graphs of a group may now use it, and its point is of one. */
    weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, true);
    return WEIR_OK;
}

weir_status weir_block_record_captured_use(weir_block *block, void *stream)
{
    call self;
    WEIR_TRY(begin_call(stream, 0, &self));
    return end_call(&self, extend_life(block, &self) ? WEIR_OK : tie_older_block(block, &self));
}

weir_status weir_block_free_captured(weir_block *block, void *stream)
{
    call self;
    weir_cache *home = weir_block_home(block);
    size_t requested = block->requested;
    WEIR_TRY(begin_call(stream, 0, &self));
    bool is_temporary = extend_life(block, &self);
    weir_status status = is_temporary ? WEIR_OK : tie_older_block(block, &self);
    if (status != WEIR_OK)
        return end_call(&self, status);
    if (is_temporary && !block->uses->next && weir_graphs_reuse(home->arena))
        weir_capture_offer(&self.capture, block);
    else
        weir_graph_park(block);
    end_call(&self, WEIR_OK);
    weir_home_count_free(home, requested);
    return WEIR_OK;
}

weir_status weir_capture_join_group(void *stream, uint64_t group)
{
    call self;
    if (!weir_driver.capture_identify)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "this %s driver cannot tell one capture from another", weir_driver.name);
    WEIR_TRY(begin_call(stream, group, &self));
    return end_call(&self, check_active(&self));
}
