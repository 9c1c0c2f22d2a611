/* guard.h: the record that a block has while the checks are on, from its allocation until it can be reused.
 *
 * A guarded block's address is moved past its front red zone, so every search finds it under the program's pointer.
 * Its size stays whole. It is moved back before any cache or heap sees it.
 * Lock: whoever has claimed or borrowed the block owns the record. One lock inside guards the table, and `about`. */
#pragma once

#include "lib/arena/arena.h"
#include "lib/debug/finding.h"

typedef struct weir_guard {
    weir_biography about;
    weir_block *block;
    weir_arena *arena;
    size_t front;
    bool has_zones;  /* They are painted, and have not been reported. */
    bool has_poison; /* Since the free. */
    bool is_open;    /* compute-sanitizer knows of it. */
    bool in_doubt;   /* A wait failed, so painting may still be queued. */
    struct weir_guard *next_in_bucket;
    struct weir_guard *next_in_queue;
} weir_guard;

/* The size of the front red zone, which keeps the alignment. */
size_t weir_guard_front(size_t alignment);

/* What to ask the arena for. */
size_t weir_guard_span(const weir_arena *arena, size_t bytes, size_t front, size_t alignment);

/* The size of the red zone after the block, which takes in all its rounding. */
WEIR_INLINE size_t weir_guard_back(const weir_guard *guard)
{
    return guard->block->size - guard->front - guard->about.bytes;
}

/* Moves the block's address, and enters the record in the table. */
void weir_guard_attach(weir_guard *guard);

/* Undoes that. The caller frees the record. */
void weir_guard_detach(weir_guard *guard);

/* NULL if the block has none. */
weir_guard *weir_guard_of(const weir_block *block);

/* Changes what others may read of an attached record. */
void weir_guard_describe(weir_guard *guard, const weir_biography *about);

/* Whether the program has freed a block at `ptr` which weir still keeps. */
bool weir_guard_recall(const void *ptr, weir_biography *about);

/* Borrows each live guarded block of the arena in turn. */
void weir_guards_visit_live(const weir_arena *arena, void (*visit)(weir_guard *guard));
