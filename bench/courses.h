/* courses.h: what the allocators are raced on. */
#pragma once

#include "bench/gpu.h"
#include "bench/plugin.h"
#include "bench/workload.h"

/* What follows each allocation. All but the first need a GPU, and their time runs until it is idle. */
typedef enum {
    WORK_NONE,
    WORK_LAUNCH,
    WORK_COPY,
    WORK_PIPELINE
} course_work;

typedef enum {
    STREAMS_ONE_EACH,
    STREAMS_SHARED,
    STREAMS_DEFAULT,
    STREAMS_CROSSING /* Blocks are freed on a second stream. */
} course_streams;

typedef struct {
    const char *name;
    weir_bench_memory memory;
    size_t thread_count;
    course_streams streams;
    course_work work;
    size_t pair_bytes; /* Of a course that has one block at a time. The rest are churn. */
    /* The second of each is for an allocator with no pool, which is about a hundred times slower. */
    size_t rounds[2];
    uint32_t live[2];
} course_plan;

/* The last has no name. */
extern const course_plan course_plans[];

/* NULL if there is none. */
const course_plan *course_find(const char *name);

typedef struct {
    course_plan plan;
    bool is_trace;
    workload threads[GPU_STREAMS];
} race_course;

race_course course_build(const course_plan *plan, bool shortened);

/* Takes the calls over. */
race_course course_from_trace(const char *name, workload calls);
void course_release(race_course *course);

/* Of all threads, in one pass. */
size_t course_calls(const race_course *course);

/* The peak of live device memory, or 0 if what is held beside it would mean nothing. */
size_t course_live_bytes(const race_course *course);
