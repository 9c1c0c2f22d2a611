/* reshape.h: the calls that change the memory of a whole buffer. They take the store's lock themselves. */
#pragma once

#include "lib/buffer/store.h"

weir_status weir_reshape_drop(weir_buffer *buffer, weir_side side, void *stream);
weir_status weir_reshape_resize(weir_buffer *buffer, size_t bytes, void *stream);
