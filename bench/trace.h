/* trace.h: reads an allocation log in RMM's CSV format. */
#pragma once

#include "bench/workload.h"

/* cli/trace has the name now. */
#define trace_read trace_read_rmm

/* Adds a free for each block that the log leaves live. False, after a message, if the file is not such a log. */
bool trace_read(const char *path, workload *work);
