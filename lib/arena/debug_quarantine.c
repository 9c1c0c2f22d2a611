#include "lib/arena/debug_quarantine.h"

#include <stdlib.h>

#include "lib/arena/debug.h"
#include "lib/arena/debug_paint.h"
#include "lib/arena/debug_tools.h"
#include "lib/arena/release.h"

/* Past this, a host that runs ahead of its GPU waits. */
#define WAITING_BUDGET (256 * WEIR_MIB)

enum {
    /* A call gives up after so many blocks whose work is not done. */
    MAX_SETBACKS = 16
};

typedef struct {
    weir_guard *oldest;
    weir_guard *newest;
    size_t count;
    size_t bytes;
} queue;

typedef struct {
    weir_lock lock;
    queue waiting;
    queue resting;
    weir_lock moving;
} ward;

/* How a pass treats a block whose work is not known to be done. */
typedef struct {
    const weir_arena *only; /* NULL for every arena. */
    weir_fence_policy polls;
    bool waits;
    weir_fence_policy waits_for;
    size_t setbacks;
} effort;

static ward direct_ward;
static ward device_wards[WEIR_MAX_DEVICES];

static ward *ward_of(const weir_arena *arena)
{
    return weir_paint_is_direct(arena) ? &direct_ward : &device_wards[arena->device];
}

static void push(ward *own, queue *line, weir_guard *guard)
{
    guard->next_in_queue = NULL;
    weir_lock_acquire(&own->lock);
    *(line->oldest ? &line->newest->next_in_queue : &line->oldest) = guard;
    line->newest = guard;
    line->count++;
    line->bytes += guard->block->size;
    weir_lock_release(&own->lock);
}

/* NULL unless the queue has more than `keep` bytes. */
static weir_guard *pop(ward *own, queue *line, size_t keep)
{
    weir_lock_acquire(&own->lock);
    weir_guard *guard = line->bytes > keep ? line->oldest : NULL;
    if (guard) {
        line->oldest = guard->next_in_queue;
        line->count--;
        line->bytes -= guard->block->size;
    }
    weir_lock_release(&own->lock);
    return guard;
}

static queue read_queue(ward *own, const queue *line)
{
    weir_lock_acquire(&own->lock);
    queue copy = *line;
    weir_lock_release(&own->lock);
    return copy;
}

/* The statistics call a cache's shared bytes pending, and no search looks for those of the clean cache. */
static void count_as_pending(weir_cache *clean, size_t added)
{
    clean->idle_bytes += added;
    clean->shared_bytes += added;
}

static void let_go(weir_guard *guard)
{
    weir_cache *clean = guard->arena->clean;
    weir_block *block = guard->block;
    weir_guard_detach(guard);
    free(guard);
    weir_uses_drop(block);
    weir_lock_acquire(&clean->lane->lock);
    count_as_pending(clean, -block->size);
    weir_cache_put(clean, block, 0);
    weir_lock_release(&clean->lane->lock);
}

static void put_to_rest(ward *own, weir_guard *guard)
{
    if (guard->is_open)
        weir_tools_close(guard->about.ptr);
    guard->is_open = false;
    weir_check_zones(guard);
    weir_paint_freed(guard, NULL);
    weir_tools_forbid(guard->about.ptr - guard->front, guard->block->size);
    push(own, guard->in_doubt ? &own->waiting : &own->resting, guard);
}

static void discharge(weir_guard *guard)
{
    weir_check_poison(guard);
    let_go(guard);
}

static void discharge_excess(ward *own)
{
    for (weir_guard *guard; (guard = pop(own, &own->resting, weir_debug.quarantine));)
        discharge(guard);
}

void weir_quarantine_admit(weir_guard *guard)
{
    ward *own = ward_of(guard->arena);
    weir_cache *clean = guard->arena->clean;
    weir_block_count_departure(guard->block);
    weir_lock_acquire(&clean->lane->lock);
    weir_cache_count_free(clean, guard->block->requested);
    count_as_pending(clean, guard->block->size);
    weir_lock_release(&clean->lane->lock);
    if (guard->block->uses || !weir_paint_is_direct(guard->arena)) {
        push(own, &own->waiting, guard);
        return;
    }
    put_to_rest(own, guard);
    if (weir_lock_try(&own->moving)) {
        discharge_excess(own);
        weir_lock_release(&own->moving);
    }
}

/* A block of weir_free has no prompt fence, and nothing else would hold back a stream that allocates such blocks. */
static void wait_for(weir_moment moment, weir_fence_policy policy)
{
    if (policy == WEIR_PROMPT_FENCES && moment.lane->type != WEIR_LANE_STREAM)
        weir_moment_poll_patiently(moment);
    else
        weir_moment_await(moment, policy);
}

/* A failure of the driver only leaves the block waiting. */
static bool is_done(weir_block *block, const effort *trying)
{
    for (const weir_use *use = block->uses; use; use = use->next) {
        if (weir_moment_poll(use->moment, trying->polls) == WEIR_OK && trying->waits)
            wait_for(use->moment, trying->waits_for);
    }
    weir_uses_prune(block, (weir_moment){0});
    return !block->uses;
}

/* With `moving` held. Each block comes up once. */
static void review_waiting(ward *own, effort trying)
{
    for (size_t left = read_queue(own, &own->waiting).count; left > 0 && trying.setbacks > 0; left--) {
        weir_guard *guard = pop(own, &own->waiting, 0);
        if ((!trying.only || guard->arena == trying.only) && is_done(guard->block, &trying) &&
            weir_paint_is_over(guard)) {
            put_to_rest(own, guard);
        } else {
            push(own, &own->waiting, guard);
            trying.setbacks--;
            trying.waits &= trying.waits_for == WEIR_ANY_FENCES; /* Patience runs out once in a call. */
        }
    }
}

/* With `moving` held. */
static void clear_queue(ward *own, queue *line, const weir_arena *only, void (*take)(weir_guard *))
{
    for (size_t left = read_queue(own, line).count; left > 0; left--) {
        weir_guard *guard = pop(own, line, 0);
        if (!only || guard->arena == only)
            take(guard);
        else
            push(own, line, guard);
    }
}

/* A fence for a whole device ruins any capture, so a call with a stream records none until memory runs short. As in
 * any allocation, such a call never waits for a late fence. */
void weir_quarantine_advance(weir_arena *arena, bool has_stream)
{
    ward *own = ward_of(arena);
    if (!weir_lock_try(&own->moving))
        return;
    bool pressed = read_queue(own, &own->waiting).bytes > WAITING_BUDGET;
    weir_fence_policy cautious = has_stream ? WEIR_PROMPT_FENCES : weir_arena_fences(arena);
    review_waiting(own, (effort){NULL, pressed ? weir_arena_fences(arena) : cautious, pressed && !arena->nonblocking,
                                 cautious, MAX_SETBACKS});
    discharge_excess(own);
    weir_lock_release(&own->moving);
}

static void empty(effort trying)
{
    if (!weir_debug.guards)
        return;
    ward *own = ward_of(trying.only);
    if (trying.waits)
        weir_lock_acquire(&own->moving);
    else if (!weir_lock_try(&own->moving))
        return;
    review_waiting(own, trying);
    clear_queue(own, &own->resting, trying.only, discharge);
    weir_lock_release(&own->moving);
}

void weir_quarantine_flush(const weir_arena *arena)
{
    empty((effort){arena, WEIR_ANY_FENCES, true, WEIR_ANY_FENCES, SIZE_MAX});
}

bool weir_quarantine_give_way(const weir_arena *arena, bool waits)
{
    empty((effort){arena, weir_arena_fences(arena), waits && !arena->nonblocking, WEIR_ANY_FENCES, SIZE_MAX});
    weir_lock_acquire(&arena->clean->lane->lock);
    bool is_empty = arena->clean->shared_bytes == 0;
    weir_lock_release(&arena->clean->lane->lock);
    return is_empty;
}

void weir_quarantine_drop(const weir_arena *arena)
{
    ward *own = ward_of(arena);
    weir_lock_acquire(&own->moving);
    clear_queue(own, &own->waiting, arena, let_go);
    clear_queue(own, &own->resting, arena, let_go);
    weir_lock_release(&own->moving);
}
