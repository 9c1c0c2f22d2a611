/* pass.h: plays a course once. Every allocator runs this one loop. */
#pragma once

#include "bench/courses.h"

typedef struct {
    const weir_bench_peer *calls;
    const race_course *course;
    bool on_default_stream;
    bool *ran_out; /* If given, it is set where an allocation gives NULL, and the pass only frees from there.
                    * For a trace on one thread. */
    /* With either of these the clock is read around each call, so the pass's own time means little. */
    double *call_times;       /* Room for every call of every thread. */
    size_t *least_free_bytes; /* Lowered to what the device has free at its fullest. One thread only. */
} race_pass;

/* Returns the wall time over one thread's calls, in nanoseconds, and leaves the device idle. */
double pass_run(const race_pass *pass);
