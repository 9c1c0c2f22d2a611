/* bench_results.h: prints the figures of `weir bench` as they come, or gathers them into one JSON object. */
#pragma once

#include "bench/buffers.h"
#include "bench/recording.h"

typedef struct {
    double ns[PEER_COUNT];             /* 0 for a peer that did not run. */
    double held_over_live[PEER_COUNT]; /* 0 if that means nothing. */
    bool counts_allocations[PEER_COUNT];
    uint64_t fourth_pass_allocations[PEER_COUNT];
} bench_row;

/* `no_jemalloc` is NULL, or says why it is not in the race. */
void results_begin(bool json, const char *backend, const char *device, const char *no_jemalloc);
void results_add_row(const char *name, const bench_row *figures);
void results_add_queries(query_result result);
void results_add_buffers(buffer_result result);
void results_add_recording(const char *name, bool labelled, recording_result result);
void results_end(void);
