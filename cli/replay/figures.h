/* figures.h: what a replay has taken from the driver since weir started, and what it leaves out. */
#pragma once

#include "cli/command.h"
#include "cli/trace/trace.h"

#define KIND_COUNT (WEIR_PINNED + 1)

typedef struct {
    uint64_t peak_held_bytes;
    uint64_t driver_allocations;
    uint64_t driver_frees;
} figures;

/* Over all devices, and with the kind's named arenas. */
figures figures_of_kind(weir_kind kind);
figures figures_of_arena(weir_arena *arena);

size_t count_recorded_failures(const trace *played);

/* As in the names of options and statistics. */
#define name_of_kind command_kind_name
