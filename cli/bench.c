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
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/replay/fit.h"
#include "cli/trace/workload.h"

#define DEFAULT_TRACES "bench/traces/*.csv"
#define DEFAULT_APART "bench/traces/harder/*.csv"

/* All courses are built before any peer's process is forked. */
typedef struct {
    struct fixture {
        race_course course;
        race_course short_course; /* Empty for a trace. */
        uint64_t need_bytes;      /* Of a trace. */
        bool is_apart;
        bool is_timed;
    } * fixtures;
    size_t count;
    size_t trace_count; /* Those in the mean, which come first. */
} schedule;

static struct fixture *add_fixture(schedule *self, race_course course)
{
    self->fixtures = resize_array(self->fixtures, self->count + 1, sizeof *self->fixtures);
    self->fixtures[self->count] = (struct fixture){.course = course, .is_timed = true};
    return &self->fixtures[self->count++];
}

static bool is_chosen(const command_arguments *arguments, const char *name)
{
    return !arguments->only || list_holds(arguments->only, name);
}

static bool add_trace(schedule *self, const char *path, bool is_apart, bool is_timed)
{
    trace loaded;
    if (!trace_read(path, &loaded))
        return false;
    struct fixture *added = add_fixture(self, course_from_trace(basename(path), trace_as_workload(&loaded)));
    added->need_bytes = fit_need(&loaded);
    added->is_apart = is_apart;
    added->is_timed = is_timed;
    self->trace_count += !is_apart;
    trace_release(&loaded);
    if (course_calls(&added->course) == 0)
        command_say("%s has no allocations to time", path);
    return course_calls(&added->course) > 0;
}

/* The stored traces stand in if none are named. `found` holds their names from then on. */
static bool add_traces(schedule *self, const command_arguments *arguments, bool apart, glob_t *found)
{
    bool is_timed = is_chosen(arguments, apart ? "apart" : "traces");
    if (!is_timed && !is_chosen(arguments, "fit"))
        return true;
    char *const *paths = apart ? arguments->apart.words : arguments->files;
    size_t count = apart ? arguments->apart.count : arguments->file_count;
    if (arguments->file_count + arguments->apart.count == 0) {
        const char *pattern = apart ? DEFAULT_APART : DEFAULT_TRACES;
        if (glob(pattern, 0, NULL, found) != 0)
            command_say("skipping the traces: nothing here matches %s", pattern);
        paths = found->gl_pathv;
        count = found->gl_pathc;
    }
    for (size_t index = 0; index < count; index++) {
        if (!add_trace(self, paths[index], apart, is_timed))
            return false;
    }
    return true;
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

/* False if weir broke down. */
static bool show_row(const bench_field *field, const bench_row *row)
{
    bool good = true;
    progress_clear();
    results_add_row(row);
    targets_judge_row(field, row);
    for (size_t index = 0; index < field->count; index++)
        good &= !field_broke_down(&field->entrants[index], row->cells[index].outcome.kind);
    return good;
}

static bool run_schedule(bench_field *field, const schedule *self)
{
    static bench_row row;
    static bench_row mean = {.name = "traces", .is_trace = true, .is_mean = true};
    bool good = true;
    for (size_t index = 0; index < self->count; index++) {
        const struct fixture *next = &self->fixtures[index];
        if (!next->is_timed)
            continue;
        progress_show(next->course.plan.name, (double)index / (double)self->count);
        field_run(field, &next->course, next->course.is_trace ? &next->course : &next->short_course, &row);
        row.is_apart = next->is_apart;
        good &= show_row(field, &row);
        for (size_t cell = 0; index < self->trace_count && cell < field->count; cell++)
            add_to_mean(&mean.cells[cell], &row.cells[cell], self->trace_count, index == 0);
        if (index > 0 && index + 1 == self->trace_count)
            show_row(field, &mean);
    }
    return good;
}

static bool run_fits(bench_field *field, const schedule *self)
{
    fit_row *rows = zeroed_array(self->count, sizeof *rows);
    size_t count = 0;
    for (; count < self->count && self->fixtures[count].course.is_trace; count++) {
        rows[count].course = &self->fixtures[count].course;
        rows[count].need_bytes = self->fixtures[count].need_bytes;
    }
    bool good = fits_find(field, rows, count);
    for (size_t index = 0; index < count; index++)
        results_add_fits(&rows[index]);
    free(rows);
    return good;
}

static int run_all(bench_field *field, schedule *plan)
{
    add_synthetics(plan, field);
    results_begin(field);
    bool good = run_schedule(field, plan);
    if (field_may_run(field, "fit", true))
        good &= run_fits(field, plan);
    field_stop(field);
    good &= extras_run(field);
    results_end();
    return good ? 0 : EXIT_FAILED;
}

static bool is_workload(const char *name, void *context)
{
    (void)context;
    return list_holds("traces,apart,fit", name) || course_find(name) || extras_include(name);
}

static int bench(const command_arguments *arguments)
{
    schedule plan = {0};
    bench_field field = {0};
    glob_t found[2] = {0};
    bool good = list_is_known(arguments->only, "workload", is_workload, NULL) &&
                add_traces(&plan, arguments, false, &found[0]) && add_traces(&plan, arguments, true, &found[1]);
    int status = good ? field_open(&field, arguments) : EXIT_BAD_INPUT;
    if (status == 0)
        status = run_all(&field, &plan);
    for (size_t index = 0; index < plan.count; index++) {
        course_release(&plan.fixtures[index].course);
        course_release(&plan.fixtures[index].short_course);
    }
    free(plan.fixtures);
    free(field.entrants);
    globfree(&found[0]);
    globfree(&found[1]);
    return status;
}

const subcommand bench_command = {
    .name = "bench",
    .run = bench,
    .flags = " apart conf only peers plugin time-limit json ",
    .most_files = SIZE_MAX,
    .usage = "weir bench [TRACE...] [--apart TRACE]... [--plugin FILE]... [--peers NAMES] [--only NAMES] "
             "[--time-limit SECONDS] [--conf STRING] [--json]",
    .help = "Races weir against other allocators, each in a process of its own. The traces default to " DEFAULT_TRACES
            ",\nwith " DEFAULT_APART " apart.\n\n"
            "  --apart TRACE    adds a trace that is in no mean, and decides no target\n"
            "  --plugin FILE    adds the peers of a shared library that follows bench/plugin.h\n"
            "  --peers NAMES    runs only these, with commas between: weir, weir_default, weir_unregistered,\n"
            "                   weir_streamless, weir_vmm, weir_vmm_limited, a plugin's and, where they can run,\n"
            "                   weir_run, cudaMalloc, cudaMallocAsync and jemalloc\n"
            "  --only NAMES     runs only these: traces, apart, fit, pair, pair16m, pair_default, churn, threads8,\n"
            "                   threads8_shared, cross, launch, pipeline, pinned, staging, managed, query, pinning,\n"
            "                   buffers and recording\n"
            "  --time-limit SECONDS\n"
            "                   stops a peer that takes longer over one pass; the default is 5\n" CONF_HELP JSON_HELP,
};
