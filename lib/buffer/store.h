/* store.h: the state that a buffer and all its views share, and the handles onto it.
 *
 * Invariants:
 *   - A byte in valid[side] is up to date there once the work in that side's history is done.
 *   - A held write overlaps no other held access.
 *   - Each history has room for one entry for each held access, so a release cannot fail for lack of memory.
 * Lock: `lock` guards the store and its handles. It is held across allocations and copies, but not while a host access
 * waits. An allocation that wants to spill only ever tries it. */
#pragma once

#include "lib/buffer/memory.h"
#include "lib/buffer/queue.h"
#include "weir/buffer.h"

typedef struct {
    const weir_buffer *handle;
    void *stream;
    weir_lane *lane; /* The stream's, if it was registered. */
    weir_range range;
    weir_side side;
    bool writes;
} weir_hold;

typedef struct weir_store {
    weir_lock lock;
    bool managed;
    bool external;
    bool spillable;
    bool has_tickets;
    int device;
    weir_hold *holds;
    size_t hold_count;
    size_t hold_capacity;
    weir_hold ready;            /* A device access that needs no work, nor any within it, if its lane is not NULL. */
    weir_side_memory memory[2]; /* A managed buffer uses only the device's: see weir_store_memory. */
    weir_range_set valid[2];
    size_t bytes;
    weir_arena *arenas[2]; /* With init=none there is none for the device. */
    weir_buffer *handles;

    bool creeps;         /* Its last resize was a small step up, so more are likely. */
    bool used;           /* Its device side was, since it last took its place among the victims. */
    atomic_bool offered; /* It has a device side that nobody holds or is resizing. Read without the lock. */
    bool lists_spare[2]; /* Whether these tickets are in their queue, for a look without the queues' lock. */
    weir_ticket spare_tickets[2];
    weir_ticket victim_ticket;

    struct weir_store *next; /* These two belong to the list of stores. */
    struct weir_store **link;
} weir_store;

struct weir_buffer {
    weir_store *store;
    weir_range range; /* In the store. */
    bool is_view;
    weir_buffer *next;
    weir_buffer **link;
};

WEIR_INLINE weir_side weir_other_side(weir_side side)
{
    return side == WEIR_SIDE_HOST ? WEIR_SIDE_DEVICE : WEIR_SIDE_HOST;
}

WEIR_INLINE const char *weir_side_name(weir_side side)
{
    return side == WEIR_SIDE_HOST ? "host" : "device";
}

WEIR_INLINE weir_side_memory *weir_store_memory(weir_store *store, weir_side side)
{
    return &store->memory[store->managed ? WEIR_SIDE_DEVICE : side];
}

/* Work on one side of an external buffer may include its owner's copies to the other, so the two share a history. */
WEIR_INLINE weir_history *weir_store_history(weir_store *store, weir_side side)
{
    return &store->memory[store->managed || store->external ? WEIR_SIDE_DEVICE : side].history;
}

WEIR_INLINE weir_store *weir_buffer_lock(const weir_buffer *buffer)
{
    weir_lock_acquire(&buffer->store->lock);
    return buffer->store;
}

WEIR_INLINE bool weir_store_has_spare(const weir_store *store, weir_side side)
{
    return !store->memory[side].wrapped && store->memory[side].capacity > store->bytes && store->bytes > 0;
}

WEIR_INLINE void weir_store_note_use(weir_store *store, weir_side side)
{
    if (side == WEIR_SIDE_DEVICE)
        store->used = true;
}

/* Before a store may have spare capacity. False if the host is out of memory. */
bool weir_store_open_spare_tickets(weir_store *store);
void weir_store_update_tickets(weir_store *store);

/* Tells the spiller how the store stands now. Only for calls that leave `ready` true. */
WEIR_INLINE void weir_store_unlock_ready(weir_store *store)
{
    if (store->has_tickets)
        weir_store_update_tickets(store);
    weir_lock_release(&store->lock);
}

/* Passes `status` through. */
WEIR_INLINE weir_status weir_store_unlock(weir_store *store, weir_status status)
{
    store->ready.lane = NULL;
    weir_store_unlock_ready(store);
    return status;
}

typedef struct {
    size_t bytes;
    unsigned flags;
    weir_arena *arenas[2];
    void *wrapped[2];
    weir_offload_mask valid;
} weir_store_plan;

weir_status weir_store_create(const weir_store_plan *plan, weir_buffer **buffer);
weir_status weir_store_add_view(const weir_buffer *parent, size_t offset, size_t bytes, weir_buffer **view);
weir_status weir_store_remove_handle(weir_buffer *buffer);

/* Drops the sides that lay on a device whose arenas are being dropped. */
void weir_stores_forget(int device);

/* Frees every store and handle, but not their blocks, which go with the arenas. */
void weir_stores_close(void);
