/* update.h: gives a side its memory, and brings its stale bytes over from the other. Lock: the store's. */
#pragma once

#include "lib/buffer/store.h"

/* Pins the lane of a stream for work on the store. Fails if the stream is capturing, or the store has no device. */
weir_status weir_store_acquire_lane(const weir_store *store, void *stream, weir_lane **lane);

/* Refuses the default stream while a blocking stream captures, since a copy on it would ruin that capture. */
weir_status weir_lane_check_can_copy(const weir_lane *lane);

/* Makes room for one more held access, and for the work of one update. */
weir_status weir_store_reserve(weir_store *store);

/* Allocates the side if this is its first use. `lane` may be NULL for the host's. */
weir_status weir_store_provide(weir_store *store, weir_side side, weir_lane *lane);

/* The first bytes in `range` that are valid only on the other side. False if there are none. */
bool weir_store_first_stale(const weir_store *store, weir_side side, weir_range range, weir_range *stale);

/* Queues the copies. If one fails, those before it still count. */
weir_status weir_store_update(weir_store *store, weir_side side, weir_range range, weir_lane *lane);

/* The same, for a caller that has no other use for the lane. */
weir_status weir_store_update_on(weir_store *store, weir_side side, weir_range range, void *stream);

/* Makes `side` the only one where the bytes are valid. */
weir_status weir_store_claim_range(weir_store *store, weir_side side, weir_range range);

/* Moves what only `side` has to the other, and then lets go of its memory. No access may be held on it. */
weir_status weir_store_evacuate(weir_store *store, weir_side side, void *stream);
