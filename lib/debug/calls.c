#include "lib/debug/calls.h"

#include <stdlib.h>

#include "lib/arena/allocate.h"
#include "lib/arena/free.h"
#include "lib/arena/resize.h"
#include "lib/debug/paint.h"
#include "lib/debug/promises.h"
#include "lib/debug/quarantine.h"
#include "lib/debug/tools.h"
#include "lib/stream/registry.h"
#include "lib/supply/callback.h"
#include "lib/trace/label.h"

/* The host backend's work is done as it is queued. */
static bool never_has_work(const weir_arena *arena)
{
    return arena->kind != WEIR_HOST && weir_paint_is_direct(arena);
}

/* A stream that the driver will not answer for is best left to the usual path too. */
static bool is_capturing(const weir_lane *lane)
{
    weir_stream_state state;
    return weir_driver.stream_inspect(lane->device, lane->stream, &state) != WEIR_OK || state.capturing;
}

/* A moment after all the work queued on the caller's stream, with a fence of its own. */
static bool fence_now(weir_lane *lane, weir_moment *moment)
{
    *moment = (weir_moment){lane, 0};
    if (weir_lane_mark(lane, true, &moment->epoch) == WEIR_OK)
        return true;
    bool finished = weir_driver.stream_synchronize(lane->device, lane->stream) == WEIR_OK;
    moment->epoch = finished ? 0 : moment->epoch;
    return finished;
}

/* The painting passes for work of the block's previous owner, which every later use and free is ordered after. */
static void paint_on_stream(weir_guard *guard, weir_lane *lane)
{
    weir_moment painted;
    weir_paint_live(guard, 0, lane);
    fence_now(lane, &painted);
    /* Its home is that stream's cache, whose newest epoch must cover it. */
    weir_cache *home = weir_block_home(guard->block);
    weir_lock_acquire(&lane->lock);
    home->newest_epoch = weir_max(home->newest_epoch, painted.epoch);
    weir_lock_release(&lane->lock);
    guard->block->tag = weir_max(guard->block->tag, painted.epoch);
}

static void paint_new(weir_guard *guard, weir_lane *lane)
{
    if (weir_debug.redzone == 0 && !weir_debug.poison)
        return;
    if (guard->arena->kind == WEIR_DEVICE && weir_paint_can_queue(guard, lane))
        paint_on_stream(guard, lane);
    else if (never_has_work(guard->arena) || weir_moment_passed(weir_block_last_use(guard->block)))
        weir_paint_live(guard, 0, NULL);
}

weir_status weir_debug_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr)
{
    WEIR_TRY(weir_promises_check(lane ? lane->stream : NULL));
    size_t front = weir_guard_front(alignment);
    size_t span = weir_guard_span(arena, bytes, front, alignment);
    if (span > WEIR_MAX_BYTES || (lane && is_capturing(lane)))
        return weir_arena_place(arena, lane, bytes, alignment, ptr);

    weir_quarantine_advance(arena);
    weir_guard *guard = malloc(sizeof *guard);
    weir_status status = guard ? weir_arena_place(arena, lane, span, alignment, ptr) : weir_fail_metadata();
    weir_block *block = status == WEIR_OK ? weir_block_borrow(*ptr) : NULL;
    if (!block) {
        free(guard);
        return status;
    }
    *guard = (weir_guard){.block = block, .arena = arena, .front = front};
    *ptr = (char *)*ptr + front;
    guard->about = (weir_biography){
        .ptr = *ptr, .bytes = bytes, .kind = arena->kind, .device = arena->device, .label = weir_label_current()};
    weir_call_site_note(&guard->about.allocated);
    weir_block_recount(block, bytes);
    weir_guard_attach(guard);
    paint_new(guard, lane);
    if (!guard->in_doubt) {
        weir_block_return(block);
        return WEIR_OK;
    }
    *ptr = NULL;
    weir_block_set_flags(block, WEIR_BLOCK_LIVE | WEIR_BLOCK_BUSY, false);
    weir_quarantine_admit(guard);
    return WEIR_ERR_BACKEND;
}

/* compute-sanitizer cannot be told when a graph is done with a block, so it loses sight of the whole segment. */
static void give_up_segment(const weir_block *block)
{
    if (weir_debug.sanitizer && weir_block_home(block)->arena->kind == WEIR_DEVICE)
        weir_tools_give_up_segment((void *)weir_block_address(block));
}

void weir_debug_show(weir_block *block)
{
    weir_guard *guard = weir_guard_of(block);
    if (guard)
        guard->is_open = true;
    else
        give_up_segment(block);
    weir_tools_open(block, block->size - (guard ? guard->front : 0), true);
}

void weir_debug_hide(const weir_block *block, uintptr_t start, size_t bytes, const void *stream, bool idle)
{
    const weir_arena *arena = weir_block_home(block)->arena;
    bool unused = (idle || (arena->kind == WEIR_HOST && !stream)) && !block->uses &&
                  weir_moment_passed(weir_block_last_use(block));
    if (!weir_block_has(block, WEIR_BLOCK_CAPTURED) && (unused || weir_debug.asan_early || never_has_work(arena)))
        weir_tools_forbid((void *)start, bytes);
}

static bool add_use(weir_block *block, weir_moment moment)
{
    return weir_moment_passed(moment) || weir_use_add(block, moment);
}

/* Poison that is queued now comes before any stray write that is queued later. It must not overtake other streams. */
static bool follow_stream(weir_guard *guard, weir_lane *lane)
{
    weir_block *block = guard->block;
    weir_moment moment;
    if (is_capturing(lane) || !fence_now(lane, &moment) || !add_use(block, moment))
        return false;
    weir_uses_prune(block);
    bool is_alone = !block->uses || (block->uses->moment.lane == lane && !block->uses->next);
    if (is_alone && weir_paint_can_queue(guard, lane))
        weir_paint_freed(guard, lane);
    if (!guard->has_poison)
        return true;
    return (fence_now(lane, &moment) && add_use(block, moment)) ||
           weir_driver.stream_synchronize(lane->device, lane->stream) == WEIR_OK;
}

/* Makes the block's uses name all that a free must wait for. Those added before a failure do no harm. */
static bool gather_work(weir_guard *guard, void *stream, bool idle)
{
    weir_block *block = guard->block;
    weir_moment moment = {guard->arena->streamless->cache.lane, 0};
    if (!add_use(block, weir_block_last_use(block)))
        return false;
    if (!stream)
        return idle || (weir_lane_mark(moment.lane, false, &moment.epoch) == WEIR_OK && add_use(block, moment));
    if (weir_block_acquire_lane(block, stream, &moment.lane) != WEIR_OK || !moment.lane)
        return false;
    bool followed = follow_stream(guard, moment.lane);
    weir_lane_release(moment.lane);
    return followed;
}

bool weir_debug_keep(weir_block *block, void *stream, bool idle)
{
    weir_guard *guard = weir_guard_of(block);
    if (weir_in_callback()) /* The quarantine may have been emptied for the last time before its segment goes. */
        return false;
    if (!guard || weir_block_has(block, WEIR_BLOCK_CAPTURED) || !gather_work(guard, stream, idle))
        return false;
    if (never_has_work(guard->arena))
        weir_uses_drop(block);
    weir_uses_prune(block);
    if (weir_debug.asan_early)
        weir_tools_forbid(guard->about.ptr, guard->about.bytes);
    if (stream) { /* compute-sanitizer judges a kernel by the blocks that there were at its launch. */
        weir_tools_close(guard->about.ptr);
        guard->is_open = false;
    }
    weir_biography about = guard->about;
    weir_call_site_note(&about.freed);
    weir_guard_describe(guard, &about);
    weir_quarantine_admit(guard);
    return true;
}

weir_guard *weir_debug_unguard(weir_block *block, const void *stream, bool idle)
{
    weir_guard *guard = weir_guard_of(block);
    if (guard) {
        give_up_segment(block);
        weir_guard_detach(guard);
    }
    if (weir_debug.asan)
        weir_debug_hide(block, weir_block_address(block), block->size, stream, idle);
    return guard;
}

void weir_debug_reguard(weir_block *block, weir_guard *guard)
{
    if (guard) {
        guard->has_poison = false;
        weir_guard_attach(guard);
    }
    weir_tools_allow((void *)weir_block_address(block), block->size - (guard ? guard->front : 0));
}

void weir_debug_explain(const void *ptr)
{
    weir_biography about;
    if (!weir_guard_recall(ptr, &about))
        return;
    weir_finding(&about, true, "second free of a block");
    weir_set_error("the block at %p was freed already; stderr says where", ptr);
}

/* Waits for the block's uses and for `last`, unless allocation must not wait. */
static bool outlast(weir_guard *guard, weir_moment last)
{
    weir_block *block = guard->block;
    if (weir_block_has(block, WEIR_BLOCK_CAPTURED) || !add_use(block, last) ||
        !add_use(block, weir_block_last_use(block)))
        return false;
    for (const weir_use *use = block->uses; use; use = use->next) {
        if (guard->arena->nonblocking)
            weir_moment_poll(use->moment);
        else
            weir_moment_await(use->moment);
    }
    weir_uses_prune(block);
    return !block->uses || never_has_work(guard->arena);
}

static weir_status resize_guarded(weir_guard *guard, size_t bytes, weir_lane *lane)
{
    weir_block *block = guard->block;
    weir_moment now;
    WEIR_TRY(weir_promises_check(lane ? lane->stream : NULL));
    if (!weir_paint_is_over(guard))
        return WEIR_ERR_BACKEND;
    WEIR_TRY(weir_block_moment_of_free(block, lane, &now));
    bool quiet = outlast(guard, now);
    if (quiet)
        weir_check_zones(guard);

    /* The heap finds a block's end from its address. */
    block->size -= guard->front;
    weir_status status = weir_block_reshape(block, bytes, bytes + weir_debug.redzone, lane);
    block->size += guard->front;
    WEIR_TRY(status);

    weir_biography about = guard->about;
    size_t before = about.bytes;
    about.bytes = bytes;
    weir_guard_describe(guard, &about);
    guard->has_zones = false;
    quiet = quiet && outlast(guard, weir_block_last_use(block)); /* What was added may have had work of its own. */
    if (quiet)
        weir_paint_live(guard, before, NULL);
    weir_tools_open(block, quiet ? block->size - guard->front : bytes, false);
    /* Poison that is still queued would land on what the program puts in the new bytes. */
    return guard->in_doubt && bytes > before ? WEIR_ERR_BACKEND : WEIR_OK;
}

weir_status weir_debug_resize(weir_block *block, size_t bytes, weir_lane *lane)
{
    weir_guard *guard = weir_guard_of(block);
    if (guard)
        return resize_guarded(guard, bytes, lane);
    WEIR_TRY(weir_block_reshape(block, bytes, bytes, lane));
    uintptr_t start = weir_block_address(block);
    weir_tools_allow((void *)start, bytes);
    weir_debug_hide(block, start + bytes, block->size - bytes, lane ? lane->stream : NULL, false);
    return WEIR_OK;
}

size_t weir_debug_usable_size(const weir_block *block)
{
    if (weir_guard_of(block))
        return block->requested;
    weir_tools_allow((void *)weir_block_address(block), block->size);
    return block->size;
}
