/* growth.h: how large a new segment is, and what goes back to the driver first. The caller holds no lock.
 *
 * Growth serves the request if it can. A refusal is WEIR_OK with the request still unserved. */
#pragma once

#include "lib/arena/request.h"

/* Trades the wholly idle segments for a larger one, so that the arena settles. */
weir_status weir_arena_grow(weir_request *request);

/* Takes a side segment, unless demand has settled. If it takes none, lesser requests go to the main segments. */
weir_status weir_arena_grow_side(weir_request *request);

/* Takes a segment of just the needed size. */
weir_status weir_arena_grow_exactly(weir_request *request);

/* Takes the `initial` segment, the first time it is called. */
weir_status weir_arena_take_initial(weir_arena *arena);
