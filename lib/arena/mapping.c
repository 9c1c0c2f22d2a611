#include "lib/arena/mapping.h"

#include <stdlib.h>

#include "lib/arena/pending.h"
#include "lib/arena/reservation.h"
#include "lib/arena/window.h"
#include "lib/base/nvtx.h"
#include "lib/base/status.h"
#include "lib/supply/supply.h"

/* One change of an arena's mappings. Its blocks are its own, so no lock is held while the driver works. */
typedef struct {
    weir_ground ground;
    weir_block *window;
    weir_block *donors;
    weir_page *loose; /* Pages that the arena holds, and that are mapped nowhere. */
    size_t loose_count;
} change;

static size_t pages_in(size_t bytes)
{
    return bytes / WEIR_DEVICE_PAGE;
}

static weir_page_entry *entries_of(const change *self, const weir_block *block)
{
    return weir_arena_page_at(self->ground.arena, weir_block_address(block));
}

/* A page that the driver will not take back is lost. */
static weir_status destroy_loose(change *self)
{
    weir_status status = WEIR_OK;
    while (self->loose && self->loose_count > 0) {
        weir_status outcome = weir_driver.page_destroy(self->ground.arena->device, self->loose[--self->loose_count]);
        status = outcome == WEIR_OK ? status : outcome;
    }
    return status;
}

/* Creates all the pages that the ledger has reserved, or none. */
static weir_status create_pages(change *self, size_t bytes)
{
    weir_arena *arena = self->ground.arena;
    weir_status status = WEIR_OK;
    if (bytes > 0)
        WEIR_RANGE_BEGIN(bytes, "grow device memory by %s", weir_describe_size(bytes).text);
    for (weir_page page = 1; status == WEIR_OK && page && self->loose_count < pages_in(bytes);) {
        status = weir_driver.page_create(arena->device, &page);
        if (status == WEIR_OK && page)
            self->loose[self->loose_count++] = page;
    }
    if (self->loose_count < pages_in(bytes))
        destroy_loose(self);
    weir_ledger_end_growth(&arena->supply.ledger, bytes, self->loose_count > 0);
    return bytes > 0 ? weir_range_end(status) : status;
}

/* Donors whose work cannot be waited for stay mapped. */
static weir_status unmap_donors(change *self)
{
    for (const weir_block *donor = self->donors; donor; donor = donor->next) {
        weir_moment last_use = {self->ground.own->lane, donor->tag};
        WEIR_TRY(weir_moment_await(last_use));
        if (!weir_moment_passed(last_use))
            continue;
        WEIR_TRY(weir_driver.pages_unmap(self->ground.arena->device, (void *)weir_block_address(donor),
                                         pages_in(donor->size)));
        weir_page_entry *entries = entries_of(self, donor);
        for (size_t index = 0; index < pages_in(donor->size); index++) {
            self->loose[self->loose_count++] = entries[index].page;
            entries[index].page = 0;
        }
    }
    return WEIR_OK;
}

static weir_status fill_holes(change *self)
{
    weir_arena *arena = self->ground.arena;
    for (const weir_block *piece = self->window; piece; piece = piece->next) {
        weir_page_entry *entries = entries_of(self, piece);
        size_t count = pages_in(piece->size);
        if (entries->page || count > self->loose_count)
            continue;
        const weir_page *pages = self->loose + self->loose_count - count;
        weir_status status = weir_driver.pages_map(arena->device, (void *)weir_block_address(piece), pages, count,
                                                   arena->config.peer_access);
        if (status != WEIR_OK)
            return status == WEIR_ERR_NO_MEMORY ? WEIR_OK : status;
        for (size_t index = 0; index < count; index++)
            entries[index].page = pages[index];
        self->loose_count -= count;
    }
    return WEIR_OK;
}

/* The quick search can overlook it among blocks that are just too small. */
static weir_block *take_window(weir_cache *own, const weir_shape *shape)
{
    weir_block *block = weir_cache_take_shape(own, shape, false);
    return block ? block : weir_cache_take_shape(own, shape, true);
}

/* Ends a change for which weir_ledger_begin_release was called. `request` may be NULL. */
static weir_status finish(change *self, weir_request *request, weir_status status, size_t *released)
{
    weir_arena *arena = self->ground.arena;
    weir_cache *own = self->ground.own;
    size_t bytes = self->loose_count * WEIR_DEVICE_PAGE;
    weir_status outcome = destroy_loose(self);
    weir_ground_enter(self->ground);
    weir_pieces_put_back(self->ground, self->donors, &arena->spent);
    weir_pieces_put_back(self->ground, self->window, &arena->holes);
    if (request && request->bytes > 0 && status == WEIR_OK && outcome == WEIR_OK)
        weir_request_accept(request, own, take_window(own, &request->shape));
    weir_stock_set_offered(weir_stock_of(own), true);
    weir_ground_leave(self->ground);
    weir_ledger_end_release(&arena->supply.ledger, bytes,
                            bytes > 0 && outcome == WEIR_OK ? WEIR_SEGMENT_RETURNED : WEIR_SEGMENT_LOST);
    weir_arena_note_held_bytes(arena);
    free(self->loose);
    *released += bytes;
    return outcome == WEIR_OK ? status : outcome;
}

/* Ends inside the ground, unless it fails. */
static weir_status enter_at_window(weir_ground ground, size_t size, weir_window *window)
{
    weir_ground_enter(ground);
    *window = weir_window_find(ground, size);
    if (window->first)
        return WEIR_OK;
    weir_ground_leave(ground);
    WEIR_TRY(weir_arena_reserve(ground.arena, size));
    weir_ground_enter(ground);
    *window = weir_window_find(ground, size);
    return WEIR_OK;
}

static weir_status supply_window(change *self, weir_window window, size_t fresh, size_t moved)
{
    weir_arena *arena = self->ground.arena;
    weir_reservation *reservation = weir_arena_reservation_at(arena, window.start);
    bool allowed = false;
    self->loose = malloc((pages_in(window.unmapped) + 1) * sizeof *self->loose);
    if (!self->loose || !weir_segment_extend(reservation->segment, weir_round_up(window.end, WEIR_DEVICE_PAGE)))
        return weir_fail_metadata();
    WEIR_TRY(weir_supply_begin_growth(&arena->supply, fresh, &allowed));
    if (allowed)
        WEIR_TRY(create_pages(self, fresh));
    if (!allowed || self->loose_count < pages_in(fresh))
        return WEIR_OK;
    WEIR_RANGE_BEGIN(window.unmapped, "map %s of device memory", weir_describe_size(window.unmapped).text);
    weir_status status = unmap_donors(self);
    status = status == WEIR_OK ? fill_holes(self) : status;
    weir_ledger_count_move(&arena->supply.ledger, self->loose_count == 0 && status == WEIR_OK ? moved : 0);
    return weir_range_end(status);
}

static weir_status poll_own(weir_cache *own)
{
    weir_lock_acquire(&own->lane->lock);
    weir_moment newest = {own->lane, own->newest_epoch};
    weir_lock_release(&own->lane->lock);
    return weir_moment_poll(newest);
}

weir_status weir_arena_map_window(weir_request *request, size_t size, size_t allowance)
{
    weir_arena *arena = request->arena;
    change self = {.ground = {arena, request->own}};
    size_t room;
    size_t held = weir_supply_held(&arena->supply);
    weir_window window;
    WEIR_TRY(weir_supply_room(&arena->supply, &room));
    if (size > held + room)
        return WEIR_OK;
    WEIR_TRY(poll_own(request->own));
    WEIR_TRY(enter_at_window(self.ground, size, &window));

    bool taken = window.first && weir_window_take(self.ground, window, &self.window);
    size_t affordable = weir_min(room, weir_excess(allowance, held)) & ~(WEIR_DEVICE_PAGE - 1);
    size_t lacking = taken && arena->config.release ? weir_excess(window.unmapped, affordable) : 0;
    size_t moved = weir_idle_pages_take(self.ground, lacking, !arena->nonblocking, &self.donors);
    weir_ledger_begin_release();
    weir_ground_leave(self.ground);

    weir_status status = window.first && !taken ? weir_fail_metadata() : WEIR_OK;
    if (taken && window.unmapped - moved <= room)
        status = supply_window(&self, window, window.unmapped - moved, moved);
    size_t released = 0;
    return finish(&self, request, status, &released);
}

weir_status weir_arena_release_pages(weir_arena *arena, weir_cache *own, size_t wanted, size_t *released)
{
    change self = {.ground = {arena, own}};
    weir_ground_enter(self.ground);
    size_t bytes = weir_idle_pages_take(self.ground, weir_round_up(weir_min(wanted, WEIR_MAX_BYTES), WEIR_DEVICE_PAGE),
                                        true, &self.donors);
    if (bytes > 0)
        weir_ledger_begin_release();
    weir_ground_leave(self.ground);
    if (bytes == 0)
        return WEIR_OK;
    WEIR_RANGE_BEGIN(bytes, "shrink device memory by %s", weir_describe_size(bytes).text);
    self.loose = malloc(pages_in(bytes) * sizeof *self.loose);
    return weir_range_end(finish(&self, NULL, self.loose ? unmap_donors(&self) : weir_fail_metadata(), released));
}
