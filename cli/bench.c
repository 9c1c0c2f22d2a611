/* bench.c: `weir bench`. Chooses the workloads, which bench/ runs. */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/runner/extras.h"
#include "bench/runner/results.h"
#include "bench/runner/targets.h"
#include "bench/support.h"
#include "cli/progress.h"
#include "cli/trace/workload.h"

#define DEFAULT_TRACES "bench/traces/*.csv"

/* All courses are built before any peer's process is forked. */
typedef struct {
    struct fixture {
        race_course course;
        race_course short_course; /* Empty for a trace. */
    } * fixtures;
    size_t count;
    size_t trace_count;
} schedule;

static struct fixture *add_fixture(schedule *self, race_course course)
{
    self->fixtures = resize_array(self->fixtures, self->count + 1, sizeof *self->fixtures);
    self->fixtures[self->count] = (struct fixture){.course = course};
    return &self->fixtures[self->count++];
}

static bool add_trace(schedule *self, const char *path)
{
    workload calls = {0};
    bool read = trace_read_workload(path, &calls);
    if (read && calls.count == 0)
        fprintf(stderr, "weir: %s has no allocations to time\n", path);
    add_fixture(self, course_from_trace(basename(path), calls));
    self->trace_count++;
    return read && calls.count > 0;
}

static void add_synthetics(schedule *self, const bench_field *field)
{
    for (const course_plan *plan = course_plans; plan->name; plan++) {
        if (field_may_run(field, plan->name, plan->work != WORK_NONE))
            add_fixture(self, course_build(plan, false))->short_course = course_build(plan, true);
    }
}

static void add_factor(double *mean, double value, size_t count, bool is_first)
{
    *mean = (is_first ? 1 : *mean) * pow(value, 1 / (double)count);
}

/* A peer that missed one trace has no mean. */
static void add_to_mean(bench_cell *mean, const bench_cell *cell, size_t count, bool is_first)
{
    if (!is_first && mean->outcome.kind != OUTCOME_OK)
        return;
    if (cell->outcome.kind != OUTCOME_OK) {
        *mean = *cell;
        return;
    }
    mean->outcome.kind = OUTCOME_OK;
    add_factor(&mean->figures.median_ns, cell->figures.median_ns, count, is_first);
    add_factor(&mean->figures.least_ns, cell->figures.least_ns, count, is_first);
    add_factor(&mean->figures.most_ns, cell->figures.most_ns, count, is_first);
    add_factor(&mean->figures.tail_ns, cell->figures.tail_ns, count, is_first);
    add_factor(&mean->figures.cold_ns, cell->figures.cold_ns, count, is_first);
    add_factor(&mean->first_pass_held_over_live, cell->first_pass_held_over_live, count, is_first);
    add_factor(&mean->held_over_live, cell->held_over_live, count, is_first);
}

/* False if weir broke down. What a peer does is a result, and so is an option that the backend refuses. */
static bool show_row(const bench_field *field, const bench_row *row)
{
    bool good = true;
    progress_clear();
    results_add_row(row);
    targets_judge_row(field, row);
    for (size_t index = 0; index < field->count; index++) {
        const peer *runner = &field->entrants[index].runner;
        outcome_kind kind = row->cells[index].outcome.kind;
        bool excused = kind == OUTCOME_REFUSED && runner->uses_vmm;
        good = good && (runner->role != PEER_WEIR || kind <= OUTCOME_OK || excused);
    }
    return good;
}

static bool run_schedule(bench_field *field, const schedule *self)
{
    static bench_row row;
    static bench_row mean = {.name = "traces", .is_trace = true, .is_mean = true};
    bool good = true;
    for (size_t index = 0; index < self->count; index++) {
        const struct fixture *next = &self->fixtures[index];
        progress_show(next->course.plan.name, (double)index / (double)self->count);
        field_run(field, &next->course, next->course.is_trace ? &next->course : &next->short_course, &row);
        good &= show_row(field, &row);
        for (size_t cell = 0; row.is_trace && cell < field->count; cell++)
            add_to_mean(&mean.cells[cell], &row.cells[cell], self->trace_count, index == 0);
        if (index > 0 && index + 1 == self->trace_count)
            show_row(field, &mean);
    }
    field_stop(field);
    return good;
}

static int run_all(const command_arguments *arguments, char *const paths[], size_t count)
{
    schedule plan = {0};
    bench_field field = {0};
    bool read = true;
    for (size_t index = 0; read && index < count; index++)
        read = add_trace(&plan, paths[index]);
    int status = read ? field_open(&field, arguments) : EXIT_BAD_INPUT;
    if (status == 0) {
        add_synthetics(&plan, &field);
        results_begin(&field);
        bool good = run_schedule(&field, &plan);
        good &= extras_run(&field);
        results_end();
        status = good ? 0 : EXIT_FAILED;
    }
    for (size_t index = 0; index < plan.count; index++) {
        course_release(&plan.fixtures[index].course);
        course_release(&plan.fixtures[index].short_course);
    }
    free(plan.fixtures);
    free(field.entrants);
    return status;
}

static bool is_workload(const char *name, void *context)
{
    (void)context;
    return strcmp(name, "traces") == 0 || course_find(name) || extras_include(name);
}

static int bench(const command_arguments *arguments)
{
    if (!list_is_known(arguments->only, "workload", is_workload, NULL))
        return EXIT_BAD_INPUT;
    if (arguments->only && !list_holds(arguments->only, "traces"))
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
    .flags = " conf only peers plugin time-limit json ",
    .most_files = SIZE_MAX,
    .usage = "weir bench [TRACE...] [--plugin FILE]... [--peers NAMES] [--only NAMES] [--time-limit SECONDS] "
             "[--conf STRING] [--json]",
    .help =
        "Races weir against other allocators, each in a process of its own. The traces default to " DEFAULT_TRACES
        ".\n\n"
        "  --plugin FILE    adds the peers of a shared library that follows bench/plugin.h\n"
        "  --peers NAMES    runs only these, with commas between: weir, weir_default, weir_unregistered,\n"
        "                   weir_streamless, weir_vmm, weir_vmm_limited, a plugin's and, where they can run,\n"
        "                   cudaMalloc, cudaMallocAsync and jemalloc\n"
        "  --only NAMES     runs only these: traces, pair, pair16m, pair_default, churn, threads8, threads8_shared,\n"
        "                   cross, launch, pipeline, pinned, staging, managed, query, pinning, buffers and recording\n"
        "  --time-limit SECONDS\n"
        "                   stops a peer that takes longer over one pass; the default is 5\n" CONF_HELP JSON_HELP,
};
