/* ranks.h: the peaks of several traces, with who owned the GPU's memory then. It keeps the calls of only the fullest.
 */
#pragma once

#include "cli/report/owners.h"

typedef struct {
    uint32_t owner;
    uint64_t bytes;
} holding;

typedef struct {
    const char *path;
    trace facts; /* With no tables. */
    gpu_peak peak;
    size_t failures;
    holding *holdings; /* At the peak. */
    size_t holding_count;
} rank_summary;

/* It starts as zeroes but for the table. */
typedef struct {
    site_table *table;
    rank_summary *ranks; /* By MPI rank, and else as given. */
    size_t count;
    const rank_summary *fullest;
    trace fullest_trace;
} rank_list;

/* False after a message. */
bool ranks_read(rank_list *self, char *const *paths, size_t count);
void ranks_release(rank_list *self);

json_t *trace_name_value(const char *path);

/* Adds "ranks", "devices" and "fullest_only". */
void ranks_add_json(const rank_list *self, json_t *report);
