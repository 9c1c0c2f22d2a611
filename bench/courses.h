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
    STREAMS_CROSSING, /* Blocks are freed on a second stream. */
    STREAMS_RECORDED  /* Each call names its own. Several threads are as in threads.h. */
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
    workload threads[WORKLOAD_THREADS];
    workload in_order; /* Of a trace with several threads: all their calls, as they were recorded. */
} race_course;

race_course course_build(const course_plan *plan, bool shortened);

/* Takes the calls over. */
race_course course_from_trace(const char *name, workload calls);
void course_release(race_course *course);

/* A view of a trace on one thread, where its live bytes are the same in every pass. Any other course is unchanged. */
race_course course_in_order(const race_course *course);

/* Of all threads, in one pass. */
size_t course_calls(const race_course *course);
double course_calls_of_a_thread(const race_course *course);

/* The peak of live device memory, or 0 if what is held beside it would mean nothing. */
size_t course_live_bytes(const race_course *course);

/* For a process that was not forked from this one. The file holds one course at a time, and the copy has no name. */
bool course_store(const race_course *course, int file);
race_course course_load(int file);
