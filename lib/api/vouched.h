/* vouched.h: the preload's fast paths, for streams that it vouches for. weir/preload.h has their contracts. */
#pragma once

#include "weir/preload.h"

uint64_t weir_vouched_key(void *stream);
void *weir_vouched_take(uint64_t key, int device, size_t bytes, size_t alignment);
size_t weir_vouched_put(uint64_t key, int device, void *ptr);
void weir_mark(const void *ptr);
size_t weir_marked_bytes(const void *ptr, bool unmarks);
