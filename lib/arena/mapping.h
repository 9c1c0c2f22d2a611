/* mapping.h: for growth=vmm, takes pages from the driver, moves them and gives them back. The caller holds no lock.
 *
 * The driver unmaps at once, whatever is queued, so a page is unmapped only after the work that used it is done. */
#pragma once

#include "lib/arena/request.h"

/* Maps a window of `size` bytes for the request's own cache, and serves the request if it has any bytes. It moves idle
 * pages rather than hold more than `allowance`. A refusal is WEIR_OK with the request still unserved. */
weir_status weir_arena_map_window(weir_request *request, size_t size, size_t allowance);

/* As weir_arena_release, for the whole idle pages of the clean cache and of `own`. */
weir_status weir_arena_release_pages(weir_arena *arena, weir_cache *own, size_t wanted, size_t *released);
