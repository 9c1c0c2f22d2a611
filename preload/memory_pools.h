/* memory_pools.h: stands in for the vendor's stream-ordered memory pools.
 *
 * A plain pool holds ordinary memory of one device, for that device alone, with no limit and no way to export it. weir
 * serves its allocations, and adds them to its statistics. Any other pool is left to the driver. */
#pragma once

#include "preload/call.h"

typedef struct preload_memory_pool preload_memory_pool;

/* The pool that `handle` names or, if that is NULL, the device's current one. NULL unless it is a plain pool of the
 * device. */
preload_memory_pool *preload_plain_memory_pool(const preload_vendor *vendor, int device, void *handle);

/* NULL once the program has destroyed the pool. */
void *preload_memory_pool_handle(const preload_memory_pool *pool);

bool preload_memory_pools_have_blocks(void);
void preload_memory_pool_take(preload_memory_pool *pool, size_t bytes);
void preload_memory_pool_give(preload_memory_pool *pool, size_t bytes);
