/* growth.h: how large a new segment is, and what goes back to the driver first. The caller holds no lock.
 *
 * Both functions serve the request if they can. A refusal is WEIR_OK with the request still unserved. */
#pragma once

#include "lib/arena/request.h"

/* Trades the wholly idle segments for one as large as their sum or the request, so that the arena settles. */
weir_status weir_arena_grow(weir_request *request);

/* Takes a segment of just the needed size. */
weir_status weir_arena_grow_exactly(weir_request *request);

/* Takes the `initial` segment, the first time it is called. */
weir_status weir_arena_take_initial(weir_arena *arena);

/* Ends frugal placement if the blocks that caused it have gone. */
void weir_arena_review_pressure(weir_arena *arena);
