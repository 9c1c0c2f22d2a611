#include "lib/observe/unpooled.h"

#include "lib/heap/live.h"

typedef struct {
    size_t least;
    size_t most;
} bounds;

static bounds from_counters(weir_arena *arena)
{
    weir_usage usage = weir_arena_usage(arena);
    size_t live = usage.live_bytes + usage.captured_bytes;
    size_t blocks = weir_excess(usage.allocations, usage.frees);
    /* The driver's rounding at most doubles a large block. */
    return (bounds){live, live + weir_min(live, blocks * WEIR_DRIVER_PAGE) + blocks * WEIR_DRIVER_PACKING};
}

static bounds from_blocks(weir_arena *arena)
{
    size_t need = weir_arena_usage(arena).captured_bytes;
    weir_segment *segment;
    weir_lock_acquire(&arena->supply.lock);
    LIST_FOREACH(segment, &arena->supply.segments, link)
    need += weir_live_driver_bytes(atomic_load(&segment->base), atomic_load(&segment->bytes));
    weir_lock_release(&arena->supply.lock);
    return (bounds){need, need};
}

static bounds sum_over_device(int device, size_t bytes, bounds (*measure)(weir_arena *))
{
    bounds sum = {weir_driver_bytes(bytes), weir_driver_bytes(bytes)};
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        bounds own = arena->kind == WEIR_DEVICE && arena->device == device ? measure(arena) : (bounds){0};
        sum = (bounds){sum.least + own.least, sum.most + own.most};
    }
    return (bounds){sum.least, weir_round_up(sum.most, WEIR_DRIVER_PAGE)};
}

/* A program may fail and try again in a loop, so the blocks are visited only in a close case. */
bool weir_would_fit_unpooled(const weir_arena *arena, size_t bytes, size_t free_bytes)
{
    size_t room = free_bytes + weir_ledger_read(weir_shared_ledger(WEIR_DEVICE, arena->device)).held;
    bounds need = sum_over_device(arena->device, bytes, from_counters);
    if (need.least <= room && need.most > room)
        need = sum_over_device(arena->device, bytes, from_blocks);
    return need.most <= room;
}
