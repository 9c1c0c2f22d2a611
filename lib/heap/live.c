#include "lib/heap/live.h"

#include "lib/base/status.h"
#include "lib/heap/segment.h"

enum {
    RECENT_STARTS = 1021 /* A prime, since addresses of interest are often a power of two apart. */
};

/* 0 if no slab holds the address. */
static uintptr_t slot_around(uintptr_t address)
{
    weir_granule *granule = weir_map_find(&weir_block_map, address);
    void *entries[] = {weir_granule_starting(granule), weir_granule_covering(granule)};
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
        void *entry = weir_granule_starting(weir_map_find(&weir_block_map, number * WEIR_GRANULE));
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

typedef struct {
    uintptr_t leaves; /* Replaces WEIR_BLOCK_LIVE in each block's word. */
    size_t count;
    size_t usable;
    size_t requested;
    size_t driver_bytes;
} live_sum;

/* The map's entries may be stale, so only a block that starts from `low` and before `high` counts. */
static void add_if_live(weir_block *block, uintptr_t low, uintptr_t high, live_sum *sum)
{
    uintptr_t word = weir_block_word(block);
    uintptr_t start = word & ~(WEIR_ALIGNMENT - 1);
    if ((word & (WEIR_BLOCK_LIVE | WEIR_BLOCK_BUSY)) != WEIR_BLOCK_LIVE || start < low || start >= high ||
        !atomic_compare_exchange_strong(&block->word, &word, word | WEIR_BLOCK_BUSY))
        return;
    sum->count++;
    sum->usable += block->size;
    sum->requested += block->requested;
    sum->driver_bytes += weir_driver_bytes(block->requested);
    weir_block_set_word(block, (word ^ WEIR_BLOCK_LIVE) | sum->leaves);
}

/* Adds the block or the slab that starts in a range within one granule. */
static void add_starting_in(uintptr_t low, uintptr_t high, live_sum *sum)
{
    void *entry = weir_granule_starting(weir_map_find(&weir_block_map, low));
    if ((uintptr_t)entry & 1) {
        weir_slab *slab = weir_entry_slab(entry);
        uintptr_t base = atomic_load_explicit(&slab->base, memory_order_acquire);
        for (uint32_t slot = 0; base >= low && base < high && slot < slab->slot_count; slot++)
            add_if_live(&slab->slots[slot], base, base + slab->bytes, sum);
    } else if (entry) {
        add_if_live(entry, low, high, sum);
    }
}

static live_sum add_live(uintptr_t base, size_t bytes, size_t in_use, uintptr_t leaves)
{
    live_sum sum = {.leaves = leaves};
    for (uintptr_t low = base; low < base + bytes && sum.usable < in_use;) {
        size_t before = sum.usable;
        uintptr_t high = weir_min(weir_round_up(low + 1, WEIR_GRANULE), base + bytes);
        add_starting_in(low, high, &sum);
        /* Nothing else starts within what was just found. */
        low = weir_max(high, low + (sum.usable - before));
    }
    return sum;
}

size_t weir_live_rounding(uintptr_t base, size_t bytes, size_t in_use)
{
    live_sum sum = add_live(base, bytes, in_use, WEIR_BLOCK_LIVE);
    return sum.usable - sum.requested;
}

size_t weir_live_driver_bytes(uintptr_t base, size_t bytes)
{
    return add_live(base, bytes, bytes, WEIR_BLOCK_LIVE).driver_bytes;
}

size_t weir_live_mark_lost(uintptr_t base, size_t bytes)
{
    return add_live(base, bytes, bytes, WEIR_BLOCK_LOST).count;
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
