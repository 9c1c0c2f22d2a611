#include "lib/arena/release.h"

#include <limits.h>

#include "lib/arena/mapping.h"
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

/* If the origin will not take it, it may join `refused`, with its release still open. */
static weir_status give_back(weir_arena *arena, weir_segment *segment, bool at_once, weir_block **refused)
{
    weir_segment *kept;
    weir_hooks.segment_dropped((void *)atomic_load(&segment->base));
    weir_status status = weir_supply_give_back(&arena->supply, segment, at_once, &kept);
    if (kept)
        weir_block_push(refused, kept->first);
    return status;
}

static void keep(weir_arena *arena, weir_block *whole)
{
    size_t bytes = whole->size;
    weir_hooks.segment_added(arena, (void *)weir_block_address(whole), bytes);
    weir_lock_acquire(&arena->clean_lane.lock);
    weir_cache_take_from_new(arena->clean, whole, NULL);
    weir_lock_release(&arena->clean_lane.lock);
    weir_ledger_end_release(&arena->supply.ledger, bytes, WEIR_SEGMENT_KEPT);
}

/* Each segment comes up once, so one that cannot go keeps no other. */
static weir_status release(weir_arena *arena, weir_release wanted, size_t *released)
{
    if (weir_arena_maps_pages(arena))
        return weir_arena_release_pages(arena, wanted.own ? wanted.own : arena->clean, wanted.bytes, released);
    size_t gone = 0;
    weir_block *refused = NULL;
    weir_status status =
        wanted.may_wait && wanted.bytes > 0 ? weir_supply_release_leftovers(&arena->supply, &gone) : WEIR_OK;
    while (gone < wanted.bytes && (wanted.may_wait || !atomic_load(&arena->supply.release_waits))) {
        weir_segment *segment = detach_segment(arena->clean, wanted.bytes - gone, wanted.below);
        if (!segment)
            break;
        size_t bytes = atomic_load(&segment->bytes);
        weir_status outcome = give_back(arena, segment, !wanted.may_wait, &refused);
        gone += outcome == WEIR_OK ? bytes : 0;
        status = outcome == WEIR_OK || outcome == WEIR_ERR_UNSUPPORTED ? status : outcome;
    }
    while (refused)
        keep(arena, weir_block_pop(&refused));
    weir_arena_note_held_bytes(arena);
    *released += gone;
    return wanted.reports || weir_origin_is_driver(&arena->supply.origin) ? status : WEIR_OK;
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
