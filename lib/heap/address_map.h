/* address_map.h: a radix map from an address to the ranges near it. Readers take no lock.
 *
 * Ranges do not overlap and are at least a granule long, so at most two touch one granule: one that covers its first
 * byte, and one that starts in it. The map only names these candidates; the caller checks them against their bounds. */
#pragma once

#include "lib/heap/block.h"

enum {
    WEIR_LEAF_SHIFT = 32, /* A leaf covers 4 GiB. */
    WEIR_LEAF_GRANULES = ((size_t)1 << WEIR_LEAF_SHIFT) / WEIR_GRANULE,
    WEIR_MAP_ROOTS = 4096 /* Leaves that share a root are chained, so all 64 bits of an address count. */
};

typedef _Atomic(void *) weir_granule;

typedef struct weir_leaf {
    uintptr_t number;
    struct weir_leaf *next;
    /* What starts in each granule, and then what covers each. Pages of the second half often stay untouched. */
    weir_granule granules[2 * WEIR_LEAF_GRANULES];
} weir_leaf;

typedef struct {
    _Atomic(weir_leaf *) roots[WEIR_MAP_ROOTS];
    weir_lock growing;
} weir_address_map;

/* NULL if the address was never reserved. */
WEIR_INLINE weir_granule *weir_map_find(weir_address_map *map, uintptr_t address)
{
    uintptr_t number = address >> WEIR_LEAF_SHIFT;
    weir_leaf *leaf = atomic_load_explicit(&map->roots[number % WEIR_MAP_ROOTS], memory_order_acquire);
    for (; WEIR_LIKELY(leaf); leaf = leaf->next) {
        if (WEIR_LIKELY(leaf->number == number))
            return &leaf->granules[address / WEIR_GRANULE % WEIR_LEAF_GRANULES];
    }
    return NULL;
}

WEIR_INLINE void *weir_granule_starting(weir_granule *granule)
{
    return atomic_load_explicit(granule, memory_order_acquire);
}

WEIR_INLINE void *weir_granule_covering(weir_granule *granule)
{
    return atomic_load_explicit(granule + WEIR_LEAF_GRANULES, memory_order_acquire);
}

WEIR_INLINE void weir_map_set_starting(weir_address_map *map, uintptr_t address, void *value)
{
    atomic_store_explicit(weir_map_find(map, address), value, memory_order_release);
}

/* Makes the leaves for a range. False if the host is out of memory. */
bool weir_map_reserve(weir_address_map *map, uintptr_t base, size_t bytes);

/* Points every granule of a reserved range at `value`. */
void weir_map_set(weir_address_map *map, uintptr_t base, size_t bytes, void *value);

void weir_map_clear(weir_address_map *map);
