/* snapshot.h: a copy of everything that weir_stats_print shows, and its two forms as text. */
#pragma once

#include <stdio.h>

#include "lib/observe/figures.h"
#include "lib/observe/owners.h"

typedef struct {
    char name[WEIR_MAX_ARENA_NAME + 1]; /* Empty for a default arena. */
    weir_kind kind;
    int device;
    weir_figures figures;
} weir_arena_row;

typedef struct {
    long process;
    bool exact;             /* Every row adds up. Only calls in progress can prevent that. */
    weir_arena_row *arenas; /* Those that ever took a segment, by kind, device and name. */
    size_t arena_count;
    weir_figures kinds[WEIR_KINDS];
    weir_owner_row *labels; /* Largest first. */
    size_t label_count;
    size_t arena_bytes; /* Mapped for the rows. */
    size_t label_bytes;
} weir_snapshot;

/* It leaves malloc alone, which an exit may have interrupted. False if the host is out of memory.
 * Either way, weir_snapshot_free must follow. */
bool weir_snapshot_take(weir_snapshot *snapshot, bool has_started);
void weir_snapshot_free(weir_snapshot *snapshot);

void weir_snapshot_write_table(const weir_snapshot *snapshot, FILE *out);
void weir_snapshot_write_json(const weir_snapshot *snapshot, FILE *out);
