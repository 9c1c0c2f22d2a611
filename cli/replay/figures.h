/* figures.h: what a replay has taken from the driver since it began, and what it leaves out. */
#pragma once

#include "cli/command.h"
#include "cli/trace/trace.h"

#define KIND_COUNT (WEIR_PINNED + 1)

typedef struct figures {
    uint64_t peak_held_bytes;
    uint64_t driver_allocations;
    uint64_t driver_frees;
} figures;

/* Over all devices, and with the kind's named arenas. */
figures figures_of_kind(weir_kind kind);
figures figures_of_arena(weir_arena *arena);

/* The figures of a whole run, from those of its earlier part, which ended with nothing held, and of the rest. */
figures figures_join(figures earlier, figures rest);

/* The first keeps the kinds' figures over a restart that is about to come. The second clears what it kept. */
void figures_carry_kinds(void);
void figures_clear_kinds(void);

size_t count_recorded_failures(const trace *played);

/* As in the names of options and statistics. */
