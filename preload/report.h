/* report.h: the file through which the processes under `weir run` tell it what they did.
 *
 * They all map it and count in place, so the figures survive a crash and nothing runs at exit. */
#pragma once

#include <stdatomic.h>

#include "weir/weir.h"

#define PRELOAD_REPORT_VARIABLE "WEIR_RUN_REPORT"

enum {
    PRELOAD_REPORT_KINDS = WEIR_PINNED + 1,
    PRELOAD_REPORT_ROWS = 4096,
    PRELOAD_REFUSAL_BYTES = 512
};

/* One process's figures. Processes beyond the last row share rows, which then understate the last two. */
typedef struct {
    _Alignas(64) atomic_uint_fast64_t pooled;
    atomic_uint_fast64_t passed;
    atomic_uint_fast64_t call_nanoseconds;
    atomic_uint_fast64_t wait_nanoseconds;
    atomic_uint_fast64_t driver_allocations[PRELOAD_REPORT_KINDS];
    atomic_uint_fast64_t peak_held_bytes[PRELOAD_REPORT_KINDS];
} preload_report_row;

typedef struct {
    size_t struct_size; /* A preload of another layout leaves the file alone. */
    atomic_bool loaded; /* Some process had the preload. */
    atomic_uint processes;
    atomic_uint refusals;
    char first_refusal[PRELOAD_REFUSAL_BYTES];
    preload_report_row rows[PRELOAD_REPORT_ROWS];
} preload_report;
