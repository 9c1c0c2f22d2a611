/* tails.h: reads what a recorder had yet to write when it died. lib/trace/tail.h describes the file. */
#pragma once

#include "lib/trace/tail.h"

/* For free. NULL unless the trace has a tail of this run that holds still while it is read. */
weir_tail *tail_read(const char *path, uint64_t run);
