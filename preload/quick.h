/* quick.h: serves the commonest calls from the blocks that weir has at hand, before their handlers are tried.
 *
 * Each takes the call's words, and is false if it did nothing. None waits or fences a whole device, so none enters the
 * pool (see captures.h). Any open capture rules them out, since any stream may have joined it. */
#pragma once

#include "preload/call.h"

bool preload_quick_allocate(preload_function *function, preload_word ptr, preload_word bytes);
bool preload_quick_allocate_async(preload_function *function, preload_word ptr, preload_word bytes,
                                  preload_word stream);
bool preload_quick_allocate_from_pool(preload_function *function, preload_word ptr, preload_word bytes,
                                      preload_word pool, preload_word stream);
bool preload_quick_free_async(preload_function *function, preload_word ptr, preload_word stream);
