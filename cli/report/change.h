/* change.h: how the owners at one trace's peak differ from those at an older trace's. */
#pragma once

#include <stdio.h>

#include "cli/report/ranks.h"

/* "trace_name", "peak_live_bytes" and the rows of "grew" and "shrank". */
json_t *change_between(const site_table *table, const rank_summary *old, const rank_summary *new);

/* For a terminal. */
void change_print(const json_t *change, uint64_t peak_bytes, FILE *out);
