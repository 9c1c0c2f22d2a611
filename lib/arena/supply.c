#include "lib/arena/supply.h"

#include "lib/arena/debug_tools.h"
#include "lib/arena/graph.h"
#include "lib/arena/mapping.h"
#include "lib/arena/peers.h"
#include "lib/arena/reservation.h"
#include "lib/arena/usage.h"
#include "lib/arena/watch.h"
#include "lib/backend/backend.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"
#include "lib/heap/live.h"

/* Large requests cannot use side segments, so those are kept to a small part of the arena. */
#define LEAST_SIDE_BUDGET (16 * WEIR_MIB)

enum {
    SIDE_SHARE = 8,
    LONGEST_FREE_MILLISECONDS = 2000
};

static weir_allocation allocation_of(const weir_arena *arena, const weir_segment *segment)
{
    return (weir_allocation){.kind = arena->kind,
                             .device = arena->device,
                             .base = (void *)atomic_load(&segment->base),
                             .bytes = atomic_load(&segment->bytes)};
}

static weir_segment *adopt(weir_arena *arena, const weir_allocation *allocation, bool side)
{
    weir_segment *segment = weir_segment_create(
        &(weir_segment_facts){(uintptr_t)allocation->base, allocation->bytes, arena, arena->kind, arena->device});
    if (!segment)
        return NULL;
    if (side) {
        weir_block_set_flags(segment->first, WEIR_BLOCK_SIDE, true);
        atomic_fetch_add(&arena->side_bytes, allocation->bytes);
    }
    weir_lock_acquire(&arena->lock);
    segment->next = arena->segments;
    arena->segments = segment;
    weir_lock_release(&arena->lock);
    return segment;
}

/* Two updates can cross, so each checks its inputs again. */
void weir_arena_note_held_bytes(weir_arena *arena)
{
    size_t held;
    size_t cache_limit;
    do {
        cache_limit = WEIR_LIVE_OPTION(arena, cache_limit);
        held = weir_ledger_read(&arena->ledger).held;
        size_t side_budget = weir_max(LEAST_SIDE_BUDGET, held / SIDE_SHARE);
        weir_arena_set_detour(arena, WEIR_DETOUR_SHED, held > cache_limit);
        atomic_store(&arena->side_has_room,
                     weir_arena_uses_side_segments(arena) && atomic_load(&arena->side_bytes) < side_budget);
    } while (held != weir_ledger_read(&arena->ledger).held || cache_limit != WEIR_LIVE_OPTION(arena, cache_limit));
}

weir_status weir_arena_apply_advice(const weir_arena *arena, const weir_allocation *allocation)
{
    static const weir_advice advice_of[] = {[WEIR_ARENA_READ_MOSTLY] = WEIR_ADVISE_READ_MOSTLY,
                                            [WEIR_ARENA_PREFER_DEVICE] = WEIR_ADVISE_PREFERRED_LOCATION,
                                            [WEIR_ARENA_PREFER_HOST] = WEIR_ADVISE_PREFERRED_LOCATION,
                                            [WEIR_ARENA_ACCESSED_BY_DEVICE] = WEIR_ADVISE_ACCESSED_BY};
    size_t option = arena->config.advice;
    if (option == WEIR_ARENA_ADVICE_NONE)
        return WEIR_OK;
    return weir_driver.advise(arena->device, allocation->base, allocation->bytes, advice_of[option],
                              option == WEIR_ARENA_PREFER_HOST ? WEIR_CPU : arena->device);
}

/* What other threads have reserved counts too, since the driver may not have heard of it yet. */
static weir_status check_headroom(weir_arena *arena, bool *respected)
{
    size_t headroom = WEIR_LIVE_OPTION(arena, headroom);
    size_t free_bytes;
    *respected = headroom == 0;
    if (*respected)
        return WEIR_OK;
    size_t reserved = weir_ledger_read(arena->ledger.parent).reserved;
    WEIR_TRY(weir_driver.device_free_bytes(arena->device, &free_bytes));
    *respected = free_bytes >= headroom + weir_round_up(reserved, WEIR_DEVICE_PAGE);
    return WEIR_OK;
}

weir_status weir_arena_begin_growth(weir_arena *arena, size_t bytes, bool *allowed)
{
    /* Each time, since a reset ends the access. */
    WEIR_TRY(weir_arena_admit_peers(arena));
    *allowed = weir_ledger_begin_growth(&arena->ledger, bytes);
    if (!*allowed || bytes == 0)
        return WEIR_OK;
    weir_status status = check_headroom(arena, allowed);
    if (!*allowed)
        weir_ledger_end_growth(&arena->ledger, bytes, false);
    return status;
}

weir_status weir_arena_take_segment(weir_arena *arena, size_t bytes, bool side, weir_block **block)
{
    bool allowed;
    *block = NULL;
    WEIR_TRY(weir_arena_begin_growth(arena, bytes, &allowed));
    if (!allowed)
        return WEIR_OK;
    weir_allocation allocation = {.kind = arena->kind,
                                  .device = arena->device,
                                  .bytes = bytes,
                                  .mapped = arena->config.mapped,
                                  .write_combined = arena->config.write_combined,
                                  .huge_pages = arena->config.huge_pages,
                                  .coarse = arena->config.coarse_grained || arena->config.non_coherent};
    weir_status status = weir_backend_allocate(&allocation);
    if (status == WEIR_OK && allocation.base) {
        status = weir_arena_apply_advice(arena, &allocation);
        weir_segment *segment = status == WEIR_OK ? adopt(arena, &allocation, side) : NULL;
        if (segment) {
            weir_tools_add_segment(arena, allocation.base, allocation.bytes);
            *block = segment->first;
            return WEIR_OK;
        }
        weir_backend_release(&allocation);
        status = status == WEIR_OK ? weir_fail_metadata() : status;
    }
    weir_ledger_end_growth(&arena->ledger, bytes, false);
    return status;
}

void weir_arena_stock(weir_arena *arena, weir_cache *cache, weir_block *block)
{
    weir_ledger_end_growth(&arena->ledger, block->size, true);
    weir_arena_note_held_bytes(arena);
    weir_cache_put(cache, block, 0);
    weir_cache_settle(cache);
}

static bool is_idle_in(const weir_segment *segment, const weir_cache *cache, bool side_too)
{
    const weir_block *block = segment->first;
    return weir_block_holder(block) == &cache->heap && weir_block_is_whole_segment(block) &&
           (side_too || !weir_block_has(block, WEIR_BLOCK_SIDE));
}

/* Spares the walk over all segments, which would make steady growth quadratic. */
static bool has_idle(const weir_cache *cache, bool side_too)
{
    return cache->heap.whole_segments[0] > 0 || (side_too && cache->heap.whole_segments[1] > 0);
}

/* The driver may wait for queued work before it frees, but does not promise to. */
static weir_status await_idle_segments(weir_arena *arena, weir_cache *own, bool side_too)
{
    weir_moment moment = {own->lane, 0};
    weir_lock_acquire(&arena->lock);
    weir_lock_acquire(&own->lane->lock);
    const weir_segment *segment = has_idle(own, side_too) ? arena->segments : NULL;
    for (; segment; segment = segment->next) {
        if (is_idle_in(segment, own, side_too))
            moment.epoch = weir_max(moment.epoch, segment->first->tag);
    }
    weir_lock_release(&own->lane->lock);
    weir_lock_release(&arena->lock);
    return weir_moment_await(moment, WEIR_ANY_FENCES);
}

static void detach_idle(weir_arena *arena, weir_cache *cache, bool side_too, size_t *wanted, weir_segment **detached)
{
    weir_lock_acquire(&arena->lock);
    weir_lock_acquire(&cache->lane->lock);
    weir_cache_settle(cache);
    for (weir_segment **link = &arena->segments; *link && *wanted > 0 && has_idle(cache, side_too);) {
        weir_segment *segment = *link;
        if (!is_idle_in(segment, cache, side_too) || segment->first->tag > weir_lane_completed(cache->lane)) {
            link = &segment->next;
            continue;
        }
        weir_heap_remove(&cache->heap, segment->first);
        cache->idle_bytes -= segment->first->size;
        *wanted = weir_excess(*wanted, segment->first->size);
        *link = segment->next;
        segment->next = *detached;
        *detached = segment;
        weir_ledger_begin_release();
    }
    weir_lock_release(&cache->lane->lock);
    weir_lock_release(&arena->lock);
}

/* If the driver will not take it, the arena keeps it. */
static weir_status give_back(weir_arena *arena, weir_segment *segment, size_t *released)
{
    weir_allocation allocation = allocation_of(arena, segment);
    bool side = weir_block_has(segment->first, WEIR_BLOCK_SIDE);
    atomic_fetch_sub(&arena->side_bytes, side ? allocation.bytes : 0);
    weir_tools_drop_segment(allocation.base);
    weir_segment_destroy(segment);
    weir_status status = weir_backend_release(&allocation);
    segment = status == WEIR_OK ? NULL : adopt(arena, &allocation, side);
    if (segment) {
        weir_lock_acquire(&arena->clean_lane.lock);
        weir_cache_put(arena->clean, segment->first, 0);
        weir_lock_release(&arena->clean_lane.lock);
    }
    *released += status == WEIR_OK ? allocation.bytes : 0;
    weir_ledger_end_release(&arena->ledger, allocation.bytes,
                            status == WEIR_OK ? WEIR_SEGMENT_RETURNED
                            : segment         ? WEIR_SEGMENT_KEPT
                                              : WEIR_SEGMENT_LOST);
    return status;
}

weir_status weir_arena_release_idle(weir_arena *arena, weir_cache *own, weir_segment_scope scope, size_t wanted,
                                    size_t *released)
{
    weir_segment *detached = NULL;
    bool side_too = scope != WEIR_MAIN_SEGMENTS;
    if (!arena->config.release && scope != WEIR_KEPT_SEGMENTS_TOO)
        return WEIR_OK;
    if (weir_arena_maps_pages(arena))
        return weir_arena_release_pages(arena, own, wanted, released);
    if (own != arena->clean)
        WEIR_TRY(await_idle_segments(arena, own, side_too));
    detach_idle(arena, arena->clean, side_too, &wanted, &detached);
    if (own != arena->clean)
        detach_idle(arena, own, side_too, &wanted, &detached);

    weir_status status = WEIR_OK;
    for (weir_segment *next; detached; detached = next) {
        next = detached->next;
        weir_status outcome = give_back(arena, detached, released);
        status = outcome == WEIR_OK ? status : outcome;
    }
    weir_arena_note_held_bytes(arena);
    return status;
}

static void drop_if_live(weir_block *block)
{
    if (!weir_block_has(block, WEIR_BLOCK_LIVE | WEIR_BLOCK_LOST))
        return;
    if (weir_is_watching())
        weir_watch_drop(block);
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

/* Under the arena's lock. A stream's cache may spill into the clean one meanwhile, which is last in the list. */
static void clear_caches(weir_arena *arena)
{
    WEIR_EACH_CACHE (cache, arena) {
        weir_lock_acquire(&cache->lane->lock);
        weir_cache_clear(cache);
        weir_lock_release(&cache->lane->lock);
    }
}

/* A free does not look for a reset, so another thread may be in one, or about to begin one. Afterwards none is, since
 * every block that is not counted as freed is marked as lost. A free that a signal's handler has interrupted never
 * ends. */
static void outlast_frees(weir_arena *arena)
{
    size_t lost = 0;
    uint64_t deadline = weir_milliseconds_on(CLOCK_MONOTONIC) + LONGEST_FREE_MILLISECONDS;
    for (unsigned round = 0; weir_milliseconds_on(CLOCK_MONOTONIC) < deadline; weir_back_off(&round)) {
        weir_usage usage = weir_arena_usage(arena);
        if (usage.allocations - usage.frees <= lost)
            return;
        weir_lock_acquire(&arena->lock);
        for (const weir_segment *segment = arena->segments; segment; segment = segment->next)
            lost += weir_live_mark_lost(atomic_load(&segment->base), atomic_load(&segment->bytes));
        weir_lock_release(&arena->lock);
    }
}

void weir_arena_drop_all(weir_arena *arena, bool intact)
{
    if (!intact)
        outlast_frees(arena);
    weir_graphs_drop_blocks(arena);
    weir_lock_acquire(&arena->lock);
    clear_caches(arena);
    weir_segment *segment = arena->segments;
    arena->segments = NULL;
    weir_heap_clear(&arena->holes);
    weir_lock_release(&arena->lock);

    for (weir_segment *next; segment; segment = next) {
        next = segment->next;
        weir_allocation allocation = allocation_of(arena, segment);
        drop_live_blocks(segment);
        weir_tools_drop_segment(allocation.base);
        weir_segment_destroy(segment);
        if (weir_arena_maps_pages(arena))
            continue;
        weir_ledger_begin_release();
        bool returned = intact && weir_backend_release(&allocation) == WEIR_OK;
        weir_ledger_end_release(&arena->ledger, allocation.bytes, returned ? WEIR_SEGMENT_RETURNED : WEIR_SEGMENT_LOST);
    }
    weir_arena_drop_reservations(arena);
    atomic_store(&arena->took_initial, false);
    atomic_store(&arena->side_bytes, 0);
    atomic_store(&arena->record_demand, 0);
    atomic_store(&arena->peak_demand, 0);
    weir_arena_set_detour(arena, WEIR_DETOUR_FRUGAL, false);
    weir_arena_note_held_bytes(arena);
}
