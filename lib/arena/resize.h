/* resize.h: grows or shrinks a live block where it lies. */
#pragma once

#include "lib/arena/arena.h"

/* The caller has borrowed the block. `lane` is pinned, or NULL for no stream. `bytes` is from 1 to WEIR_MAX_BYTES, and
 * `span` is that and any red zone after it. */
weir_status weir_block_reshape(weir_block *block, size_t bytes, size_t span, weir_lane *lane);

/* Changes the size of a borrowed block as the statistics count it. */
void weir_block_recount(weir_block *block, size_t bytes);
