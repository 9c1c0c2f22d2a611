/* spill.h: makes room when an arena runs out. Buffers give back their spare capacity, and then the least recently used
 * move to the host. */
#pragma once

#include "lib/buffer/store.h"

/* Gives up the device side for lack of room. Under the store's lock. */
weir_status weir_store_spill(weir_store *store, void *stream);

/* A weir_rescuer, for an arena of any kind. The caller may hold the lock of a store, but not of an offered one if it
 * wants device memory. */
weir_status weir_spill_for(weir_arena *arena, size_t bytes, bool *helped);
