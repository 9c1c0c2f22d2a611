#include "lib/buffer/reshape.h"

#include <string.h>

#include "lib/base/status.h"
#include "lib/buffer/spare.h"
#include "lib/buffer/spill.h"
#include "lib/buffer/update.h"
#include "lib/stream/registry.h"

static weir_status check_whole_and_unheld(const weir_buffer *buffer, const char *verb)
{
    if (buffer->is_view)
        return weir_fail(WEIR_ERR_INVALID, "cannot %s a view; use the buffer that it came from", verb);
    if (buffer->store->hold_count > 0)
        return weir_fail(WEIR_ERR_STATE,
                         "cannot %s a buffer while an access to its %s side is held; release that first", verb,
                         weir_side_name(buffer->store->holds[0].side));
    return WEIR_OK;
}

static weir_status drop(weir_buffer *buffer, weir_side side, void *stream)
{
    weir_store *store = buffer->store;
    WEIR_TRY(check_whole_and_unheld(buffer, "drop a side of"));
    if (store->managed || store->external)
        return weir_fail(WEIR_ERR_INVALID, "cannot drop a side of a buffer that %s",
                         store->managed ? "has only one, of managed memory" : "someone else manages");
    return weir_store_evacuate(store, side, stream);
}

weir_status weir_reshape_drop(weir_buffer *buffer, weir_side side, void *stream)
{
    weir_store *store = weir_buffer_lock(buffer);
    return weir_store_unlock(store, drop(buffer, side, stream));
}

static weir_status check_new_size(const weir_store *store, size_t bytes)
{
    for (const weir_buffer *handle = store->handles; handle && bytes < store->bytes; handle = handle->next) {
        if (handle->is_view && handle->range.end > bytes)
            return weir_fail(WEIR_ERR_STATE,
                             "cannot shrink the buffer to %zu bytes: a view ends at %zu; destroy it first", bytes,
                             handle->range.end);
    }
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        const weir_side_memory *memory = &store->memory[side];
        if (memory->wrapped && bytes > memory->capacity)
            return weir_fail(
                WEIR_ERR_STATE,
                "cannot grow the buffer to %zu bytes: its %s side is the caller's %zu bytes; drop that side first",
                bytes, weir_side_name(side), memory->capacity);
    }
    return WEIR_OK;
}

/* The first bytes in `range` that this side's memory must keep. Managed memory keeps what is valid on either side. */
static bool first_kept(const weir_store *store, weir_side side, weir_range range, weir_range *part)
{
    *part = range;
    return store->managed ? range.start < range.end : weir_range_set_first_part(&store->valid[side], range, part);
}

static weir_status move_host_side(weir_store *store, weir_side_memory *moved, size_t bytes)
{
    const weir_side_memory *old = &store->memory[WEIR_SIDE_HOST];
    weir_range kept = {0, store->bytes};
    WEIR_TRY(weir_store_allocate(store, WEIR_SIDE_HOST, moved, NULL, bytes));
    WEIR_TRY(weir_history_await(&old->history, kept, false));
    for (weir_range part; first_kept(store, WEIR_SIDE_HOST, kept, &part); kept.start = part.end)
        memcpy(moved->ptr + part.start, old->ptr + part.start, part.end - part.start);
    return WEIR_OK;
}

static weir_status copy_on_device(weir_store *store, weir_side_memory *moved, size_t bytes, weir_lane *lane)
{
    weir_side_memory *old = &store->memory[WEIR_SIDE_DEVICE];
    weir_range kept = {0, store->bytes};
    if (!weir_history_reserve(&moved->history, 2) || !weir_history_reserve(&old->history, 1))
        return weir_fail_metadata();
    WEIR_TRY(weir_lane_check_can_copy(lane));
    WEIR_TRY(weir_store_allocate(store, WEIR_SIDE_DEVICE, moved, lane, bytes));
    WEIR_TRY(weir_history_order(&old->history, lane, kept, false));

    weir_status status = WEIR_OK;
    for (weir_range rest = kept, part; status == WEIR_OK && first_kept(store, WEIR_SIDE_DEVICE, rest, &part);
         rest.start = part.end)
        status = weir_driver.copy(lane->device, moved->ptr + part.start, old->ptr + part.start, part.end - part.start,
                                  lane->stream);
    weir_moment now = weir_lane_now(lane);
    weir_history_add(&old->history, now, kept, false);
    weir_history_add(&moved->history, now, kept, true);
    return status;
}

static weir_status move_device_side(weir_store *store, weir_side_memory *moved, size_t bytes, void *stream)
{
    weir_lane *lane;
    WEIR_TRY(weir_store_acquire_lane(store, stream, &lane));
    weir_status status = copy_on_device(store, moved, bytes, lane);
    weir_lane_release(lane);
    return status;
}

static bool is_owned(const weir_side_memory *memory)
{
    return memory->ptr && !memory->wrapped;
}

/* Fills `moved` for each side that is too small, and loses nothing. */
static weir_status prepare_moves(weir_store *store, size_t bytes, void *stream, weir_side_memory moved[2])
{
    const weir_side_memory *device = &store->memory[WEIR_SIDE_DEVICE];
    const weir_side_memory *host = &store->memory[WEIR_SIDE_HOST];
    if (is_owned(device) && bytes > device->capacity) {
        weir_status status = move_device_side(store, &moved[WEIR_SIDE_DEVICE], bytes, stream);
        /* With no room for both copies, a spillable buffer goes through the host. */
        if (status == WEIR_ERR_NO_MEMORY && store->spillable && !moved[WEIR_SIDE_DEVICE].ptr)
            status = weir_store_spill(store, stream);
        WEIR_TRY(status);
    }
    return is_owned(host) && bytes > host->capacity ? move_host_side(store, &moved[WEIR_SIDE_HOST], bytes) : WEIR_OK;
}

/* Only a side that is more than twice too large shrinks, so that a size which wavers does not keep moving it. */
static void shrink_sides(weir_store *store, void *stream)
{
    for (weir_side_memory *memory = store->memory; memory < store->memory + 2; memory++) {
        weir_lane *lane = NULL;
        if (!is_owned(memory) || store->bytes >= memory->capacity / 2)
            continue;
        if (store->device == WEIR_NO_DEVICE || weir_store_acquire_lane(store, stream, &lane) == WEIR_OK)
            weir_side_memory_shrink(memory, store->bytes, lane);
        if (lane)
            weir_lane_release(lane);
    }
}

static weir_status resize(weir_buffer *buffer, size_t bytes, void *stream)
{
    weir_store *store = buffer->store;
    weir_side_memory moved[2] = {{0}};
    WEIR_TRY(check_whole_and_unheld(buffer, "resize"));
    WEIR_TRY(check_new_size(store, bytes));
    if (!weir_store_open_spare_tickets(store))
        return weir_fail_metadata();
    if (bytes != store->bytes)
        store->creeps = bytes > store->bytes && bytes - store->bytes < store->bytes / 2;
    atomic_store(&store->offered, false); /* Or the allocations below would wait to spill this very buffer. */
    weir_status status = prepare_moves(store, bytes, stream, moved);

    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        if (status == WEIR_OK && (moved[side].ptr || (bytes == 0 && !store->memory[side].wrapped))) {
            weir_side_memory_release(&store->memory[side]);
            store->memory[side] = moved[side];
        } else {
            weir_side_memory_release(&moved[side]);
        }
        if (status == WEIR_OK)
            weir_range_set_truncate(&store->valid[side], bytes);
    }
    WEIR_TRY(status);
    store->bytes = buffer->range.end = bytes;
    shrink_sides(store, stream);
    return WEIR_OK;
}

weir_status weir_reshape_resize(weir_buffer *buffer, size_t bytes, void *stream)
{
    weir_store *store = weir_buffer_lock(buffer);
    return weir_store_unlock(store, resize(buffer, bytes, stream));
}
