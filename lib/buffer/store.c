#include "lib/buffer/store.h"

#include <stdlib.h>

#include "lib/base/status.h"
#include "lib/buffer/counters.h"

static weir_lock list_lock = {.rank = WEIR_RANK_BUFFER_LIST};
static weir_store *stores;

/* No store's lock may be waited for until unlock_stores. */
static weir_store *lock_stores(void)
{
    weir_lock_acquire(&list_lock);
    return stores;
}

static void unlock_stores(void)
{
    weir_lock_release(&list_lock);
}

static bool open_ticket(weir_store *store, weir_ticket *ticket, weir_side side)
{
    store->has_tickets = true;
    return weir_ticket_open(ticket, store, store->arenas[side]);
}

bool weir_store_open_spare_tickets(weir_store *store)
{
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        if (store->arenas[side] && !open_ticket(store, &store->spare_tickets[side], side))
            return false;
    }
    return true;
}

/* A store that is withdrawn keeps its place unless a search meets it, and then it was the first. */
static void update_offer(weir_store *store)
{
    const weir_side_memory *memory = &store->memory[WEIR_SIDE_DEVICE];
    if (store->hold_count > 0 || !memory->ptr || memory->wrapped) {
        atomic_store_explicit(&store->offered, false, memory_order_relaxed);
    } else if (store->used || !atomic_load_explicit(&store->offered, memory_order_relaxed)) {
        weir_queues_lock();
        if (store->used || store->victim_ticket.queue == WEIR_NO_QUEUE)
            weir_ticket_move(&store->victim_ticket, WEIR_QUEUE_VICTIMS, !store->used);
        atomic_store_explicit(&store->offered, true, memory_order_relaxed);
        weir_queues_unlock();
        store->used = false;
    }
}

void weir_store_update_tickets(weir_store *store)
{
    if (store->spillable)
        update_offer(store);
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        if (store->lists_spare[side] == weir_store_has_spare(store, side))
            continue;
        store->lists_spare[side] = !store->lists_spare[side];
        weir_queues_lock();
        weir_ticket_move(&store->spare_tickets[side], store->lists_spare[side] ? WEIR_QUEUE_SPARE : WEIR_NO_QUEUE,
                         false);
        weir_queues_unlock();
    }
}

static weir_buffer *add_handle(weir_store *store, weir_range range, bool is_view)
{
    weir_buffer *handle = malloc(sizeof *handle);
    if (!handle)
        return NULL;
    *handle = (weir_buffer){store, range, is_view, store->handles, &store->handles};
    if (store->handles)
        store->handles->link = &handle->next;
    store->handles = handle;
    return handle;
}

static void free_store(weir_store *store)
{
    weir_ticket_close(&store->victim_ticket);
    for (weir_buffer *handle = store->handles, *next; handle; handle = next) {
        next = handle->next;
        free(handle);
    }
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        weir_ticket_close(&store->spare_tickets[side]);
        weir_side_memory_forget(&store->memory[side]);
        weir_range_set_clear(&store->valid[side]);
        if (store->arenas[side])
            atomic_fetch_sub(&store->arenas[side]->buffers, 1);
    }
    free(store->holds);
    free(store);
}

static bool fill_store(weir_store *store, const weir_store_plan *plan)
{
    const weir_arena *device_arena = plan->arenas[WEIR_SIDE_DEVICE];
    bool complete = true;
    store->bytes = plan->bytes;
    store->device = device_arena ? device_arena->device : WEIR_NO_DEVICE;
    store->managed = (plan->flags & WEIR_BUFFER_MANAGED) != 0;
    store->external = plan->valid == WEIR_OFFLOAD_EXTERNAL;
    store->spillable = device_arena && device_arena->config.spill && !(plan->flags & WEIR_BUFFER_RESIDENT);
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        store->arenas[side] = plan->arenas[side];
        if (store->arenas[side])
            atomic_fetch_add(&store->arenas[side]->buffers, 1);
        if (plan->wrapped[side])
            store->memory[side] =
                (weir_side_memory){.ptr = plan->wrapped[side], .capacity = plan->bytes, .wrapped = true};
        if (!((unsigned)plan->valid & (1U << side)))
            continue;
        complete = complete && weir_range_set_reserve(&store->valid[side]);
        if (complete)
            weir_range_set_add(&store->valid[side], (weir_range){0, plan->bytes});
    }
    complete = complete && (!store->spillable || open_ticket(store, &store->victim_ticket, WEIR_SIDE_DEVICE));
    return complete && add_handle(store, (weir_range){0, plan->bytes}, false);
}

weir_status weir_store_create(const weir_store_plan *plan, weir_buffer **buffer)
{
    weir_store *store = weir_metadata_allocate(sizeof *store);
    if (!store)
        return weir_fail_metadata();
    store->lock.rank = WEIR_RANK_BUFFER;
    if (!fill_store(store, plan)) {
        free_store(store);
        return weir_fail_metadata();
    }
    *buffer = store->handles;
    store->next = lock_stores();
    store->link = &stores;
    if (stores)
        stores->link = &store->next;
    stores = store;
    unlock_stores();
    atomic_fetch_add(&weir_buffer_counters[WEIR_LIVE_BUFFERS], 1);
    return WEIR_OK;
}

weir_status weir_store_add_view(const weir_buffer *parent, size_t offset, size_t bytes, weir_buffer **view)
{
    weir_store *store = weir_buffer_lock(parent);
    size_t size = parent->range.end - parent->range.start;
    if (offset > size || bytes > size - offset)
        return weir_store_unlock(store, weir_fail(WEIR_ERR_INVALID,
                                                  "a view of %zu bytes at offset %zu does not fit in %zu bytes", bytes,
                                                  offset, size));
    size_t start = parent->range.start + offset;
    *view = add_handle(store, (weir_range){start, start + bytes}, true);
    return weir_store_unlock(store, *view ? WEIR_OK : weir_fail_metadata());
}

static weir_status prepare_removal(weir_store *store, const weir_buffer *buffer, bool last)
{
    for (size_t index = 0; index < store->hold_count; index++) {
        if (store->holds[index].handle == buffer)
            return weir_fail(WEIR_ERR_STATE, "an access to the buffer's %s side is still held; release it first",
                             weir_side_name(store->holds[index].side));
    }
    for (weir_side side = WEIR_SIDE_HOST; last && side <= WEIR_SIDE_DEVICE; side++)
        WEIR_TRY(weir_side_memory_settle(&store->memory[side]));
    return WEIR_OK;
}

weir_status weir_store_remove_handle(weir_buffer *buffer)
{
    weir_store *store = weir_buffer_lock(buffer);
    bool last = store->handles == buffer && !buffer->next;
    weir_status status = prepare_removal(store, buffer, last);
    if (status != WEIR_OK)
        return weir_store_unlock(store, status);
    if (!last) {
        *buffer->link = buffer->next;
        if (buffer->next)
            buffer->next->link = buffer->link;
        free(buffer);
        return weir_store_unlock(store, WEIR_OK);
    }
    /* The blocks go first, so that a spiller who no longer sees the store finds their memory. */
    weir_side_memory_release(&store->memory[WEIR_SIDE_HOST]);
    weir_side_memory_release(&store->memory[WEIR_SIDE_DEVICE]);
    lock_stores();
    *store->link = store->next;
    if (store->next)
        store->next->link = store->link;
    unlock_stores();
    atomic_fetch_sub(&weir_buffer_counters[WEIR_LIVE_BUFFERS], 1);
    free_store(store);
    return WEIR_OK;
}

/* Pinned memory belongs to a device too. */
static void forget_sides(weir_store *store, int device)
{
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        const weir_arena *arena = store->arenas[store->managed ? WEIR_SIDE_DEVICE : side];
        bool callers_host_memory = side == WEIR_SIDE_HOST && store->memory[side].wrapped;
        if (!arena || arena->device != device || callers_host_memory)
            continue;
        weir_side_memory_forget(&store->memory[side]);
        weir_range_set_clear(&store->valid[side]);
        for (size_t index = store->hold_count; index-- > 0;) {
            if (store->holds[index].side == side)
                store->holds[index] = store->holds[--store->hold_count];
        }
    }
}

/* Forgetting a store twice does no harm, so the walk starts again whenever one is busy. */
void weir_stores_forget(int device)
{
    weir_store *store;
    unsigned round = 0;
    do {
        for (store = lock_stores(); store && weir_lock_try(&store->lock); store = store->next) {
            forget_sides(store, device);
            weir_store_unlock(store, WEIR_OK);
        }
        unlock_stores();
        weir_back_off(&round);
    } while (store);
}

void weir_stores_close(void)
{
    for (weir_store *next; stores; stores = next) {
        next = stores->next;
        free_store(stores);
    }
    for (size_t counter = 0; counter < WEIR_BUFFER_COUNTERS; counter++)
        atomic_store(&weir_buffer_counters[counter], 0);
}
