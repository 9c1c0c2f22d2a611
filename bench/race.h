/* race.h: measures one allocator on one course, in a job of the allocator's own process. */
#pragma once

#include "bench/peers.h"

typedef struct {
    peer runner;
    const race_course *course;
    const char *conf;
    unsigned pass_seconds; /* The time limit. */
    bool may_run_out;
} race_entry;

/* Times are nanoseconds a call; with threads, the wall time over the mean calls of a thread. 0 is not measured. */
typedef struct {
    double median_ns; /* These three are of the warm passes. */
    double least_ns;
    double most_ns;
    unsigned warm_passes;
    double cold_ns; /* The first pass, and the opening of the allocator. */
    double tail_ns; /* The 99.9th percentile of single calls, with one reading of the clock. */
    double overlap; /* Of a pipeline: the time of its kernels on one stream, over its own. */
    size_t first_pass_held_bytes;
    size_t held_bytes;
    uint64_t fourth_pass_allocations; /* From the driver. Only weir tells. */
} race_result;

/* Takes one block, so that what a library does once in a process is not timed. True if legacy IPC can export it. */
bool race_warm_up(const race_entry *entry);

race_result race_run(const race_entry *entry);

/* Only the cold pass and the warm ones. */
race_result race_time(const race_entry *entry);

/* Whether a trace completes twice with only so much of the device free. The rest stays taken: see gpu_leave_free. */
bool race_fits(race_entry entry, size_t device_bytes);
