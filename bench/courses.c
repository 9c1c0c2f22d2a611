#include "bench/courses.h"

#include <string.h>
#include <unistd.h>

#include "bench/process.h"
#include "bench/support.h"
#include "bench/threads.h"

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
    race_course course = {{.name = name, .memory = WEIR_BENCH_DEVICE, .thread_count = 1}, .is_trace = true};
    bool has_threads = false;
    for (size_t index = 0; index < calls.count; index++) {
        has_threads |= calls.calls[index].thread > 0;
        if (has_threads || calls.calls[index].stream > 0)
            course.plan.streams = STREAMS_RECORDED;
    }
    *(has_threads ? &course.in_order : course.threads) = calls;
    if (has_threads)
        course.plan.thread_count = threads_deal(&calls, course.threads);
    return course;
}

void course_release(race_course *course)
{
    for (size_t thread = 0; thread < course->plan.thread_count; thread++)
        workload_release(&course->threads[thread]);
    workload_release(&course->in_order);
}

race_course course_in_order(const race_course *course)
{
    if (course->in_order.count == 0)
        return *course;
    race_course view = {course->plan, true, .threads = {course->in_order}};
    view.plan.thread_count = 1;
    return view;
}

size_t course_calls(const race_course *course)
{
    size_t calls = 0;
    for (size_t thread = 0; thread < course->plan.thread_count; thread++)
        calls += course->threads[thread].count;
    return calls;
}

double course_calls_of_a_thread(const race_course *course)
{
    return (double)course_calls(course) / (double)course->plan.thread_count;
}

size_t course_live_bytes(const race_course *course)
{
    const race_course view = course_in_order(course);
    size_t live = view.threads[0].peak_live_bytes;
    bool telling = live >= LEAST_LIVE_BYTES || view.is_trace || view.plan.work == WORK_PIPELINE;
    return telling && view.plan.memory == WEIR_BENCH_DEVICE && view.plan.thread_count == 1 ? live : 0;
}

static bool move(int file, void *data, size_t bytes, bool stores)
{
    for (ssize_t moved; bytes > 0; bytes -= (size_t)moved, data = (char *)data + moved) {
        if ((moved = stores ? write(file, data, bytes) : read(file, data, bytes)) <= 0)
            return false;
    }
    return true;
}

static bool transfer(race_course *course, int file, bool stores)
{
    bool good = lseek(file, 0, SEEK_SET) == 0 && move(file, course, sizeof *course, stores);
    for (size_t index = 0; good && index <= course->plan.thread_count; index++) {
        workload *work = index < course->plan.thread_count ? &course->threads[index] : &course->in_order;
        if (!stores)
            work->calls = resize_array(NULL, work->count, sizeof *work->calls);
        good = move(file, work->calls, work->count * sizeof *work->calls, stores);
    }
    return good;
}

bool course_store(const race_course *course, int file)
{
    race_course copy = *course;
    copy.plan.name = NULL;
    return transfer(&copy, file, true);
}

race_course course_load(int file)
{
    race_course course;
    if (!transfer(&course, file, false))
        process_fail("cannot read the workload");
    return course;
}
