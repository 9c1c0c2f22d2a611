/* notes.h: what the driver would keep for each allocation, and weir does not keep for a block.
 *
 * A note lasts from the first call that needs it to the block's free. Most blocks never have one. */
#pragma once

#include "preload/memory_pools.h"

typedef struct {
    preload_range block; /* All zero if there is no note. */
    int device;
    preload_memory_pool *pool; /* That the program believes the block to be from. */
    uint64_t serial;           /* Never given to another note at this address. */
    bool bounded;              /* A managed block from the preload, whose owner may use no more than it asked for. */
    bool advised;
    bool has_sync_memops; /* The program has set that attribute, to this. */
    bool sync_memops;
} preload_note;

/* For each block that the preload hands out. `pool` is NULL for a call with no stream. */
void preload_note_allocation(preload_range block, weir_kind kind, int device, preload_memory_pool *pool);

preload_note preload_note_read(const void *start);
preload_note preload_note_drop(const void *start);

bool preload_note_exists(const void *start) __attribute__((cold));
extern PRELOAD_HIDDEN atomic_bool preload_notes_were_made;

static inline bool preload_lacks_note(const void *start)
{
    return !atomic_load_explicit(&preload_notes_were_made, memory_order_relaxed) || !preload_note_exists(start);
}

/* The memory pool of a live block, whether its note or its mark tells. NULL if it has none. */
preload_memory_pool *preload_memory_pool_of(const void *start, int device);

/* Drops the block's note and its mark, and gives the note. */
preload_note preload_note_free(const void *start, int device);

/* Makes the note if need be, lets `change` alter it, unless that is NULL, and gives a copy. */
preload_note preload_note_update(preload_range block, int device, void (*change)(preload_note *));

/* A reset has ended the device's blocks. */
void preload_notes_forget(int device);
