/* shortage.h: the text of an out-of-memory error, which says where the arena's memory is and what to do. */
#pragma once

#include "lib/arena/arena.h"

/* From now on, the error advises the user of an unmodified program and not its author. */
void weir_shortage_note_preload(void);

weir_status weir_arena_fail_out_of_memory(weir_arena *arena, size_t bytes);
