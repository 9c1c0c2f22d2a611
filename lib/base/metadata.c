#include "lib/base/metadata.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/status.h"

#define CHUNK_BYTES (16 * WEIR_KIB)

void *weir_metadata_allocate(size_t bytes)
{
    bytes = weir_round_up(bytes, WEIR_CACHE_LINE);
    void *memory = aligned_alloc(WEIR_CACHE_LINE, bytes);
    weir_metadata_failures += !memory;
    return memory ? memset(memory, 0, bytes) : NULL;
}

static void **link_of(const weir_pool *pool, void *record)
{
    return (void **)((char *)record + pool->link_offset);
}

static void push_unused(weir_pool *pool, void *record)
{
    *link_of(pool, record) = pool->unused;
    pool->unused = record;
}

/* A chunk's first cache line links it to the next chunk. */
static void add_chunk(weir_pool *pool)
{
    size_t count = weir_max(CHUNK_BYTES / pool->record_bytes, 1);
    char *chunk = weir_metadata_allocate(WEIR_CACHE_LINE + count * pool->record_bytes);
    if (!chunk)
        return;
    *(void **)chunk = pool->chunks;
    pool->chunks = chunk;
    while (count-- > 0)
        push_unused(pool, chunk + WEIR_CACHE_LINE + count * pool->record_bytes);
}

void *weir_pool_take(weir_pool *pool)
{
    weir_lock_acquire(&pool->lock);
    if (!pool->unused)
        add_chunk(pool);
    void *record = pool->unused;
    if (record) {
        pool->unused = *link_of(pool, record);
        *link_of(pool, record) = NULL;
    }
    weir_lock_release(&pool->lock);
    return record;
}

void weir_pool_give(weir_pool *pool, void *record)
{
    weir_lock_acquire(&pool->lock);
    push_unused(pool, record);
    weir_lock_release(&pool->lock);
}

void weir_pool_clear(weir_pool *pool)
{
    while (pool->chunks) {
        void *chunk = pool->chunks;
        pool->chunks = *(void **)chunk;
        free(chunk);
    }
    pool->unused = NULL;
}
