#include "bench/runner/extras.h"

#include <stdio.h>
#include <string.h>

#include "bench/library.h"
#include "bench/runner/results.h"
#include "bench/runner/targets.h"
#include "cli/command.h"

static const char *const recorded_courses[] = {"pair", "churn", "threads8", "pair", "churn"};

enum {
    RECORDINGS = sizeof recorded_courses / sizeof *recorded_courses,
    /* Labels come last, since they cost a little for good once one has been pushed. */
    FIRST_LABELLED = 3
};

typedef struct {
    const bench_field *field;
    query_result queries[2];
    pinning_result pinning;
    buffer_result buffers;
    recording_result recordings[RECORDINGS];
} extra_figures;

static const char *open_gpu(const extra_figures *self)
{
    gpu_open(self->field->has_gpu);
    return self->field->arguments->conf;
}

static void measure_queries(void *data)
{
    extra_figures *self = data;
    library_use_shared();
    self->queries[0] = queries_run(open_gpu(self), 1);
    self->queries[1] = queries_run(open_gpu(self), WORKLOAD_THREADS);
}

static void show_queries(const extra_figures *self)
{
    results_add_queries(1, self->queries[0]);
    results_add_queries(WORKLOAD_THREADS, self->queries[1]);
    targets_judge_queries(self->field, self->queries[0], true);
    targets_judge_queries(self->field, self->queries[1], false);
}

static void measure_pinning(void *data)
{
    extra_figures *self = data;
    size_t share = self->field->device.total_bytes / 64;
    self->pinning = pinning_run(open_gpu(self), share < (1U << 30) ? share : 1U << 30);
}

static void show_pinning(const extra_figures *self)
{
    results_add_pinning(self->pinning);
    targets_judge_pinning(self->field, self->pinning);
}

static void measure_buffers(void *data)
{
    extra_figures *self = data;
    self->buffers = buffers_run(open_gpu(self));
}

static void show_buffers(const extra_figures *self)
{
    results_add_buffers(self->buffers);
}

static void measure_recording(void *data)
{
    extra_figures *self = data;
    const char *conf = open_gpu(self);
    peer_list built_in = {0};
    peers_describe(&built_in);
    for (size_t index = 0; index < RECORDINGS; index++) {
        race_course course = course_build(course_find(recorded_courses[index]), false);
        race_entry entry = {built_in.peers[0], &course, conf, PROCESS_PATIENCE_SECONDS, false};
        self->recordings[index] = recording_run(&entry, index >= FIRST_LABELLED);
        course_release(&course);
    }
}

static void show_recording(const extra_figures *self)
{
    for (size_t index = 0; index < RECORDINGS; index++) {
        results_add_recording(recorded_courses[index], index >= FIRST_LABELLED, self->recordings[index]);
        targets_judge_recording(recorded_courses[index], self->recordings[index]);
    }
}

static const struct extra {
    const char *name;
    bool needs_gpu;
    void (*measure)(void *data);
    void (*show)(const extra_figures *self);
} extras[] = {
    {"query", false, measure_queries, show_queries},
    {"pinning", true, measure_pinning, show_pinning},
    {"buffers", false, measure_buffers, show_buffers},
    {"recording", false, measure_recording, show_recording},
    {0},
};

bool extras_include(const char *name)
{
    const struct extra *extra = extras;
    while (extra->name && strcmp(extra->name, name) != 0)
        extra++;
    return extra->name != NULL;
}

bool extras_run(const bench_field *field)
{
    bool good = true;
    for (const struct extra *extra = extras; extra->name; extra++) {
        if (!field_may_run(field, extra->name, extra->needs_gpu))
            continue;
        extra_figures figures = {.field = field};
        outcome result = process_run_once(extra->measure, &figures, sizeof figures);
        if (result.kind == OUTCOME_OK)
            extra->show(&figures);
        else
            command_say("%s: %s", extra->name, result.reason);
        good = good && result.kind == OUTCOME_OK;
    }
    return good;
}
