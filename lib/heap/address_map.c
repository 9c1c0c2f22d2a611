#include "lib/heap/address_map.h"

#include "lib/base/pages.h"

static bool add_leaf(weir_address_map *map, uintptr_t number)
{
    weir_leaf *leaf = weir_pages_map(sizeof *leaf);
    if (!leaf)
        return false;
    _Atomic(weir_leaf *) *root = &map->roots[number % WEIR_MAP_ROOTS];
    leaf->number = number;
    leaf->next = atomic_load(root);
    atomic_store(root, leaf);
    return true;
}

bool weir_map_reserve(weir_address_map *map, uintptr_t base, size_t bytes)
{
    bool reserved = true;
    uintptr_t last = (base + bytes - 1) >> WEIR_LEAF_SHIFT;
    weir_lock_acquire(&map->growing);
    for (uintptr_t number = base >> WEIR_LEAF_SHIFT; reserved && number <= last; number++)
        reserved = weir_map_find(map, number << WEIR_LEAF_SHIFT) || add_leaf(map, number);
    weir_lock_release(&map->growing);
    return reserved;
}

void weir_map_set(weir_address_map *map, uintptr_t base, size_t bytes, void *value)
{
    weir_map_set_starting(map, base, value);
    for (size_t offset = WEIR_GRANULE - base % WEIR_GRANULE; offset < bytes; offset += WEIR_GRANULE)
        atomic_store_explicit(weir_map_find(map, base + offset) + WEIR_LEAF_GRANULES, value, memory_order_release);
}

void weir_map_clear(weir_address_map *map)
{
    for (size_t root = 0; root < WEIR_MAP_ROOTS; root++) {
        for (weir_leaf *leaf = atomic_load(&map->roots[root]), *next; leaf; leaf = next) {
            next = leaf->next;
            atomic_store(&map->roots[root], next);
            weir_pages_unmap(leaf, sizeof *leaf);
        }
    }
}
