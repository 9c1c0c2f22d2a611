/* overlap.h: checks the addresses that a pass was given, afterwards, so that the check is not timed. */
#pragma once

#include "bench/workload.h"

/* `addresses[i]` is the block of call i. Returns the first allocation that overlaps a live block, or `work->count`. */
size_t overlap_find(const workload *work, void *const addresses[]);
