/* The notes lie in hash tables with linear probing, each under a mutex. If the host has no memory for one, the block
 * goes without: it then counts in no memory pool, and its free waits. */
#include "preload/notes.h"

#include <pthread.h>
#include <stdlib.h>

#include "preload/linkage.h"

enum {
    TABLE_BITS = 6,
    LEAST_SLOTS = 16
};

typedef struct {
    _Alignas(64) pthread_mutex_t mutex;
    atomic_size_t count; /* At most half the slots. A block's owner sees its own note counted, even with no lock. */
    size_t slot_count;   /* A power of two. */
    preload_note *slots;
    uint64_t serials;
} table;

/* glibc's and musl's initial mutex is all zero. */
static table tables[1 << TABLE_BITS];
atomic_bool preload_notes_were_made;

static uint64_t hash_of(const void *start)
{
    uint64_t hash = (uintptr_t)start / 256 * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static table *table_of(const void *start)
{
    return &tables[hash_of(start) >> (64 - TABLE_BITS)];
}

static size_t count_of(const table *notes)
{
    return atomic_load_explicit(&notes->count, memory_order_relaxed);
}

/* The block's slot, or the empty one where it belongs. */
static preload_note *slot_of(const table *notes, const void *start)
{
    size_t index = hash_of(start) & (notes->slot_count - 1);
    while (notes->slots[index].block.start && notes->slots[index].block.start != start)
        index = (index + 1) & (notes->slot_count - 1);
    return &notes->slots[index];
}

static bool make_room(table *notes)
{
    size_t old_count = notes->slot_count;
    preload_note *old = notes->slots;
    if (count_of(notes) < old_count / 2)
        return true;
    size_t count = old_count ? 2 * old_count : LEAST_SLOTS;
    preload_note *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    atomic_store(&preload_notes_were_made, true);
    notes->slots = slots;
    notes->slot_count = count;
    for (size_t index = 0; index < old_count; index++) {
        if (old[index].block.start)
            *slot_of(notes, old[index].block.start) = old[index];
    }
    free(old);
    return true;
}

/* The notes that follow are placed again, so that no search ends at the gap. */
static void erase(table *notes, preload_note *slot)
{
    size_t mask = notes->slot_count - 1;
    if (slot->pool)
        preload_memory_pool_give(slot->pool, slot->block.bytes);
    *slot = (preload_note){0};
    for (size_t index = (size_t)(slot - notes->slots) + 1; notes->slots[index & mask].block.start; index++) {
        preload_note moved = notes->slots[index & mask];
        notes->slots[index & mask] = (preload_note){0};
        *slot_of(notes, moved.block.start) = moved;
    }
    atomic_store_explicit(&notes->count, count_of(notes) - 1, memory_order_relaxed);
}

/* NULL if the host is out of memory. */
static preload_note *find_or_make(table *notes, preload_range block, int device)
{
    if (!make_room(notes))
        return NULL;
    preload_note *slot = slot_of(notes, block.start);
    if (!slot->block.start) {
        *slot = (preload_note){.block = block, .device = device, .serial = ++notes->serials};
        atomic_store_explicit(&notes->count, count_of(notes) + 1, memory_order_relaxed);
    }
    return slot;
}

static preload_note fetch(const void *start, bool drops)
{
    table *notes = table_of(start);
    if (count_of(notes) == 0)
        return (preload_note){0};
    pthread_mutex_lock(&notes->mutex);
    preload_note *slot = slot_of(notes, start);
    preload_note note = *slot;
    if (drops && note.block.start)
        erase(notes, slot);
    pthread_mutex_unlock(&notes->mutex);
    return note;
}

preload_note preload_note_read(const void *start)
{
    return fetch(start, false);
}

preload_note preload_note_drop(const void *start)
{
    return fetch(start, true);
}

bool preload_note_exists(const void *start)
{
    return fetch(start, false).block.start != NULL;
}

preload_memory_pool *preload_memory_pool_of(const void *start, int device)
{
    preload_memory_pool *marked = atomic_load(&preload_pools_of[device].marked);
    return marked && preload_weir()->marked_bytes(start, false) > 0 ? marked : preload_note_read(start).pool;
}

preload_note preload_note_free(const void *start, int device)
{
    preload_memory_pool *marked = atomic_load(&preload_pools_of[device].marked);
    if (marked)
        preload_memory_pool_give(marked, preload_weir()->marked_bytes(start, true));
    return preload_note_drop(start);
}

void preload_note_allocation(preload_range block, weir_kind kind, int device, preload_memory_pool *pool)
{
    preload_note_drop(block.start); /* The last owner may have called weir_free. */
    if (pool && pool == atomic_load(&preload_pools_of[device].marked)) {
        preload_weir()->mark(block.start);
        preload_memory_pool_take(pool, preload_weir()->marked_bytes(block.start, false));
        return;
    }
    if (!pool && kind != WEIR_MANAGED)
        return;
    table *notes = table_of(block.start);
    pthread_mutex_lock(&notes->mutex);
    preload_note *note = find_or_make(notes, block, device);
    if (note) {
        note->pool = pool;
        note->bounded = kind == WEIR_MANAGED;
        if (pool)
            preload_memory_pool_take(pool, block.bytes);
    }
    pthread_mutex_unlock(&notes->mutex);
}

preload_note preload_note_update(preload_range block, int device, void (*change)(preload_note *))
{
    table *notes = table_of(block.start);
    pthread_mutex_lock(&notes->mutex);
    preload_note *slot = find_or_make(notes, block, device);
    if (slot && change)
        change(slot);
    preload_note note = slot ? *slot : (preload_note){0};
    pthread_mutex_unlock(&notes->mutex);
    return note;
}

/* An erasure may move a later note into the slot, which is therefore looked at again. */
void preload_notes_forget(int device)
{
    for (table *notes = tables; notes < tables + PRELOAD_COUNT(tables); notes++) {
        pthread_mutex_lock(&notes->mutex);
        for (size_t index = 0; index < notes->slot_count; index++) {
            while (notes->slots[index].block.start && notes->slots[index].device == device)
                erase(notes, &notes->slots[index]);
        }
        pthread_mutex_unlock(&notes->mutex);
    }
}
