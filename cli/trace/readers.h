/* readers.h: one function for each format. Each reads to the end of the source, or until it or the builder fails. */
#pragma once

#include "cli/trace/builder.h"
#include "cli/trace/source.h"

void read_weir(source *input, trace_builder *builder);
void read_csv(source *input, trace_builder *builder);
void read_hypre(source *input, trace_builder *builder);
void read_umpire(source *input, trace_builder *builder);
void read_pytorch(source *input, trace_builder *builder);
