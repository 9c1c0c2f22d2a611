/* live.h: finds the live block that starts at an address, and gives it to exactly one thread. No lock is taken.
 *
 * The block map is never cleaned. Its entries are candidates, and a block's word has the last say. */
#pragma once

#include "lib/heap/address_map.h"
#include "lib/heap/slab.h"

WEIR_INLINE weir_block *weir_entry_slot_at(void *entry, uintptr_t address)
{
    return weir_slab_slot_at(weir_entry_slab(entry), address);
}

/* Makes the block findable, and returns its address. The caller gives up the record. */
WEIR_INLINE void *weir_block_make_live(weir_block *block)
{
    uintptr_t word = weir_block_word(block);
    if (!(word & WEIR_BLOCK_SLOT))
        weir_map_set_starting(&weir_block_map, word, block);
    weir_block_set_word(block, word | WEIR_BLOCK_LIVE);
    return (void *)(word & ~(WEIR_ALIGNMENT - 1));
}

WEIR_INLINE weir_block *weir_block_candidate(uintptr_t address)
{
    weir_granule *granule = weir_map_find(&weir_block_map, address);
    if (WEIR_UNLIKELY(!granule))
        return NULL;
    void *entry = weir_granule_starting(granule);
    if ((uintptr_t)entry & 1) {
        weir_block *slot = weir_entry_slot_at(entry, address);
        if (slot)
            return slot;
    } else if (entry) {
        uintptr_t word = weir_block_word(entry);
        if ((word & ~(WEIR_ALIGNMENT - 1)) == address && (word & WEIR_BLOCK_LIVE))
            return entry;
    }
    entry = weir_granule_covering(granule);
    return entry ? weir_entry_slot_at(entry, address) : NULL;
}

/* One attempt to flip `flag` in the word of a block that is live at `ptr` and not busy. */
WEIR_INLINE bool weir_block_try_flip(weir_block *block, const void *ptr, uintptr_t flag)
{
    const uintptr_t telling = ~(WEIR_ALIGNMENT - 1) | WEIR_BLOCK_LIVE | WEIR_BLOCK_BUSY;
    uintptr_t word = weir_block_word(block);
    return ((word & telling) ^ WEIR_BLOCK_LIVE) == (uintptr_t)ptr && (uintptr_t)ptr % WEIR_ALIGNMENT == 0 &&
           atomic_compare_exchange_strong_explicit(&block->word, &word, word ^ flag, memory_order_acquire,
                                                   memory_order_relaxed);
}

/* Flips `flag` in the word of the live block at `ptr`, once nobody has it busy. NULL if there is no such block. */
WEIR_INLINE weir_block *weir_block_flip(const void *ptr, uintptr_t flag)
{
    weir_block *block = weir_block_candidate((uintptr_t)ptr);
    if (WEIR_UNLIKELY(!block))
        return NULL;
    for (unsigned round = 0; WEIR_UNLIKELY(!weir_block_try_flip(block, ptr, flag)); weir_back_off(&round)) {
        uintptr_t word = weir_block_word(block);
        if (WEIR_UNLIKELY((word & ~(WEIR_ALIGNMENT - 1)) != (uintptr_t)ptr || !(word & WEIR_BLOCK_LIVE)))
            return NULL;
    }
    return block;
}

/* Ends the block's life. Of two threads that free one pointer, one gets NULL. weir_block_revive undoes it. */
WEIR_INLINE weir_block *weir_block_claim(const void *ptr)
{
    return weir_block_flip(ptr, WEIR_BLOCK_LIVE);
}

/* The same with no wait. NULL proves nothing. */
WEIR_INLINE weir_block *weir_block_try_claim(const void *ptr)
{
    weir_block *block = weir_block_candidate((uintptr_t)ptr);
    return WEIR_LIKELY(block && weir_block_try_flip(block, ptr, WEIR_BLOCK_LIVE)) ? block : NULL;
}

WEIR_INLINE void weir_block_revive(weir_block *block)
{
    weir_block_set_flags(block, WEIR_BLOCK_LIVE, true);
}

/* Takes the record of a block that stays live, until weir_block_return. */
WEIR_INLINE weir_block *weir_block_borrow(const void *ptr)
{
    return weir_block_flip(ptr, WEIR_BLOCK_BUSY);
}

/* The same for the live block that holds any address. */
weir_block *weir_block_borrow_around(uintptr_t address);

WEIR_INLINE void weir_block_return(weir_block *block)
{
    weir_block_set_flags(block, WEIR_BLOCK_BUSY, false);
}

/* What the live blocks of a segment take beyond their requests. The search ends once it has met `in_use` bytes of
 * them. It passes over a block that is busy, so the caller may hold locks. */
size_t weir_live_rounding(uintptr_t base, size_t bytes, size_t in_use);

enum {
    WEIR_DRIVER_PAGE = 2 << 20,
    WEIR_DRIVER_PACKING = 512
};

/* What cudaMalloc takes for a request. Those of up to half a page share pages. */
WEIR_INLINE size_t weir_driver_bytes(size_t bytes)
{
    return weir_round_up(bytes, bytes > WEIR_DRIVER_PAGE / 2 ? WEIR_DRIVER_PAGE : WEIR_DRIVER_PACKING);
}

/* The same search, for the sum of that over a segment's live blocks. */
size_t weir_live_driver_bytes(uintptr_t base, size_t bytes);

/* The same search, but it ends each block's life, so that no free can claim it. Gives their number. */
size_t weir_live_mark_lost(uintptr_t base, size_t bytes);

/* Sets the message for a pointer that is not a live block, in the words that fit it best. */
void weir_explain_not_owned(const void *ptr) __attribute__((cold));

#define weir_fail_not_owned(ptr) (weir_explain_not_owned(ptr), WEIR_ERR_NOT_OWNED)
