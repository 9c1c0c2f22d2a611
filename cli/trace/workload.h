/* workload.h: a trace as the benchmark takes it. */
#pragma once

#include "bench/workload.h"
#include "cli/trace/trace.h"

/* Keeps the allocations and frees of device memory. What is left live is freed by the thread that allocated it. */
workload trace_as_workload(const trace *loaded);

/* False as for trace_read. */
bool trace_read_workload(const char *path, workload *work);
