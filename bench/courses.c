#include "bench/courses.h"

#include <string.h>

enum {
    /* Below this, held over live only shows the size of one segment. */
    LEAST_LIVE_BYTES = 64 << 20
};

const course_plan course_plans[] = {
    {"pair", WEIR_BENCH_DEVICE, 1, STREAMS_ONE_EACH, WORK_NONE, 64 << 10, {20000, 200}, {0}},
    {"pair16m", WEIR_BENCH_DEVICE, 1, STREAMS_ONE_EACH, WORK_NONE, 16 << 20, {20000, 200}, {0}},
    {"pair_default", WEIR_BENCH_DEVICE, 1, STREAMS_DEFAULT, WORK_NONE, 64 << 10, {20000, 200}, {0}},
    {"churn", WEIR_BENCH_DEVICE, 1, STREAMS_ONE_EACH, WORK_NONE, 0, {40000, 500}, {10000, 1000}},
    {"threads8", WEIR_BENCH_DEVICE, 8, STREAMS_ONE_EACH, WORK_NONE, 0, {10000, 50}, {1000, 50}},
    {"threads8_shared", WEIR_BENCH_DEVICE, 8, STREAMS_SHARED, WORK_NONE, 0, {3000, 50}, {1000, 50}},
    {"cross", WEIR_BENCH_DEVICE, 1, STREAMS_CROSSING, WORK_NONE, 64 << 10, {10000, 200}, {0}},
    {"launch", WEIR_BENCH_DEVICE, 1, STREAMS_ONE_EACH, WORK_LAUNCH, 64 << 10, {4000, 200}, {0}},
    {"pipeline", WEIR_BENCH_DEVICE, 1, STREAMS_CROSSING, WORK_PIPELINE, 16 << 20, {300, 100}, {0}},
    {"pinned", WEIR_BENCH_PINNED, 1, STREAMS_ONE_EACH, WORK_NONE, 0, {5000, 50}, {16, 16}},
    {"staging", WEIR_BENCH_PINNED, 1, STREAMS_ONE_EACH, WORK_COPY, 0, {1000, 50}, {1, 1}},
    {"managed", WEIR_BENCH_MANAGED, 1, STREAMS_ONE_EACH, WORK_NONE, 0, {5000, 100}, {200, 50}},
    {0},
};

const course_plan *course_find(const char *name)
{
    const course_plan *plan = course_plans;
    while (plan->name && strcmp(plan->name, name) != 0)
        plan++;
    return plan->name ? plan : NULL;
}

race_course course_build(const course_plan *plan, bool shortened)
{
    race_course course = {.plan = *plan};
    for (size_t thread = 0; thread < plan->thread_count; thread++)
        course.threads[thread] = plan->pair_bytes
                                     ? workload_pairs(plan->pair_bytes, plan->rounds[shortened])
                                     : workload_churn(plan->live[shortened], plan->rounds[shortened], thread + 1);
    return course;
}

race_course course_from_trace(const char *name, workload calls)
{
    return (race_course){{.name = name, .memory = WEIR_BENCH_DEVICE, .thread_count = 1}, true, {calls}};
}

void course_release(race_course *course)
{
    for (size_t thread = 0; thread < course->plan.thread_count; thread++)
        workload_release(&course->threads[thread]);
}

size_t course_calls(const race_course *course)
{
    return course->threads[0].count * course->plan.thread_count;
}

size_t course_live_bytes(const race_course *course)
{
    const course_plan *plan = &course->plan;
    size_t live = course->threads[0].peak_live_bytes;
    bool telling = live >= LEAST_LIVE_BYTES || course->is_trace || plan->work == WORK_PIPELINE;
    return telling && plan->memory == WEIR_BENCH_DEVICE && plan->thread_count == 1 ? live : 0;
}
