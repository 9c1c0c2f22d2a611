#include "lib/buffer/spare.h"

#include <unistd.h>

#include "lib/arena/arena.h"
#include "lib/backend/backend.h"

/* An end that is given back serves only the requests that fit in it. So spare capacity is generous only while memory
 * is nearly empty, and all of it together can strand just a few percent. */
enum {
    GENEROUS_SHARE = 2,
    FRUGAL_SHARE = 32,
    NEARLY_EMPTY = 16 /* The room is so many times what is held. */
};

static size_t free_memory(const weir_arena *arena)
{
    size_t bytes;
    if (arena->kind != WEIR_DEVICE)
        return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return weir_driver.device_free_bytes(arena->device, &bytes) == WEIR_OK ? bytes : 0;
}

/* Spare capacity is no reason to begin spilling, or to call the program's handlers. */
static size_t spare_for(weir_arena *arena, size_t bytes, bool may_spill)
{
    size_t room;
    size_t held = weir_ledger_read(weir_ledger_tightest(&arena->supply.ledger, &room)).held;
    weir_usage usage = weir_arena_usage(arena);
    room = weir_min(room, free_memory(arena));
    size_t spare = bytes / (held + bytes <= room / NEARLY_EMPTY ? GENEROUS_SHARE : FRUGAL_SHARE);
    size_t available = room + usage.reusable_bytes + usage.pending_bytes;
    bool spills_anyway = may_spill && bytes > available;
    return (bytes + spare <= available || spills_anyway) && bytes + spare <= WEIR_MAX_BYTES ? spare : 0;
}

weir_status weir_store_allocate(weir_store *store, weir_side side, weir_side_memory *memory, weir_lane *lane,
                                size_t bytes)
{
    weir_arena *arena = store->arenas[side];
    size_t spare = store->creeps ? spare_for(arena, bytes, store->spillable && side == WEIR_SIDE_DEVICE) : 0;
    weir_status status = weir_side_memory_allocate(memory, arena, lane, bytes + spare);
    /* The rescuer cannot reach this store's own spare capacity. */
    if (status == WEIR_ERR_NO_MEMORY && (weir_store_trim(store, side, lane) || spare > 0))
        status = weir_side_memory_allocate(memory, arena, lane, bytes);
    return status;
}

bool weir_store_trim(weir_store *store, weir_side side, weir_lane *lane)
{
    if (!weir_store_has_spare(store, side))
        return false;
    weir_side_memory_shrink(&store->memory[side], store->bytes, lane);
    return !weir_store_has_spare(store, side);
}
