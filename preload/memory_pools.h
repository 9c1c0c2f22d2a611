/* memory_pools.h: stands in for the vendor's stream-ordered memory pools.
 *
 * A plain pool holds ordinary memory of one device, for that device alone, with no limit and no way to export it. weir
 * serves its allocations, and adds them to its statistics. Any other pool is left to the driver. */
#pragma once

#include "preload/call.h"

typedef struct preload_memory_pool preload_memory_pool;

/* Records are never freed, so the list is read with no lock. One is used again once its pool and blocks are gone. */
struct preload_memory_pool {
    _Atomic(void *) handle;
    atomic_int device;
    atomic_uint_fast64_t users; /* A bit for each device that was ever given access. */
    atomic_uint_fast64_t used;
    atomic_uint_fast64_t peaks[2]; /* Reserved and used, which the program resets one at a time. */
    preload_memory_pool *next;
};

typedef struct {
    _Atomic(preload_memory_pool *) current; /* NULL until the driver is asked. */
    /* The first that weir stood in for. Its blocks on this device carry weir's mark, and so need no note. */
    _Atomic(preload_memory_pool *) marked;
} preload_device_pools;

extern PRELOAD_HIDDEN preload_device_pools preload_pools_of[PRELOAD_MAX_DEVICES];

static inline bool preload_memory_pool_is_plain(const preload_memory_pool *pool, int device)
{
    return atomic_load(&pool->device) == device && !(atomic_load(&pool->users) & ~(1ULL << device));
}

/* The pool that `handle` names or, if that is NULL, the device's current one. NULL unless it is a plain pool of the
 * device. */
preload_memory_pool *preload_plain_memory_pool(const preload_vendor *vendor, int device, void *handle);

/* NULL once the program has destroyed the pool. */
void *preload_memory_pool_handle(const preload_memory_pool *pool);

bool preload_memory_pools_have_blocks(void);

static inline void preload_memory_pool_take(preload_memory_pool *pool, size_t bytes)
{
    size_t used = atomic_fetch_add(&pool->used, bytes) + bytes;
    preload_raise_to(&pool->peaks[0], used);
    preload_raise_to(&pool->peaks[1], used);
}

static inline void preload_memory_pool_give(preload_memory_pool *pool, size_t bytes)
{
    atomic_fetch_sub(&pool->used, bytes);
}

/* A reset has ended the marked blocks. */
void preload_memory_pools_forget(int device);
