#include "lib/heap/live.h"

#include "lib/base/status.h"
#include "lib/heap/segment.h"

enum {
    RECENT_STARTS = 1021 /* A prime, since addresses of interest are often a power of two apart. */
};

weir_address_map weir_block_map;

/* 0 if no slab holds the address. */
static uintptr_t slot_around(uintptr_t address)
{
    weir_granule *granule = weir_map_find(&weir_block_map, address);
    void *entries[] = {weir_granule_load(&granule->starting), weir_granule_load(&granule->covering)};
    for (size_t index = 0; index < WEIR_COUNT(entries); index++) {
        weir_block *slot = (uintptr_t)entries[index] & 1 ? weir_entry_slot_at(entries[index], address) : NULL;
        if (slot)
            return weir_block_address(slot);
    }
    return 0;
}

/* The start of the nearest live heap block at or before the address, or 0. Only starts are in the map. */
static uintptr_t heap_block_before(uintptr_t address, uintptr_t segment_base)
{
    for (uintptr_t number = address / WEIR_GRANULE + 1; number-- > segment_base / WEIR_GRANULE;) {
        void *entry = weir_granule_load(&weir_map_find(&weir_block_map, number * WEIR_GRANULE)->starting);
        uintptr_t word = entry && !((uintptr_t)entry & 1) ? weir_block_word(entry) : 0;
        uintptr_t start = word & ~(WEIR_ALIGNMENT - 1);
        if ((word & WEIR_BLOCK_LIVE) && start / WEIR_GRANULE == number && start <= address)
            return start;
    }
    return 0;
}

static weir_block *borrow_if_around(uintptr_t start, uintptr_t address)
{
    weir_block *block = start && start <= address ? weir_block_borrow((void *)start) : NULL;
    if (block && address - start >= block->size) {
        weir_block_return(block);
        return NULL;
    }
    return block;
}

weir_block *weir_block_borrow_around(uintptr_t address)
{
    weir_segment_facts facts;
    if (!weir_segment_find(address, &facts))
        return NULL;
    uintptr_t start = slot_around(address);
    if (start)
        return borrow_if_around(start, address);

    /* MPI libraries ask about the same few addresses for every message, and the search is linear. */
    static atomic_uintptr_t recent_starts[RECENT_STARTS];
    atomic_uintptr_t *recent = &recent_starts[address / WEIR_GRANULE % RECENT_STARTS];
    weir_block *block = borrow_if_around(atomic_load_explicit(recent, memory_order_relaxed), address);
    if (block)
        return block;
    start = heap_block_before(address, facts.base);
    atomic_store_explicit(recent, start, memory_order_relaxed);
    return borrow_if_around(start, address);
}

void weir_explain_not_owned(const void *ptr)
{
    weir_segment_facts facts;
    if (!weir_segment_find((uintptr_t)ptr, &facts))
        weir_set_error("%p is not in weir's memory; use the allocator that it came from", ptr);
    else if ((uintptr_t)ptr % WEIR_ALIGNMENT != 0)
        weir_set_error("%p points inside a block of %s memory; pass the block's start", ptr,
                       weir_kind_name(facts.kind));
    else
        weir_set_error(
            "%p is not the start of a live block of %s memory: it was freed already, or points inside a block", ptr,
            weir_kind_name(facts.kind));
}
