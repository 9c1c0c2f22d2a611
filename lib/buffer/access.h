/* access.h: acquiring and releasing a side, and the other calls that touch one handle's range.
 *
 * Arguments have been checked, and a stream is never NULL. These take the store's lock themselves. */
#pragma once

#include "lib/buffer/store.h"

weir_status weir_access_acquire(weir_buffer *buffer, weir_side side, weir_access access, void *stream, void **ptr);
weir_status weir_access_release(weir_buffer *buffer, weir_side side, void *stream);
weir_status weir_access_mark_modified(weir_buffer *buffer, weir_side side, void *stream);
weir_status weir_access_prefetch(weir_buffer *buffer, weir_side side, void *stream);
weir_offload_mask weir_access_mask(weir_buffer *buffer);
