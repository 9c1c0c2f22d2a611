#include "lib/arena/release.h"

#include <limits.h>

#include "lib/arena/mapping.h"
#include "lib/base/status.h"
#include "lib/supply/callback.h"

enum {
    BARRED = INT_MIN / 2
};

/* The smallest that is enough, or else the largest: the fewest driver calls, now and when they are wanted again. */
static weir_segment *detach_segment(weir_cache *clean, size_t bytes, size_t below)
{
    weir_segment_facts facts;
    weir_lock_acquire(&clean->lane->lock);
    weir_cache_settle(clean);
    weir_block *block = below ? NULL : weir_heap_whole_from(&clean->heap, bytes);
    block = block ? block : weir_heap_whole_below(&clean->heap, below ? below : SIZE_MAX);
    if (block && below && block->size <= WEIR_SMALL_SEGMENT && clean->heap.whole_bytes <= WEIR_LEAST_PENDING)
        block = NULL;
    if (block) {
        weir_heap_remove(&clean->heap, weir_cache_let_go(clean, block));
        weir_ledger_begin_release();
    }
    weir_lock_release(&clean->lane->lock);
    return block ? weir_segment_find(weir_block_address(block), &facts) : NULL;
}

/* If the origin will not take it, the arena keeps it. */
static weir_status give_back(weir_arena *arena, weir_segment *segment, bool at_once)
{
    size_t bytes = atomic_load(&segment->bytes);
    weir_segment *kept;
    weir_hooks.segment_dropped((void *)atomic_load(&segment->base));
    weir_status status = weir_supply_give_back(&arena->supply, segment, at_once, &kept);
    if (kept) {
        weir_lock_acquire(&arena->clean_lane.lock);
        weir_cache_take_from_new(arena->clean, kept->first, NULL);
        weir_lock_release(&arena->clean_lane.lock);
        weir_ledger_end_release(&arena->supply.ledger, bytes, WEIR_SEGMENT_KEPT);
    }
    weir_arena_note_held_bytes(arena);
    return status;
}

static weir_status release(weir_arena *arena, weir_release wanted, size_t *released)
{
    if (weir_arena_maps_pages(arena))
        return weir_arena_release_pages(arena, wanted.own ? wanted.own : arena->clean, wanted.bytes, released);
    if (wanted.may_wait && wanted.bytes > 0)
        WEIR_TRY(weir_supply_release_leftovers(&arena->supply, released));
    while (wanted.bytes > 0 && (wanted.may_wait || !atomic_load(&arena->supply.release_waits))) {
        weir_segment *segment = detach_segment(arena->clean, wanted.bytes, wanted.below);
        if (!segment)
            break;
        size_t bytes = atomic_load(&segment->bytes);
        weir_status status = give_back(arena, segment, !wanted.may_wait);
        if (status != WEIR_OK)
            return status == WEIR_ERR_UNSUPPORTED ? WEIR_OK : status;
        *released += bytes;
        wanted.bytes = weir_excess(wanted.bytes, bytes);
    }
    return WEIR_OK;
}

weir_status weir_arena_release(weir_arena *arena, weir_release wanted, size_t *released)
{
    if ((!arena->config.release && !wanted.even_if_kept) || weir_in_callback())
        return WEIR_OK;
    weir_status status = atomic_fetch_add(&arena->releasers, 1) >= 0 ? release(arena, wanted, released) : WEIR_OK;
    atomic_fetch_sub(&arena->releasers, 1);
    return status;
}

void weir_arena_bar_releases(weir_arena *arena, bool barred)
{
    atomic_fetch_add(&arena->releasers, barred ? BARRED : -BARRED);
    for (unsigned round = 0; barred && atomic_load(&arena->releasers) != BARRED;)
        weir_back_off(&round);
}
