#include "lib/arena/trim.h"

#include "lib/arena/collect.h"
#include "lib/arena/graph.h"
#include "lib/arena/growth.h"
#include "lib/arena/pending.h"
#include "lib/arena/release.h"
#include "lib/arena/reservation.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"
#include "lib/stream/registry.h"

enum {
    LONGEST_FREE_MILLISECONDS = 2000
};

/* A graph that the program has destroyed ends with its last launch, and the driver says so a moment later. */
static weir_status outlast_graphs(weir_arena *arena)
{
    if (atomic_load(&arena->captured_bytes) == 0 || !weir_driver.capture_watch)
        return WEIR_OK;
    weir_moment now = {weir_all_devices_lane(), 0};
    weir_lane_mark(now.lane, false, &now.epoch);
    WEIR_TRY(weir_moment_await(now));
    uint64_t deadline = weir_deadline_in(WEIR_PATIENCE_MILLISECONDS / 10);
    for (unsigned round = 0; atomic_load(&arena->captured_bytes) > 0 && weir_deadline_in(0) < deadline;)
        weir_back_off(&round);
    return WEIR_OK;
}

static weir_status trim(weir_arena *arena, weir_release how, size_t keep, size_t *released)
{
    if (how.may_wait && weir_kind_is_on_device(arena->kind))
        weir_device_drop_scrap(arena->device, true);
    if (weir_supply_held(&arena->supply) <= keep)
        return WEIR_OK;
    WEIR_TRY(how.may_wait ? weir_arena_drain(arena) : weir_arena_collect_all(arena, arena->clean));
    how.bytes = weir_excess(weir_supply_held(&arena->supply), keep);
    return weir_arena_release(arena, how, released);
}

weir_status weir_arena_trim_to(weir_arena *arena, size_t keep, size_t *released)
{
    WEIR_TRY(weir_supply_held(&arena->supply) > keep ? outlast_graphs(arena) : WEIR_OK);
    weir_status status = trim(arena, (weir_release){.may_wait = true, .reports = true}, keep, released);
    weir_arena_lower_peak(arena);
    return status;
}

weir_status weir_arena_trim_at_once(weir_arena *arena, size_t keep, size_t *released)
{
    return trim(arena, (weir_release){0}, keep, released);
}

static bool compete(const weir_arena *a, const weir_arena *b)
{
    bool on_device = weir_kind_is_on_device(a->kind);
    return a != b && on_device == weir_kind_is_on_device(b->kind) && (!on_device || a->device == b->device);
}

weir_status weir_arenas_trim_rivals(const weir_arena *arena, bool waits)
{
    weir_status status = WEIR_OK;
    for (weir_arena *rival = NULL; (rival = weir_arena_visit_next(rival));) {
        if (!compete(rival, arena))
            continue;
        size_t released = 0;
        weir_hooks.give_way(rival, waits);
        weir_status outcome = trim(rival, (weir_release){.may_wait = waits}, 0, &released);
        status = outcome == WEIR_OK ? status : outcome;
    }
    return status;
}

weir_status weir_arenas_outlast_graphs(const weir_arena *arena)
{
    weir_status status = WEIR_OK;
    for (weir_arena *other = NULL; (other = weir_arena_visit_next(other));) {
        if (status == WEIR_OK && (other == arena || compete(other, arena)))
            status = outlast_graphs(other);
    }
    return status;
}

void weir_arena_shed(weir_arena *arena, weir_cache *own)
{
    if (!weir_arena_sheds(arena) || arena->nonblocking)
        return;
    weir_usage usage = weir_arena_usage(arena);
    size_t limit = WEIR_LIVE_OPTION(&arena->config, cache_limit);
    size_t released = 0;
    weir_release wanted = {.bytes = weir_excess(usage.reusable_bytes + usage.pending_bytes, limit),
                           .may_wait = atomic_load(&arena->supply.release_waits),
                           .own = own};
    if (wanted.bytes == 0)
        return;
    weir_status status = usage.pending_bytes > limit || !arena->config.pooling ? weir_arena_drain(arena)
                                                                               : weir_arena_collect(arena, own);
    if (status == WEIR_OK && weir_arena_collect_own(own, WEIR_NO_DEADLINE) == WEIR_OK)
        weir_arena_release(arena, wanted, &released);
}

weir_status weir_arena_empty(weir_arena *arena)
{
    weir_release all = {.may_wait = true, .even_if_kept = true, .reports = true};
    size_t released = 0;
    weir_graphs_drop_blocks(arena); /* It has none there, but a capture may have kept a place for them. */
    WEIR_TRY(trim(arena, all, 0, &released));
    weir_arena_bar_releases(arena, true); /* Another thread's trim may have some of the memory in hand. */
    weir_arena_bar_releases(arena, false);
    WEIR_TRY(trim(arena, all, 0, &released));
    if (weir_supply_held(&arena->supply) > 0)
        return weir_fail(WEIR_ERR_STATE, "arena '%s' has frees pending on a capturing stream; end the capture first",
                         arena->name);
    weir_arena_drop_all(arena, true);
    return WEIR_OK;
}

static void drop_if_live(weir_block *block)
{
    if (!weir_block_has(block, WEIR_BLOCK_LIVE | WEIR_BLOCK_LOST))
        return;
    weir_hooks.block_dropped(block);
    weir_uses_drop(block);
}

static void drop_live_blocks(const weir_segment *segment)
{
    for (weir_block *block = segment->first; block; block = block->right) {
        weir_slab *slab = weir_block_has(block, WEIR_BLOCK_SPAN) ? weir_block_holder(block) : NULL;
        for (uint32_t slot = 0; slab && slot < slab->slot_count; slot++)
            drop_if_live(&slab->slots[slot]);
        drop_if_live(block);
    }
}

/* A free does not look for a reset, so another thread may be in one, or about to begin one, and so may a watcher.
 * Afterwards none is, since every block that is not counted as freed is marked as lost. A free that a signal's handler
 * has interrupted never ends. */
static void outlast_frees(weir_arena *arena)
{
    size_t lost = 0;
    uint64_t deadline = weir_deadline_in(LONGEST_FREE_MILLISECONDS);
    for (unsigned round = 0; weir_deadline_in(0) < deadline; weir_back_off(&round)) {
        weir_usage usage = weir_arena_usage(arena);
        if (usage.allocations - usage.frees <= lost)
            return;
        weir_lock_acquire(&arena->supply.lock);
        const weir_segment *segment;
        LIST_FOREACH(segment, &arena->supply.segments, link)
        lost += weir_live_mark_lost(atomic_load(&segment->base), atomic_load(&segment->bytes));
        weir_lock_release(&arena->supply.lock);
    }
}

static weir_segment *first_segment(weir_supply *supply)
{
    weir_lock_acquire(&supply->lock);
    weir_segment *segment = LIST_FIRST(&supply->segments);
    weir_lock_release(&supply->lock);
    return segment;
}

void weir_arena_drop_all(weir_arena *arena, bool intact)
{
    weir_supply *supply = &arena->supply;
    weir_arena_bar_releases(arena, true);
    outlast_frees(arena);
    weir_lock_acquire(&arena->lock);
    weir_graphs_drop_blocks(arena);
    /* A stream's cache may spill into the clean one meanwhile, which is last in the list. */
    WEIR_EACH_STOCK(stock, arena)
    {
        weir_lock_acquire(&stock->cache.lane->lock);
        weir_stock_clear(stock);
        weir_lock_release(&stock->cache.lane->lock);
    }
    weir_heap_clear(&arena->holes);
    weir_lock_release(&arena->lock);

    for (weir_segment *segment; (segment = first_segment(supply));) {
        drop_live_blocks(segment);
        weir_hooks.segment_dropped((void *)atomic_load(&segment->base));
        weir_allocation allocation = weir_supply_disown(supply, segment);
        if (!weir_arena_maps_pages(arena))
            weir_supply_drop(supply, &allocation, intact);
    }
    weir_supply_drop_leftovers(supply, intact);
    weir_arena_drop_reservations(arena);
    weir_arena_bar_releases(arena, false);
    weir_arena_forget_demand(arena);
    weir_arena_note_held_bytes(arena);
}
