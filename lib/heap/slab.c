#include "lib/heap/slab.h"

#include <pthread.h>

/* No block lies in the first granules, so an unused record matches nothing that can be live. */
#define WEIR_NO_SLAB ((uintptr_t)0)

enum {
    ENOUGH_SLOTS = 8,
    SLABS_BEFORE_WIDE = 1024
};

weir_address_map weir_block_map;

static weir_pool pools[WEIR_SIZE_CLASSES][2]; /* Narrow, then wide. */
static atomic_size_t slab_counts[WEIR_SIZE_CLASSES];
static pthread_once_t pools_described = PTHREAD_ONCE_INIT;

/* A narrow slab has as few as fill a granule, so that the classes in use strand little memory. Two wide ones fill the
 * usual segment. */
static size_t slots_in(unsigned size_class, bool wide)
{
    size_t slot_bytes = weir_class_bytes(size_class);
    size_t narrow = (WEIR_GRANULE + slot_bytes - 1) / slot_bytes;
    return wide && narrow < ENOUGH_SLOTS ? WEIR_MAX_SMALL / slot_bytes : narrow;
}

static weir_pool *pool_for(unsigned size_class, size_t slot_count)
{
    return &pools[size_class][slot_count > slots_in(size_class, false)];
}

static void describe_pools(void)
{
    for (unsigned index = 0; index < 2 * WEIR_SIZE_CLASSES; index++) {
        weir_pool *pool = &pools[index / 2][index % 2];
        pool->record_bytes = sizeof(weir_slab) + slots_in(index / 2, index % 2) * sizeof(weir_block);
        pool->link_offset = offsetof(weir_slab, span);
    }
}

weir_fit weir_slab_fit(unsigned size_class, bool least)
{
    size_t slot_bytes = weir_class_bytes(size_class);
    bool wide = !least && atomic_load_explicit(&slab_counts[size_class], memory_order_relaxed) >= SLABS_BEFORE_WIDE;
    return (weir_fit){.size = slots_in(size_class, wide) * slot_bytes,
                      .alignment = weir_min(slot_bytes & -slot_bytes, WEIR_MAX_SLOT_ALIGNMENT)};
}

bool weir_slab_create(weir_block *span, unsigned size_class, weir_block **bin)
{
    size_t slot_bytes = weir_class_bytes(size_class);
    pthread_once(&pools_described, describe_pools);
    weir_slab *slab = weir_pool_take(pool_for(size_class, span->size / slot_bytes));
    if (!slab)
        return false;
    atomic_fetch_add_explicit(&slab_counts[size_class], 1, memory_order_relaxed);
    if (slab->slot_count == 0) {
        slab->slot_count = (uint32_t)(span->size / slot_bytes);
        slab->bytes = (uint32_t)span->size;
        slab->reciprocal = ((UINT64_C(1) << WEIR_RECIPROCAL_BITS) + slot_bytes - 1) / slot_bytes;
    }
    uintptr_t base = weir_block_address(span);
    slab->span = span;
    for (size_t index = slab->slot_count; index-- > 0;) {
        weir_block *slot = &slab->slots[index];
        weir_block_set_word(slot, (base + index * slot_bytes) | WEIR_BLOCK_SLOT);
        slot->size = slot_bytes;
        slot->tag = span->tag;
        slot->slab = slab;
        weir_block_push(bin, slot);
    }
    weir_block_set_flags(span, WEIR_BLOCK_SPAN, true);
    weir_block_set_holder(span, slab);
    atomic_store_explicit(&slab->base, base, memory_order_release);
    weir_map_set(&weir_block_map, base, span->size, weir_slab_entry(slab));
    return true;
}

weir_block *weir_slab_destroy(weir_slab *slab)
{
    weir_block *span = slab->span;
    atomic_store_explicit(&slab->base, WEIR_NO_SLAB, memory_order_release);
    weir_block_set_flags(span, WEIR_BLOCK_SPAN, false);
    weir_block_set_holder(span, NULL);
    unsigned size_class = weir_size_class(slab->slots[0].size);
    atomic_fetch_sub_explicit(&slab_counts[size_class], 1, memory_order_relaxed);
    weir_pool_give(pool_for(size_class, slab->slot_count), slab);
    return span;
}

size_t weir_slab_sweep(weir_block **bin, weir_heap *heap)
{
    for (weir_block *slot = *bin; slot; slot = slot->next)
        slot->slab->swept++;

    /* The count of a complete slab goes on up to twice its slots; that of any other drops back to zero. */
    size_t left = 0;
    while (*bin) {
        weir_block *slot = *bin;
        weir_slab *slab = slot->slab;
        if (slab->swept < slab->slot_count) {
            slab->swept = 0;
            bin = &slot->next;
            left++;
            continue;
        }
        *bin = slot->next;
        slab->span->tag = slab->swept == slab->slot_count ? slot->tag : weir_max(slab->span->tag, slot->tag);
        if (++slab->swept == 2 * slab->slot_count) {
            slab->swept = 0;
            weir_heap_put(heap, weir_slab_destroy(slab));
        }
    }
    return left;
}

void weir_slab_pools_clear(void)
{
    for (unsigned index = 0; index < 2 * WEIR_SIZE_CLASSES; index++)
        weir_pool_clear(&pools[index / 2][index % 2]);
}
