/* peers.h: device memory that other devices use. */
#pragma once

#include "lib/arena/arena.h"

/* Notes that work just queued on `stream` of `device` touches `ptr`. If that is in a block of another device,
 * no free would otherwise wait for the work. */
weir_status weir_note_peer_use(const void *ptr, int device, void *stream);
