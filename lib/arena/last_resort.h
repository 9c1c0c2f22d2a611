/* last_resort.h: all that is tried before a request fails, from the mildest step to the harshest. */
#pragma once

#include "lib/arena/request.h"

/* Serves the request, or fails. The caller holds no lock. */
weir_status weir_arena_last_resort(weir_request *request);

/* Asked when an arena has run out. `*helped` says whether to try again. It is set once there is a buffer. */
typedef weir_status weir_rescuer(weir_arena *arena, size_t bytes, bool *helped);
extern WEIR_HIDDEN _Atomic(weir_rescuer *) weir_arena_rescuer;
