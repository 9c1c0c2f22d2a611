/* growth.h: how large a new segment is, what goes back to the driver first, and how much may be shared.
 *
 * Growth serves the request if it can. A refusal is WEIR_OK with the request still unserved. It waits for no work but
 * the earlier work of the request's own stream, and for that only briefly. The caller holds no lock. */
#pragma once

#include "lib/arena/request.h"

weir_status weir_arena_grow(weir_request *request);

/* Takes a segment of just the needed size. */
weir_status weir_arena_grow_exactly(weir_request *request);

/* Takes the `initial` segment, the first time it is called. */
weir_status weir_arena_take_initial(weir_arena *arena);

/* For a call that has just waited for the device: gives back what growth could not without such a wait. */
void weir_arena_release_outgrown(weir_arena *arena);

/* The most that was live at any recent growth. */
size_t weir_arena_peak(weir_arena *arena);

/* A trim ends a phase of the program, so afterwards the peak is no more than what is still held. */
void weir_arena_lower_peak(weir_arena *arena);

/* For an arena that has lost all its segments. */
void weir_arena_forget_demand(weir_arena *arena);
