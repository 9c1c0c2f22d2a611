/* findings.h: what `weir replay` found, as text and as JSON. */
#pragma once

#include "cli/replay/figures.h"
#include "cli/replay/fit.h"
#include "cli/replay/pass.h"

typedef struct {
    const trace *played;
    char backend[16];
    size_t passes;
    size_t replay_threads;
    bool shares_streams;
    pass_outcome last_pass;
    uint64_t *driver_allocations; /* Of device memory, by pass. */
    uint64_t *driver_frees;
    figures kinds[KIND_COUNT];
    figures *arenas;
    bool has_drop;
    uint64_t free_memory_drop;
    bool call_failed;
    fit fit;
} findings;

void findings_print_text(const findings *self);
void findings_print_json(const findings *self);
