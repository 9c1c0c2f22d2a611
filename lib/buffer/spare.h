/* spare.h: a buffer that grows in small steps gets sides that are larger than it, so that few steps move it.
 * Lock: the store's. */
#pragma once

#include "lib/buffer/store.h"

/* Allocates `memory` for one side, with spare capacity if that is wanted and fits. `lane` is as for the allocation. */
weir_status weir_store_allocate(weir_store *store, weir_side side, weir_side_memory *memory, weir_lane *lane,
                                size_t bytes);

/* Gives back what the side has beyond the buffer's size. No access reaches there, so some may be held. False if it
 * gave nothing. */
bool weir_store_trim(weir_store *store, weir_side side, weir_lane *lane);
