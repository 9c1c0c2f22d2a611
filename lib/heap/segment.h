/* segment.h: one allocation from the driver, and the lock-free search for the segment around an address. */
#pragma once

#include <sys/queue.h>

#include "lib/heap/address_map.h"

typedef struct {
    uintptr_t base;
    size_t bytes;
    void *owner;
    weir_kind kind;
    int device;
} weir_segment_facts;

typedef struct weir_segment {
    /* A reader that raced with the record's reuse sees this change. Odd while the record describes a segment. */
    _Alignas(WEIR_CACHE_LINE) atomic_uint version;
    atomic_short kind;
    atomic_short device;
    atomic_uintptr_t base;
    atomic_size_t bytes;
    _Atomic(void *) owner;
    weir_block *first;
    LIST_ENTRY(weir_segment) link; /* The owner's list. */
    size_t surveyed_idle;          /* These two are the owner's too, and hold only within one of its surveys. */
    size_t surveyed_reusable;
    struct weir_token *tokens; /* The owner's too. */
} weir_segment;

typedef LIST_HEAD(, weir_segment) weir_segment_list;

/* Segments of this size or more have a map of their own, in which addresses are scaled so that it is one granule. */
#define WEIR_COARSE_GRANULE (2 * WEIR_MIB)
#define WEIR_COARSE_SCALE (WEIR_COARSE_GRANULE / WEIR_GRANULE)

extern WEIR_HIDDEN weir_address_map weir_coarse_segment_map;
extern WEIR_HIDDEN weir_address_map weir_fine_segment_map;

/* Its one block, `first`, is in no heap. NULL if the host is out of memory. */
weir_segment *weir_segment_create(const weir_segment_facts *facts);

/* Makes the segment reach at least as far as `end`. Its blocks do already. False if the host is out of memory. */
bool weir_segment_extend(weir_segment *segment, uintptr_t end);

/* Drops the segment from the map, and frees the records of all its blocks and slabs, which must be in no list that is
 * used again. Do it before the driver gets the memory back, because the driver may hand the address to anyone. */
void weir_segment_destroy(weir_segment *segment);

/* Frees all the records and maps of this layer. */
void weir_heap_layer_clear(void);

/* Acquire order throughout keeps the second read of the version after the others. */
WEIR_INLINE bool weir_segment_read(weir_segment *segment, uintptr_t address, weir_segment_facts *facts)
{
    if (!segment)
        return false;
    unsigned version = atomic_load_explicit(&segment->version, memory_order_acquire);
    facts->base = atomic_load_explicit(&segment->base, memory_order_acquire);
    facts->bytes = atomic_load_explicit(&segment->bytes, memory_order_acquire);
    facts->owner = atomic_load_explicit(&segment->owner, memory_order_acquire);
    facts->kind = (weir_kind)atomic_load_explicit(&segment->kind, memory_order_acquire);
    facts->device = atomic_load_explicit(&segment->device, memory_order_acquire);
    return address - facts->base < facts->bytes && version % 2 == 1 &&
           version == atomic_load_explicit(&segment->version, memory_order_relaxed);
}

WEIR_INLINE weir_segment *weir_segment_find_in(weir_granule *granule, uintptr_t address, weir_segment_facts *facts)
{
    if (!granule)
        return NULL;
    weir_segment *segment = weir_granule_covering(granule);
    if (weir_segment_read(segment, address, facts))
        return segment;
    segment = weir_granule_starting(granule);
    return weir_segment_read(segment, address, facts) ? segment : NULL;
}

/* NULL if the address is not in weir's memory. */
WEIR_INLINE weir_segment *weir_segment_find(uintptr_t address, weir_segment_facts *facts)
{
    weir_segment *segment =
        weir_segment_find_in(weir_map_find(&weir_coarse_segment_map, address / WEIR_COARSE_SCALE), address, facts);
    return WEIR_LIKELY(segment) ? segment
                                : weir_segment_find_in(weir_map_find(&weir_fine_segment_map, address), address, facts);
}
