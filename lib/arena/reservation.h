/* reservation.h: the range of addresses of an arena with growth=vmm, and the table of the pages mapped into it.
 *
 * The range is one segment. Its unmapped parts are blocks too, in two heaps of their own: holes, which can be mapped,
 * and spent addresses, which have lost their page. The last page is never mapped, so no cache ever has a whole segment.
 * An arena takes another range when the holes run out.
 *
 * Invariant: a spent address is not mapped again until its range has no page at all. A network card's registration
 * keeps the old pages, and caches check one at its first address at most. While that address has its page, every other
 * address of the registration has its old page or none.
 * Lock: a page's entry belongs to whoever has the block around it. The arena's lock guards the two heaps. */
#pragma once

#include "lib/arena/arena.h"
#include "lib/backend/backend.h"

typedef struct {
    weir_page page;         /* 0 if none is mapped. */
    uint32_t surveyed_idle; /* These two hold only within one survey. */
    uint32_t surveyed_reusable;
} weir_page_entry;

typedef struct weir_reservation {
    weir_segment *segment; /* Reaches as far as pages have ever been mapped. */
    uintptr_t base;
    size_t bytes;
    struct weir_reservation *next;
    weir_page_entry entries[];
} weir_reservation;

/* Adds holes with room for `least` bytes, unless no addresses are left. The caller holds no lock. */
weir_status weir_arena_reserve(weir_arena *arena, size_t least);

/* The address lies in one of the arena's ranges. */
weir_reservation *weir_arena_reservation_at(const weir_arena *arena, uintptr_t address);

WEIR_INLINE weir_page_entry *weir_arena_page_at(const weir_arena *arena, uintptr_t address)
{
    weir_reservation *reservation = weir_arena_reservation_at(arena, address);
    return &reservation->entries[(address - reservation->base) / WEIR_DEVICE_PAGE];
}

/* Gives back every page and range, once their segments are destroyed. No work may be left. */
void weir_arena_drop_reservations(weir_arena *arena);
