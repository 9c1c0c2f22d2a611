/* handlers.h: the program's functions that are called before a request fails. */
#pragma once

#include "lib/arena/arena.h"

weir_status weir_handlers_add(weir_out_of_memory_handler *function, void *context);
weir_status weir_handlers_remove(weir_out_of_memory_handler *function, void *context);

/* Calls each in turn, with no lock held. True if any says that the request is worth trying again. */
bool weir_handlers_call(const weir_arena *arena, size_t bytes);

/* Whether this thread is inside one. */
bool weir_handler_is_running(void);
