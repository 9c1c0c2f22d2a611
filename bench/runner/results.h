/* results.h: prints the figures of `weir bench` as they come, or gathers them into one JSON object. */
#pragma once

#include "bench/buffers.h"
#include "bench/pinning.h"
#include "bench/queries.h"
#include "bench/recording.h"
#include "bench/runner/fits.h"

typedef enum {
    AT_LEAST,
    ABOVE,
    AT_MOST
} target_relation;

typedef struct {
    const char *measure;
    const char *workload;
    const char *peer;
    const char *rival; /* Or NULL. */
    target_relation relation;
    double wanted;
    double value; /* NAN if weir gave no figure, which misses the target. */
} bench_target;

/* The field and all names must last until results_end, which shows the peers and the targets. */
void results_begin(const bench_field *field);
void results_add_row(const bench_row *row);
void results_add_fits(const fit_row *row);
void results_add_queries(int threads, query_result result);
void results_add_pinning(pinning_result result);
void results_add_buffers(buffer_result result);
void results_add_recording(const char *name, bool labelled, recording_result result);

/* One that is not `binding` is shown for information. */
void results_add_target(bench_target target, bool binding);
void results_end(void);
