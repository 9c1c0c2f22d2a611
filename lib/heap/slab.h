/* slab.h: a heap block divided into slots of one size class. Each slot is a block record of its own.
 *
 * A slab keeps no list of its free slots: they lie in bins of higher layers, and a sweep finds slabs that are all
 * there. A record only ever serves one class and width, so a reader with a stale pointer can trust every field but
 * `base`. */
#pragma once

#include "lib/heap/address_map.h"
#include "lib/heap/heap.h"
#include "lib/heap/size_class.h"

enum {
    WEIR_RECIPROCAL_BITS =
        40 /* Exact while offset times slot size, here at most 2^36, is less than this power of two. */
};

typedef struct weir_slab {
    atomic_uintptr_t base; /* Zero while the record is unused. */
    uint32_t bytes;
    uint32_t slot_count;
    uint64_t reciprocal; /* 2^WEIR_RECIPROCAL_BITS / slot size, rounded up. */
    uint32_t swept;      /* Used only within a sweep. */
    weir_block *span;
    weir_block slots[];
} weir_slab;

/* The heap block that a slab of this class needs. Unless it must be the `least`, a class with very many slabs gets
 * wider ones, whose records are shared by more slots. */
weir_fit weir_slab_fit(unsigned size_class, bool least);

/* Pushes the new slab's slots on `*bin`, each with the span's tag. False if the host is out of memory. */
bool weir_slab_create(weir_block *span, unsigned size_class, weir_block **bin);

/* Returns the span, as a plain block that is in no heap. */
weir_block *weir_slab_destroy(weir_slab *slab);

/* Takes each slab whose slots are all in `*bin` out of it, and puts its span in the heap with the largest of their
 * tags. Returns the number of slots left. Two sweeps that may meet the same slab must not run at once. */
size_t weir_slab_sweep(weir_block **bin, weir_heap *heap);

void weir_slab_pools_clear(void);

/* The slot around `address`, or NULL if it is outside the slab. */
WEIR_INLINE weir_block *weir_slab_slot_at(weir_slab *slab, uintptr_t address)
{
    uintptr_t offset = address - atomic_load_explicit(&slab->base, memory_order_acquire);
    return offset < slab->bytes ? &slab->slots[(offset * slab->reciprocal) >> WEIR_RECIPROCAL_BITS] : NULL;
}

/* From an address to the block or slab that starts near it: see live.h. */
extern WEIR_HIDDEN weir_address_map weir_block_map;

/* An entry is a block, or a slab with its lowest bit set. Only slabs are entered as covering a granule. */
WEIR_INLINE void *weir_slab_entry(weir_slab *slab)
{
    return (char *)slab + 1;
}

WEIR_INLINE weir_slab *weir_entry_slab(void *entry)
{
    return (weir_slab *)((char *)entry - 1);
}
