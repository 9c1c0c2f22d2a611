#include "lib/arena/reservation.h"

#include "lib/base/pages.h"
#include "lib/base/status.h"

enum {
    /* Fresh addresses cost nothing, and live blocks that lie far apart can leave no gap wide enough. */
    RANGE_OVER_MEMORY = 2
};

/* The address maps keep about 128 KiB for each GiB that was ever mapped, so past this, empty ranges are used again. */
#define ENOUGH_ADDRESSES (256 * WEIR_GIB)

static size_t record_bytes(size_t bytes)
{
    return sizeof(weir_reservation) + bytes / WEIR_DEVICE_PAGE * sizeof(weir_page_entry);
}

static bool adopt(weir_arena *arena, void *base, size_t bytes)
{
    weir_reservation *reservation = weir_pages_map(record_bytes(bytes));
    if (!reservation)
        return false;
    weir_segment *segment;
    weir_allocation first_page = {.base = base, .bytes = WEIR_DEVICE_PAGE};
    if (weir_supply_adopt(&arena->supply, &first_page, &segment) != WEIR_OK) {
        weir_pages_unmap(reservation, record_bytes(bytes));
        return false;
    }
    segment->first->size = bytes;
    weir_lock_acquire(&arena->lock);
    *reservation = (weir_reservation){segment, (uintptr_t)base, bytes, atomic_load(&arena->reservations)};
    atomic_store(&arena->reservations, reservation);
    weir_heap_put(&arena->holes, segment->first);
    weir_lock_release(&arena->lock);
    return true;
}

static bool has_no_page(const weir_arena *arena, const weir_reservation *reservation)
{
    const weir_block *block = reservation->segment->first;
    while (block && (weir_block_holder(block) == &arena->holes || weir_block_holder(block) == &arena->spent))
        block = block->right;
    return !block;
}

/* Turns the oldest range of more than `least` bytes that has no page into one hole. False if there is no such range. */
static bool renew(weir_arena *arena, size_t least)
{
    weir_lock_acquire(&arena->lock);
    weir_reservation *found = NULL;
    for (weir_reservation *range = atomic_load(&arena->reservations); range; range = range->next)
        found = range->bytes - WEIR_DEVICE_PAGE >= least && has_no_page(arena, range) ? range : found;
    /* Each merge frees records, so the walk starts again. The first record stays. */
    for (weir_block *block = found ? found->segment->first : NULL; block; block = block->right) {
        if (weir_block_holder(block) != &arena->spent)
            continue;
        weir_heap_remove(&arena->spent, block);
        weir_heap_put(&arena->holes, block);
        block = found->segment->first;
    }
    weir_lock_release(&arena->lock);
    return found != NULL;
}

static size_t reserved_bytes(const weir_arena *arena)
{
    size_t bytes = 0;
    for (const weir_reservation *range = atomic_load(&arena->reservations); range; range = range->next)
        bytes += range->bytes;
    return bytes;
}

weir_status weir_arena_reserve(weir_arena *arena, size_t least)
{
    if (!weir_driver.range_reserve)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "the %s backend cannot map pages; set growth=segments",
                         weir_driver.name);
    weir_device_attributes device;
    size_t room;
    WEIR_TRY(weir_driver.device_describe(arena->device, &device));
    weir_ledger_tightest(&arena->supply.ledger, &room);
    size_t memory = weir_min(device.total_bytes, weir_min(room, WEIR_MAX_BYTES) + weir_supply_held(&arena->supply));
    size_t reserved = reserved_bytes(arena);
    if (least > memory || (reserved >= ENOUGH_ADDRESSES && renew(arena, least)))
        return WEIR_OK;
    /* Doubling keeps the list short. */
    size_t wanted =
        weir_min(weir_max(RANGE_OVER_MEMORY * memory, weir_min(reserved, ENOUGH_ADDRESSES)), WEIR_MAX_BYTES);
    for (bool last = false; !last; wanted /= 2) {
        void *base;
        size_t bytes = weir_round_up(weir_max(wanted, least), WEIR_DEVICE_PAGE) + WEIR_DEVICE_PAGE;
        last = wanted <= least;
        WEIR_TRY(weir_driver.range_reserve(arena->device, bytes, &base));
        if (!base)
            continue;
        if (adopt(arena, base, bytes))
            return WEIR_OK;
        weir_driver.range_release(arena->device, base, bytes);
        return weir_fail_metadata();
    }
    renew(arena, least);
    return WEIR_OK;
}

weir_reservation *weir_arena_reservation_at(const weir_arena *arena, uintptr_t address)
{
    weir_reservation *reservation = atomic_load(&arena->reservations);
    while (address - reservation->base >= reservation->bytes)
        reservation = reservation->next;
    return reservation;
}

static void drop_pages(weir_arena *arena, weir_reservation *reservation)
{
    size_t dropped = 0;
    bool returned = true;
    weir_ledger_begin_release();
    for (size_t index = 0; index < reservation->bytes / WEIR_DEVICE_PAGE; index++) {
        weir_page page = reservation->entries[index].page;
        if (!page)
            continue;
        void *address = (void *)(reservation->base + index * WEIR_DEVICE_PAGE);
        returned &= weir_driver.pages_unmap(arena->device, address, 1) == WEIR_OK;
        returned &= weir_driver.page_destroy(arena->device, page) == WEIR_OK;
        dropped += WEIR_DEVICE_PAGE;
    }
    weir_ledger_end_release(&arena->supply.ledger, dropped,
                            returned && dropped ? WEIR_SEGMENT_RETURNED : WEIR_SEGMENT_LOST);
}

void weir_arena_drop_reservations(weir_arena *arena)
{
    weir_lock_acquire(&arena->lock);
    weir_heap_clear(&arena->spent);
    weir_lock_release(&arena->lock);
    for (weir_reservation *reservation = atomic_exchange(&arena->reservations, NULL), *next; reservation;
         reservation = next) {
        next = reservation->next;
        drop_pages(arena, reservation);
        weir_driver.range_release(arena->device, (void *)reservation->base, reservation->bytes);
        weir_pages_unmap(reservation, record_bytes(reservation->bytes));
    }
}
