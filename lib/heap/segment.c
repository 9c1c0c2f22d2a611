#include "lib/heap/segment.h"

#include "lib/heap/slab.h"

weir_address_map weir_coarse_segment_map;
weir_address_map weir_fine_segment_map;
static weir_pool segment_pool = WEIR_POOL(weir_segment, first);

typedef struct {
    weir_address_map *map;
    uintptr_t base;
    size_t bytes;
} map_range;

static map_range in_segment_map(uintptr_t base, size_t bytes)
{
    if (bytes < WEIR_COARSE_GRANULE)
        return (map_range){&weir_fine_segment_map, base, bytes};
    return (map_range){&weir_coarse_segment_map, base / WEIR_COARSE_SCALE, bytes / WEIR_COARSE_SCALE};
}

static bool reserve_in_maps(uintptr_t base, size_t bytes)
{
    map_range range = in_segment_map(base, bytes);
    return weir_map_reserve(range.map, range.base, range.bytes) && weir_map_reserve(&weir_block_map, base, bytes);
}

static void enter_in_map(uintptr_t base, size_t bytes, weir_segment *segment)
{
    map_range range = in_segment_map(base, bytes);
    weir_map_set(range.map, range.base, range.bytes, segment);
}

weir_segment *weir_segment_create(const weir_segment_facts *facts)
{
    if (!reserve_in_maps(facts->base, facts->bytes))
        return NULL;
    weir_block *block = weir_pool_take(&weir_block_pool);
    if (!block)
        return NULL;
    weir_segment *segment = weir_pool_take(&segment_pool);
    if (!segment) {
        weir_pool_give(&weir_block_pool, block);
        return NULL;
    }
    weir_block_set_word(block, facts->base);
    block->size = facts->bytes;
    block->tag = 0;
    block->right = NULL;
    atomic_store(&block->left, NULL);

    segment->first = block;
    segment->tokens = NULL;
    atomic_store(&segment->base, facts->base);
    atomic_store(&segment->bytes, facts->bytes);
    atomic_store(&segment->owner, facts->owner);
    atomic_store(&segment->kind, (short)facts->kind);
    atomic_store(&segment->device, (short)facts->device);
    atomic_fetch_add(&segment->version, 1);
    enter_in_map(facts->base, facts->bytes, segment);
    return segment;
}

bool weir_segment_extend(weir_segment *segment, uintptr_t end)
{
    uintptr_t base = atomic_load(&segment->base);
    for (size_t bytes = atomic_load(&segment->bytes); base + bytes < end;) {
        if (!reserve_in_maps(base + bytes, end - base - bytes))
            return false;
        enter_in_map(base + bytes, end - base - bytes, segment);
        if (atomic_compare_exchange_strong(&segment->bytes, &bytes, end - base))
            break;
    }
    return true;
}

void weir_segment_destroy(weir_segment *segment)
{
    /* Entries may go on naming the record: they are only candidates, and the version rules it out. */
    atomic_fetch_add(&segment->version, 1);
    for (weir_block *block = segment->first, *right; block; block = right) {
        right = block->right;
        if (weir_block_has(block, WEIR_BLOCK_SPAN))
            weir_slab_destroy(weir_block_holder(block));
        weir_block_set_word(block, 0);
        weir_block_set_holder(block, NULL);
        weir_pool_give(&weir_block_pool, block);
    }
    weir_pool_give(&segment_pool, segment);
}

void weir_heap_layer_clear(void)
{
    weir_map_clear(&weir_coarse_segment_map);
    weir_map_clear(&weir_fine_segment_map);
    weir_map_clear(&weir_block_map);
    weir_pool_clear(&segment_pool);
    weir_pool_clear(&weir_block_pool);
    weir_slab_pools_clear();
}
