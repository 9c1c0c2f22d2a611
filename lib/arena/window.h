/* window.h: for growth=vmm, chooses where a request is to lie, and which idle pages are to go there or to the driver.
 *
 * A window is a stretch of holes and idle blocks. Blocks taken here are in no heap until weir_pieces_put_back.
 * Lock: all this happens between weir_ground_enter and weir_ground_leave. Nothing here calls the driver. */
#pragma once

#include "lib/arena/arena.h"

/* The holes of an arena, and the idle blocks that one request may have at once. */
typedef struct {
    weir_arena *arena;
    weir_cache *own;
} weir_ground;

void weir_ground_enter(weir_ground ground);
void weir_ground_leave(weir_ground ground);

typedef struct {
    weir_block *first; /* NULL if there is no window. */
    uintptr_t start;
    uintptr_t end;
    size_t unmapped;
} weir_window;

/* The window of at least `size` bytes that needs the fewest pages. */
weir_window weir_window_find(weir_ground ground, size_t size);

/* Pushes the window's blocks on `*pieces`. False, with only some taken, if the host has no memory for a record. */
bool weir_window_take(weir_ground ground, weir_window window, weir_block **pieces);

/* Pushes runs of whole idle pages on `*pieces`, up to `most` bytes, and returns their bytes. With `pending_too`, once
 * others run out it takes pages that the work of `own` may still use. */
size_t weir_idle_pages_take(weir_ground ground, size_t most, bool pending_too, weir_block **pieces);

/* Those that are mapped by now go to `own`, and the others to `unmapped`. */
void weir_pieces_put_back(weir_ground ground, weir_block *pieces, weir_heap *unmapped);
