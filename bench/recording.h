/* recording.h: what the option `trace` adds to a call on a registered stream. */
#pragma once

#include "bench/race.h"

typedef struct {
    double plain_ns;
    double recorded_ns;
    double bytes_per_call;
} recording_result;

/* The trace goes to TMPDIR. If `labelled`, the first thread's calls have a label, with and without the trace. */
recording_result recording_run(const race_entry *entry, bool labelled);
