/* demand.h: watches, each time the arena must grow, whether the program's need is still rising.
 *
 * While it rises, fitting matters most. Once it has stopped, the program is repeating itself and has shown that it
 * fits, so ending the driver calls matters most. Races between threads only blur these guesses. */
#pragma once

#include "lib/arena/arena.h"

typedef enum {
    WEIR_DEMAND_RECORD,
    WEIR_DEMAND_UNSETTLED,
    WEIR_DEMAND_SETTLED /* The last record lies in the first half of the arena's allocations. */
} weir_demand;

weir_demand weir_arena_note_demand(weir_arena *arena, size_t bytes);

/* Turns frugal placement on if a record meets stranded memory. Call it once the idle segments have gone. */
weir_status weir_arena_check_pressure(weir_arena *arena, weir_demand demand, size_t room);

/* Frugal placement ends after enough allocations with no new record. */
void weir_arena_count_frugal_allocation(weir_arena *arena);
