/* writers.h: the forms of `weir convert` beside the CSV. The trace was read with its stacks. A failure to write shows
 * in ferror. */
#pragma once

#include <stdio.h>

#include "cli/trace/trace.h"

/* weir's own format, with the stacks by name, so that it needs no binary. */
void resolved_write(FILE *file, const trace *calls);

/* A gzipped profile of the GPU's memory after the first `count` calls, or at its peak if that is 0. */
void pprof_write(FILE *file, const trace *calls, size_t count);

/* A timeline in the Trace Event format. */
void perfetto_write(FILE *file, const trace *calls);
