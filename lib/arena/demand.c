#include "lib/arena/demand.h"

#include "lib/arena/usage.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"

enum {
    RECORD_MARGIN_SHARE = 20,
    LEAST_ALLOCATIONS_TO_SETTLE = 256,
    /* The arena turns frugal once one part in this many of all it could hold is idle and yet cannot be given back. */
    STRANDED_SHARE = 16,
    /* It stays so for this many allocations, or this many growths. */
    FRUGAL_ALLOCATIONS = 4096,
    FRUGAL_GROWTHS = 8
};

/* Less than this is never worth a query of the device, or a slower path. */
#define LEAST_STRANDED (64 * WEIR_MIB)

weir_demand weir_arena_note_demand(weir_arena *arena, size_t bytes)
{
    weir_usage usage = weir_arena_usage(arena);
    size_t record = atomic_load(&arena->record_demand);
    if (usage.live_bytes + bytes > atomic_load(&arena->peak_demand))
        atomic_store(&arena->peak_demand, usage.live_bytes + bytes);
    if (usage.live_bytes + bytes > record + record / RECORD_MARGIN_SHARE) {
        atomic_store(&arena->record_demand, usage.live_bytes + bytes);
        atomic_store(&arena->allocations_at_record, usage.allocations);
        return WEIR_DEMAND_RECORD;
    }
    bool settled = usage.allocations >= 2 * atomic_load(&arena->allocations_at_record) + LEAST_ALLOCATIONS_TO_SETTLE;
    return settled ? WEIR_DEMAND_SETTLED : WEIR_DEMAND_UNSETTLED;
}

static void spend_frugal_credit(weir_arena *arena, int amount)
{
    if (weir_arena_has_detour(arena, WEIR_DETOUR_FRUGAL) && atomic_fetch_sub(&arena->frugal_credit, amount) <= amount)
        weir_arena_set_detour(arena, WEIR_DETOUR_FRUGAL, false);
}

void weir_arena_count_frugal_allocation(weir_arena *arena)
{
    spend_frugal_credit(arena, 1);
}

weir_status weir_arena_check_pressure(weir_arena *arena, weir_demand demand, size_t room)
{
    if (demand != WEIR_DEMAND_RECORD) {
        spend_frugal_credit(arena, FRUGAL_ALLOCATIONS / FRUGAL_GROWTHS);
        return WEIR_OK;
    }
    size_t stranded = weir_arena_usage(arena).reusable_bytes;
    size_t free_bytes = WEIR_MAX_BYTES;
    if (stranded < LEAST_STRANDED || arena->nonblocking || !arena->config.release)
        return WEIR_OK;
    if (arena->kind == WEIR_DEVICE)
        WEIR_TRY(weir_driver.device_free_bytes(arena->device, &free_bytes));
    free_bytes = weir_excess(free_bytes, WEIR_LIVE_OPTION(arena, headroom));
    size_t ceiling = weir_ledger_read(&arena->ledger).held + weir_min(room, free_bytes);
    if (stranded > ceiling / STRANDED_SHARE) {
        atomic_store(&arena->frugal_credit, FRUGAL_ALLOCATIONS);
        weir_arena_set_detour(arena, WEIR_DETOUR_FRUGAL, true);
    }
    return WEIR_OK;
}
