/* race.h: times one allocator on one workload. */
#pragma once

#include "bench/gpu.h"
#include "bench/peers.h"
#include "bench/workload.h"

enum {
    WARM_PASSES = 9
};

typedef struct {
    workload threads[GPU_STREAMS]; /* Thread i uses stream i. */
    size_t thread_count;
    bool frees_elsewhere; /* On the next stream. */
    bool launches;        /* A kernel after each allocation. */
} race_course;

typedef struct {
    double ns_per_call; /* The median of the warm passes; with threads, wall time over one thread's calls. */
    size_t peak_held_bytes;
    bool counts_allocations;
    uint64_t fourth_pass_allocations;
} race_result;

/* A slow peer gets one warm pass instead of nine. */
race_result race_run(const peer *runner, const race_course *course, const char *conf, bool slow);

typedef struct {
    double kind_ns;
    double info_ns;
    double vendor_ns; /* 0 with no GPU. */
} query_result;

/* Times queries of interior pointers to weir's blocks. */
query_result race_queries(const char *conf);

void race_course_release(race_course *course);
