#include "bench/runner/field.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "bench/library.h"
#include "bench/support.h"

#define GUEST "weir_bench_guest"

bool list_holds(const char *list, const char *name)
{
    for (size_t length;; list += length + 1) {
        length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
        if (!list[length])
            return false;
    }
}

bool list_is_known(const char *list, const char *thing, bool (*is_known)(const char *name, void *context),
                   void *context)
{
    char *copy = command_join(list, "", NULL);
    const char *name = NULL;
    for (char *rest = list ? copy : NULL; (name = strsep(&rest, ",")) && is_known(name, context);)
        continue;
    if (name)
        command_say("there is no %s named '%s' here; see weir bench --help", thing, name);
    free(copy);
    return name == NULL;
}

typedef struct {
    bench_field field;
    peer_list built_in;
    int status;
} survey;

static void survey_machine(void *data)
{
    survey *self = data;
    bench_field *field = &self->field;
    const char *backend;
    weir_status status = weir_init(field->arguments->conf);
    if (status == WEIR_OK)
        status = weir_backend_name(&backend);
    if (status == WEIR_OK)
        status = weir_device_info(0, &field->device);
    if (status != WEIR_OK) {
        self->status = command_fail(status);
        return;
    }
    snprintf(field->backend, sizeof field->backend, "%s", backend);
    field->has_gpu = strcmp(backend, "cuda") == 0;
    /* Any other backend would take the names that stand for streams here for its own handles. */
    if (!field->has_gpu && strcmp(backend, "host") != 0) {
        command_say("the benchmark has no peers on the %s backend; add --conf backend=host", backend);
        self->status = EXIT_BAD_INPUT;
        return;
    }
    gpu_open(field->has_gpu);
    weir_shutdown();
    field->pinned_name = gpu_vendor.pinned_name;
    field->pooled_name = gpu_vendor.pooled_name;
    field->query_name = gpu_vendor.query_name;
    const char *obstacle = field->has_gpu ? NULL : peers_find_jemalloc();
    snprintf(field->no_jemalloc, sizeof field->no_jemalloc, "%s", obstacle ? obstacle : "");
    peers_describe(&self->built_in);
}

static void describe_plugin(void *list)
{
    peers_describe(list);
}

static bool has_entrant(const char *name, void *context)
{
    const bench_field *field = context;
    for (size_t index = 0; index < field->count; index++) {
        if (strcmp(field->entrants[index].runner.name, name) == 0)
            return true;
    }
    return false;
}

static bool enter(bench_field *field, const peer_list *list)
{
    for (const peer *runner = list->peers; runner < list->peers + list->count; runner++) {
        if (has_entrant(runner->name, field) || field->count == MOST_ENTRANTS) {
            command_say("cannot use the plugin %s: %s %s", list->plugin,
                        field->count == MOST_ENTRANTS ? "the race has no room for"
                                                      : "the race already has a peer named",
                        runner->name);
            return false;
        }
        field->entrants = resize_array(field->entrants, field->count + 1, sizeof *field->entrants);
        field->entrants[field->count++] = (entrant){.runner = *runner};
    }
    return true;
}

static bool enter_plugin(bench_field *field, const char *path)
{
    peer_list list = {.plugin = path};
    outcome result = process_run_once(describe_plugin, &list, sizeof list);
    if (result.kind != OUTCOME_OK)
        command_say("cannot use the plugin %s: %s", path, result.reason);
    return result.kind == OUTCOME_OK && enter(field, &list);
}

int field_open(bench_field *field, const command_arguments *arguments)
{
    survey found = {.field = {.arguments = arguments, .device.struct_size = sizeof field->device}};
    outcome result = process_run_once(survey_machine, &found, sizeof found);
    *field = found.field;
    if (result.kind != OUTCOME_OK) {
        command_say("%s", result.reason);
        return EXIT_FAILED;
    }
    if (found.status != 0)
        return found.status;
    bool good = enter(field, &found.built_in);
    for (size_t index = 0; good && index < arguments->plugins.count; index++)
        good = enter_plugin(field, arguments->plugins.words[index]);
    if (!good || !list_is_known(arguments->peers, "peer", has_entrant, field))
        return EXIT_BAD_INPUT;

    size_t kept = 0;
    for (size_t index = 0; index < field->count; index++) {
        if (!arguments->peers || list_holds(arguments->peers, field->entrants[index].runner.name))
            field->entrants[kept++] = field->entrants[index];
    }
    field->count = kept;
    return 0;
}

bool field_may_run(const bench_field *field, const char *name, bool needs_gpu)
{
    const char *only = field->arguments->only;
    bool named = only && list_holds(only, name);
    bool possible = field->has_gpu || !needs_gpu;
    if (named && !possible)
        command_say("skipping %s, which needs a GPU", name);
    return possible && (named || !only);
}

bool field_suits(const peer *runner, const race_course *course)
{
    const course_plan *plan = &course->plan;
    bool has_one_stream =
        plan->streams == STREAMS_SHARED || (plan->streams == STREAMS_ONE_EACH && plan->thread_count == 1);
    return runner->memories & plan->memory && (has_one_stream || !runner->on_default_stream) &&
           (!runner->is_limited || (course->is_trace && plan->thread_count == 1));
}

/* The guest cannot follow a pointer to the course, so it inherits a file that holds it. */
static outcome prepare_guest(entrant *self, heat *job)
{
    static char path[PATH_MAX];
    static const char *words[] = {"/proc/self/exe", "run", "--conf", NULL, "--", path, NULL};
    static int file = -1;
    outcome result = {OUTCOME_OK, ""};
    words[3] = job->entry.conf ? job->entry.conf : "";
    self->child.program = words;
    job->course_file = file = file < 0 ? memfd_create("weir-course", 0) : file;
    if (!library_locate(GUEST, path))
        return (outcome){OUTCOME_REFUSED, "found no " GUEST " in the libexec folder beside weir's; install weir again"};
    if (file < 0 || !course_store(job->entry.course, file)) {
        result.kind = OUTCOME_FAILED;
        snprintf(result.reason, sizeof result.reason, "cannot hand the workload over: %s", strerror(errno));
    }
    return result;
}

static outcome start(entrant *self, heat job)
{
    weir_bench_memory memory = job.entry.course->plan.memory;
    outcome *result = &self->starts[memory];
    if (self->runner.needs_gpu && !job.has_gpu)
        *result = (outcome){OUTCOME_REFUSED, "it needs a GPU"};
    if (!self->child.id)
        self->warmed = 0;
    if (result->kind > OUTCOME_OK || self->warmed & memory)
        return *result;
    job.task = HEAT_WARM_UP;
    *result = process_run(&self->child, heat_run, &job, sizeof job);
    if (result->kind == OUTCOME_FAILED)
        result->kind = OUTCOME_REFUSED;
    self->warmed |= memory;
    self->legacy_ipc |= job.legacy_ipc;
    return *result;
}

outcome field_run_heat(const bench_field *field, entrant *self, const race_course *course, heat *job)
{
    job->entry =
        (race_entry){self->runner, course, field->arguments->conf, (unsigned)field->arguments->time_limit, false};
    job->has_gpu = field->has_gpu;
    outcome result = self->runner.is_guest ? prepare_guest(self, job) : (outcome){OUTCOME_OK, ""};
    if (result.kind == OUTCOME_OK)
        result = start(self, *job);
    return result.kind == OUTCOME_OK ? process_run(&self->child, heat_run, job, sizeof *job) : result;
}

static bench_cell run_cell(const bench_field *field, entrant *self, const race_course *course)
{
    heat job = {.task = HEAT_RACE};
    bench_cell cell = {.outcome = field_run_heat(field, self, course, &job)};
    /* Nothing makes the preload's arena forget a workload, so only a new process starts afresh. */
    if (self->runner.is_guest) {
        process_stop(&self->child);
        job.figures.first_pass_held_bytes = 0;
    }
    cell.figures = job.figures;
    double live = (double)course_live_bytes(course);
    if (live > 0) {
        cell.first_pass_held_over_live = (double)job.figures.first_pass_held_bytes / live;
        cell.held_over_live = (double)job.figures.held_bytes / live;
    }
    return cell;
}

void field_run(bench_field *field, const race_course *course, const race_course *short_course, bench_row *row)
{
    *row = (bench_row){course->plan.name, course->is_trace, .peak_live_bytes = course_live_bytes(course)};
    for (size_t index = 0; index < field->count; index++) {
        entrant *self = &field->entrants[index];
        if (field_suits(&self->runner, course))
            row->cells[index] = run_cell(field, self, self->runner.role == PEER_UNPOOLED ? short_course : course);
    }
}

bool field_broke_down(const entrant *self, outcome_kind kind)
{
    return self->runner.role == PEER_WEIR && kind > OUTCOME_OK && !(kind == OUTCOME_REFUSED && self->runner.uses_vmm);
}

void field_stop(bench_field *field)
{
    for (size_t index = 0; index < field->count; index++)
        process_stop(&field->entrants[index].child);
}
