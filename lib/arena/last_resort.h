/* last_resort.h: all that is tried before a request fails, from the mildest step to the harshest. */
#pragma once

#include "lib/arena/request.h"

/* Serves the request, or fails. The caller holds no lock. */
weir_status weir_arena_last_resort(weir_request *request);
