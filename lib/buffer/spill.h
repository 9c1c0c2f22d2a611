/* spill.h: moves the least recently used buffers to the host when a device arena runs out. */
#pragma once

#include "lib/buffer/store.h"

extern WEIR_HIDDEN atomic_uint_fast64_t weir_spill_clock;

/* Under the store's lock. */
WEIR_INLINE void weir_store_note_use(weir_store *store, weir_side side)
{
    if (store->spillable && side == WEIR_SIDE_DEVICE) {
        uint64_t now = atomic_fetch_add_explicit(&weir_spill_clock, 1, memory_order_relaxed) + 1;
        atomic_store_explicit(&store->last_use, now, memory_order_relaxed);
    }
}

/* Gives up the device side for lack of room. Under the store's lock. */
weir_status weir_store_spill(weir_store *store, void *stream);

/* A weir_rescuer. The caller may hold the lock of a store that is not offered. */
weir_status weir_spill_for(weir_arena *arena, size_t bytes, bool *helped);
