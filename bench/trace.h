/* trace.h: reads an allocation log in RMM's CSV format. */
#pragma once

#include "bench/workload.h"

/* Adds a free for each block that the log leaves live. False, after a message, if the file is not such a log. */
bool trace_read(const char *path, workload *work);
