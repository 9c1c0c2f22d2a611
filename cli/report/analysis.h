/* analysis.h: everything that the page shows of a trace, as JSON whose size is bounded whatever the trace. */
#pragma once

#include <jansson.h>

#include "cli/trace/trace.h"

#define ANALYSIS_MOST_ARENAS 64

/* Replays under `conf` a bounded number of times, and adds the findings to `report`. The backend must be the host's.
 * The flame graphs have a moment after `at` calls, unless that is 0. On failure weir_last_error says why. */
weir_status analyse(const trace *played, const char *conf, size_t at, json_t *report);

/* Takes out what only the charts use. Users see the rest, so its names are for ever. */
void analysis_drop_charts(json_t *report);
