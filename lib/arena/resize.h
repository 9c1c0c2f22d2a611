/* resize.h: grows or shrinks a live block where it lies. */
#pragma once

#include "lib/arena/arena.h"

/* The caller has borrowed the block. `lane` is pinned, or NULL for no stream. `bytes` is from 1 to WEIR_MAX_BYTES. */
weir_status weir_block_resize(weir_block *block, size_t bytes, weir_lane *lane);
