#include "lib/debug/quarantine.h"

#include <stdlib.h>

#include "lib/arena/pending.h"
#include "lib/base/clock.h"
#include "lib/debug/options.h"
#include "lib/debug/paint.h"
#include "lib/debug/tools.h"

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
    uint64_t deadline;      /* For a wait. It may be 0, or WEIR_NO_DEADLINE. */
    size_t setbacks;
} effort;

/* One for each device, and one for the memory that the host paints. */
__extension__ static ward wards[] = {[0 ... WEIR_MAX_DEVICES] = {.moving.rank = WEIR_RANK_QUARANTINE}};

static ward *ward_of(const weir_arena *arena)
{
    return &wards[weir_paint_is_direct(arena) ? WEIR_MAX_DEVICES : arena->device];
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

static void let_go(weir_guard *guard)
{
    weir_arena *arena = guard->arena;
    weir_block *block = guard->block;
    weir_guard_detach(guard);
    free(guard);
    weir_uses_drop(block);
    atomic_fetch_sub(&arena->quarantined_bytes, block->size);
    weir_block_set_holder(block, arena->clean);
    weir_block_send_home(block, WEIR_NO_MOMENT);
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
    atomic_fetch_add(&guard->arena->quarantined_bytes, guard->block->size);
    weir_home_count_free(weir_block_home(guard->block), guard->block->requested);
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

/* A failure of the driver only leaves the block waiting. */
static bool is_done(weir_block *block, uint64_t deadline)
{
    for (const weir_use *use = block->uses; use; use = use->next)
        weir_moment_await_until(use->moment, deadline, block->size);
    weir_uses_prune(block);
    return !block->uses;
}

/* With `moving` held. Each block comes up once. */
static void review_waiting(ward *own, effort trying)
{
    for (size_t left = read_queue(own, &own->waiting).count; left > 0 && trying.setbacks > 0; left--) {
        weir_guard *guard = pop(own, &own->waiting, 0);
        if ((!trying.only || guard->arena == trying.only) && is_done(guard->block, trying.deadline) &&
            weir_paint_is_over(guard)) {
            put_to_rest(own, guard);
        } else {
            push(own, &own->waiting, guard);
            trying.setbacks--;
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

/* Nothing else holds back a host that runs ahead, and the blocks of weir_free may come back only by a wait. */
void weir_quarantine_advance(weir_arena *arena)
{
    ward *own = ward_of(arena);
    if (!weir_lock_try(&own->moving))
        return;
    review_waiting(own, (effort){NULL, 0, MAX_SETBACKS});
    if (read_queue(own, &own->waiting).bytes > WAITING_BUDGET && !arena->nonblocking)
        review_waiting(own, (effort){NULL, WEIR_NO_DEADLINE, MAX_SETBACKS});
    discharge_excess(own);
    weir_lock_release(&own->moving);
}

static void empty(effort trying)
{
    if (!weir_debug.guards)
        return;
    ward *own = ward_of(trying.only);
    if (trying.deadline)
        weir_lock_acquire(&own->moving);
    else if (!weir_lock_try(&own->moving))
        return;
    review_waiting(own, trying);
    clear_queue(own, &own->resting, trying.only, discharge);
    weir_lock_release(&own->moving);
}

void weir_quarantine_flush(const weir_arena *arena)
{
    empty((effort){arena, WEIR_NO_DEADLINE, SIZE_MAX});
}

bool weir_quarantine_give_way(const weir_arena *arena, bool waits)
{
    empty((effort){arena, waits ? WEIR_NO_DEADLINE : 0, SIZE_MAX});
    return atomic_load(&arena->quarantined_bytes) == 0;
}

void weir_quarantine_drop(const weir_arena *arena)
{
    ward *own = ward_of(arena);
    weir_lock_acquire(&own->moving);
    clear_queue(own, &own->waiting, arena, let_go);
    clear_queue(own, &own->resting, arena, let_go);
    weir_lock_release(&own->moving);
}
