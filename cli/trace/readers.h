/* readers.h: one function for each format. Each reads to the end of the source, or until it or the builder fails. */
#pragma once

#include "cli/trace/builder.h"
#include "cli/trace/source.h"

typedef void trace_reader(source *input, trace_builder *builder);

trace_reader read_weir, read_csv, read_hypre, read_umpire, read_pytorch;

/* Tells the format from the first bytes, and leaves them unread. */
trace_reader *reader_for(source *input);

/* As trace_read_with_stacks, for a source that has been opened. */
bool read_source(source *input, stack_store *stacks, trace *loaded);
