/* footprint.h: how much memory a trace takes in the driver's own view. Asking is slow, so this is a run of its own. */
#pragma once

#include "cli/trace/trace.h"

/* Starts and stops weir. `*drop` is the furthest that the free memory of all devices together fell. */
weir_status footprint_measure(const trace *played, const char *conf, size_t passes, uint64_t *drop);
