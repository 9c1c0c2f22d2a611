/* metadata.h: host memory for weir's own records.
 *
 * A pooled record keeps its type and its contents until the pool is cleared. A reader that takes no lock may therefore
 * follow a stale pointer, and learn from the record's atomic fields that it is stale. */
#pragma once

#include "lib/base/lock.h"

/* Zeroed and aligned to a cache line. NULL if the host is out of memory. Release it with free(). */
void *weir_metadata_allocate(size_t bytes);

typedef struct {
    weir_lock lock;
    size_t record_bytes;
    size_t link_offset; /* Of a pointer field that the pool may overwrite while the record is unused. */
    void *unused;
    void *chunks;
} weir_pool;

#define WEIR_POOL(type, link_field)                                                                                    \
    {                                                                                                                  \
        .record_bytes = sizeof(type), .link_offset = offsetof(type, link_field)                                        \
    }

/* A record is zeroed the first time it is taken. NULL if the host is out of memory. */
void *weir_pool_take(weir_pool *pool);
void weir_pool_give(weir_pool *pool, void *record);

/* Frees every record, taken or not. */
void weir_pool_clear(weir_pool *pool);
