/* workload.h: a trace as the benchmark takes it. */
#pragma once

#include "bench/workload.h"

/* Keeps the allocations and frees of device memory, and frees what is left live. False as for trace_read. */
bool trace_read_workload(const char *path, workload *work);
