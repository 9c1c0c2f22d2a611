/* bench.c: `weir bench`. Chooses the workloads, which bench/ runs. */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench_results.h"
#include "cli/command.h"
#include "cli/trace/workload.h"

#define DEFAULT_TRACES "bench/traces/*.csv"

enum {
    /* Below this, held over live only shows the size of one segment. */
    LEAST_LIVE_BYTES = 64 << 20
};

/* The plain allocator is about a hundred times slower, so it gets shorter courses. */
typedef struct {
    const char *name;
    size_t pair_bytes;
    size_t rounds[2];
    uint32_t live[2];
    size_t threads;
    bool frees_elsewhere;
    bool launches;
} synthetic;

static const synthetic synthetics[] = {
    {"pair", 64 << 10, {100000, 200}, {0, 0}, 1, false, false},
    {"pair16m", 16 << 20, {100000, 200}, {0, 0}, 1, false, false},
    {"churn", 0, {40000, 500}, {10000, 1000}, 1, false, false},
    {"threads8", 0, {10000, 50}, {1000, 50}, 8, false, false},
    {"cross", 64 << 10, {100000, 200}, {0, 0}, 1, true, false},
    {"launch", 64 << 10, {20000, 200}, {0, 0}, 1, false, true},
};

static bool is_chosen(const command_arguments *arguments, const char *name)
{
    return !arguments->only || strcmp(arguments->only, name) == 0;
}

static bench_row run_row(const char *name, const race_course *course, const race_course *short_course, const char *conf)
{
    bench_row figures = {0};
    size_t live = course->thread_count == 1 ? course->threads[0].peak_live_bytes : 0;
    for (peer_id id = 0; id < PEER_COUNT; id++) {
        peer runner = peer_get(id);
        if (!runner.name)
            continue;
        bool slow = id == PEER_VENDOR_PLAIN;
        race_result result = race_run(&runner, slow ? short_course : course, conf, slow);
        figures.ns[id] = result.ns_per_call;
        figures.held_over_live[id] = live >= LEAST_LIVE_BYTES ? (double)result.peak_held_bytes / (double)live : 0;
        figures.counts_allocations[id] = result.counts_allocations;
        figures.fourth_pass_allocations[id] = result.fourth_pass_allocations;
    }
    results_add_row(name, &figures);
    return figures;
}

static race_course build_course(const synthetic *plan, bool shortened)
{
    race_course course = {
        .thread_count = plan->threads, .frees_elsewhere = plan->frees_elsewhere, .launches = plan->launches};
    for (size_t thread = 0; thread < plan->threads; thread++)
        course.threads[thread] = plan->pair_bytes
                                     ? workload_pairs(plan->pair_bytes, plan->rounds[shortened])
                                     : workload_churn(plan->live[shortened], plan->rounds[shortened], thread + 1);
    return course;
}

static void run_synthetic(const synthetic *plan, const char *conf)
{
    race_course course = build_course(plan, false);
    race_course short_course = build_course(plan, true);
    run_row(plan->name, &course, &short_course, conf);
    race_course_release(&course);
    race_course_release(&short_course);
}

static void run_traces(char *const paths[], const race_course courses[], size_t count, const char *conf)
{
    bench_row mean = {0};
    for (peer_id id = 0; id < PEER_COUNT; id++)
        mean.ns[id] = mean.held_over_live[id] = 1;
    for (size_t index = 0; index < count; index++) {
        bench_row figures = run_row(basename(paths[index]), &courses[index], &courses[index], conf);
        for (peer_id id = 0; id < PEER_COUNT; id++) {
            mean.ns[id] *= pow(figures.ns[id], 1 / (double)count);
            mean.held_over_live[id] *= pow(figures.held_over_live[id], 1 / (double)count);
        }
    }
    if (count > 1)
        results_add_row("traces, geometric mean", &mean);
}

/* The label comes last, since labels cost a little for good once one has been pushed. */
static void run_recording(const char *conf)
{
    static const char *const names[] = {"pair", "churn", "threads8"};
    for (int labelled = 0; labelled < 2; labelled++) {
        for (size_t index = 0; index < sizeof names / sizeof *names - (size_t)labelled; index++) {
            const synthetic *plan = synthetics;
            while (strcmp(plan->name, names[index]) != 0)
                plan++;
            race_course course = build_course(plan, false);
            results_add_recording(plan->name, labelled, recording_run(&course, conf, labelled));
            race_course_release(&course);
        }
    }
}

static int open_device(const char *conf, bool json)
{
    const char *backend;
    weir_device_attributes device = {.struct_size = sizeof device};
    weir_status status = weir_init(conf);
    if (status == WEIR_OK)
        status = weir_backend_name(&backend);
    if (status == WEIR_OK)
        status = weir_device_info(0, &device);
    if (status != WEIR_OK)
        return command_fail(status);
    bool present = strcmp(backend, "cuda") == 0;
    /* Any other backend would take the names that stand for streams here for its own handles. */
    if (!present && strcmp(backend, "host") != 0) {
        fprintf(stderr, "weir: the benchmark has no peers on the %s backend; add --conf backend=host\n", backend);
        return EXIT_BAD_INPUT;
    }
    gpu_open(present);
    weir_shutdown();
    results_begin(json, backend, device.name, present ? NULL : peer_find_jemalloc());
    return 0;
}

static bool read_courses(char *const paths[], race_course courses[], size_t count)
{
    for (size_t index = 0; index < count; index++) {
        courses[index].thread_count = 1;
        if (!trace_read_workload(paths[index], &courses[index].threads[0]))
            return false;
        if (courses[index].threads[0].count == 0) {
            fprintf(stderr, "weir: %s has no allocations to time\n", paths[index]);
            return false;
        }
    }
    return true;
}

static int run_all(const command_arguments *arguments, char *const paths[], size_t count)
{
    race_course *courses = memset(resize_array(NULL, count, sizeof *courses), 0, count * sizeof *courses);
    int status = read_courses(paths, courses, count) ? open_device(arguments->conf, arguments->json) : EXIT_BAD_INPUT;
    if (status == 0) {
        for (size_t index = 0; index < sizeof synthetics / sizeof *synthetics; index++) {
            if (is_chosen(arguments, synthetics[index].name))
                run_synthetic(&synthetics[index], arguments->conf);
        }
        run_traces(paths, courses, count, arguments->conf);
        if (is_chosen(arguments, "query"))
            results_add_queries(race_queries(arguments->conf));
        if (is_chosen(arguments, "buffers"))
            results_add_buffers(buffers_run(arguments->conf));
        if (is_chosen(arguments, "recording"))
            run_recording(arguments->conf);
        results_end();
    }
    for (size_t index = 0; index < count; index++)
        race_course_release(&courses[index]);
    free(courses);
    return status;
}

static int bench(const command_arguments *arguments)
{
    bool known = is_chosen(arguments, "traces") || is_chosen(arguments, "query") || is_chosen(arguments, "buffers") ||
                 is_chosen(arguments, "recording");
    for (size_t index = 0; index < sizeof synthetics / sizeof *synthetics; index++)
        known = known || is_chosen(arguments, synthetics[index].name);
    if (!known) {
        fprintf(stderr, "weir: there is no workload named '%s'; see weir bench --help\n", arguments->only);
        return EXIT_BAD_INPUT;
    }
    if (!is_chosen(arguments, "traces"))
        return run_all(arguments, NULL, 0);
    if (arguments->file_count > 0)
        return run_all(arguments, arguments->files, arguments->file_count);

    glob_t found = {0};
    if (glob(DEFAULT_TRACES, 0, NULL, &found) != 0)
        fprintf(stderr, "weir: skipping the traces: nothing here matches " DEFAULT_TRACES "\n");
    int status = run_all(arguments, found.gl_pathv, found.gl_pathc);
    globfree(&found);
    return status;
}

const subcommand bench_command = {
    .name = "bench",
    .run = bench,
    .flags = " conf only json ",
    .most_files = SIZE_MAX,
    .usage = "weir bench [TRACE...] [--conf STRING] [--only NAME] [--json]",
    .help = "Races weir against the vendor's allocators. The traces default to bench/traces/*.csv.\n\n" CONF_HELP
            "  --only NAME      runs one of pair, pair16m, churn, threads8, cross, launch, traces, query, buffers and "
            "recording\n",
};
