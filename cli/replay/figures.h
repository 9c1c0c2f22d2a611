/* figures.h: what a replay has taken from the driver since it began, and what it leaves out. */
#pragma once

#include "cli/command.h"
#include "cli/trace/trace.h"

#define KIND_COUNT (WEIR_PINNED + 1)

/* With growth=vmm on an H100; see docs/vmm.md. */
enum {
    MICROSECONDS_TO_CREATE_A_PAGE = 50,
    MICROSECONDS_TO_MOVE_A_PAGE = 60
};

/* What a replay on the host backend costs, in warm calls. */
enum {
    WORK_OF_A_START = 4000,
    WORK_OF_A_SEGMENT = 150,
    BYTES_MAPPED_IN_A_CALL = 512 << 10
};

typedef struct figures {
    uint64_t peak_held_bytes;
    uint64_t driver_allocations;
    uint64_t driver_frees;
    uint64_t moved_bytes;
} figures;

/* Over all devices, and with the kind's named arenas. */
figures figures_of_kind(weir_kind kind);
figures figures_of_arena(weir_arena *arena);

/* The figures of a whole run, from those of its earlier part and of the rest. The earlier figures were read just before
 * all was given back, so each of those allocations counts as freed. */
figures figures_join(figures earlier, figures rest);

/* The first keeps the kinds' figures over a restart that is about to come. The second clears what it kept. */
void figures_carry_kinds(void);
void figures_clear_kinds(void);

/* The host backend's part in a replay that took this, in warm calls. */
uint64_t figures_work(figures taken);

size_t count_recorded_failures(const trace *played);
