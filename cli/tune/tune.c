/* tune.c: `weir tune`. */
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>

#include "cli/output.h"
#include "cli/progress.h"
#include "cli/replay/zeroed.h"
#include "cli/tune/choice.h"
#include "cli/tune/environment.h"

static bool parse_goal(const char *text, tune_goal *goal)
{
    *goal = text && strcasecmp(text, name_of_goal(GOAL_SPEED)) == 0 ? GOAL_SPEED : GOAL_MEMORY;
    if (!text || strcasecmp(text, name_of_goal(*goal)) == 0)
        return true;
    fprintf(stderr, "weir: --goal takes memory or speed, not '%s'\n", text);
    return false;
}

/* weir reads the size, so that it may be written in every way that an option's may. */
static bool parse_capacity(const char *text, uint64_t *capacity)
{
    weir_device_attributes device = {.struct_size = sizeof device};
    bool known = weir_init("backend=host") == WEIR_OK && weir_option_set("emulate.capacity", text) == WEIR_OK &&
                 weir_device_info(0, &device) == WEIR_OK;
    weir_shutdown();
    *capacity = device.total_bytes / DRIVER_PAGE * DRIVER_PAGE;
    if (!known || *capacity == 0)
        fprintf(stderr, "weir: --capacity takes a size of at least 2MiB, such as 16GiB, not '%s'\n", text);
    return known && *capacity > 0;
}

static void warn_of_gaps(const trace *played, const char *path)
{
    size_t failures = count_recorded_failures(played);
    if (failures > 0)
        fprintf(stderr,
                "weir: %s records allocations that failed (%zu). They are left out, as is whatever the program would "
                "have done with them\n",
                path, failures);
    if (played->cut_off)
        fprintf(stderr, "weir: %s is cut off, so the program may have needed more than it shows\n", path);
}

/* The job counts only the traces that were read. */
static bool read_traces(tune_job *job, size_t count)
{
    for (; job->trace_count < count; job->trace_count++) {
        if (!trace_read(job->paths[job->trace_count], &job->traces[job->trace_count]))
            return false;
        progress_clear();
        warn_of_gaps(&job->traces[job->trace_count], job->paths[job->trace_count]);
    }
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        if (job_peak_live(job, kind) > 0)
            return true;
    }
    fputs("weir: there are no allocations to tune for\n", stderr);
    return false;
}

/* The output may be a pipe, so the file is read back from a copy in memory. The figures that are printed are these. */
static int prove(verdict *outcome, const environment *user, FILE *to)
{
    char path[48];
    int descriptor = memfd_create("weir-tune", MFD_CLOEXEC);
    FILE *copy = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!copy) {
        perror("weir: cannot make a file to read back");
        return EXIT_FAILED;
    }
    verdict_write_file(outcome, to);
    verdict_write_file(outcome, copy);
    fflush(copy);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    setenv("WEIR_CONF_FILE", path, 1);
    json_t *none = json_object();
    weir_status status = job_measure(outcome->job, none, "replaying the new file", outcome->after);
    progress_clear();
    if (status == WEIR_OK)
        environment_warn_of_overrides(user);
    else
        fprintf(stderr, "weir: the new file failed when it was read back: %s\n", weir_last_error());
    json_decref(none);
    unsetenv("WEIR_CONF_FILE");
    fclose(copy);
    return status == WEIR_OK ? 0 : EXIT_FAILED;
}

static int tune_traces(tune_job *job, const environment *user, verdict *outcome, FILE *to)
{
    json_object_update(job->machine, user->emulated);
    if (job->capacity > 0)
        settings_put_size(job->machine, "emulate", "capacity", job->capacity);
    weir_status status = job_measure(job, job->present, "replaying the present options", job->before);
    if (status != WEIR_OK && status != WEIR_ERR_NO_MEMORY) {
        progress_clear();
        return command_fail(status);
    }
    int exit_status = choice_make(outcome);
    return exit_status == 0 ? prove(outcome, user, to) : exit_status;
}

static int run_job(const command_arguments *arguments, tune_job *job, const environment *user)
{
    output file;
    if ((arguments->capacity && !parse_capacity(arguments->capacity, &job->capacity)) || !output_open(&file, arguments))
        return EXIT_BAD_INPUT;
    job->present = user->kept;
    job->machine = json_pack("{ss ss}", "backend", "host", "init", "lazy");
    job->traces = zeroed_array(arguments->file_count, sizeof *job->traces);
    job->before = zeroed_array(arguments->file_count, sizeof *job->before);
    verdict outcome = {.job = job, .after = zeroed_array(arguments->file_count, sizeof *outcome.after)};

    int status = read_traces(job, arguments->file_count) ? tune_traces(job, user, &outcome, file.file) : EXIT_BAD_INPUT;
    status = output_close(&file, status);
    if (status == 0 && arguments->json)
        verdict_print_json(&outcome);
    else if (status == 0)
        verdict_print_text(&outcome, arguments->output);

    for (size_t index = 0; index < job->trace_count; index++)
        trace_release(&job->traces[index]);
    json_decref(outcome.found.settings);
    free(outcome.after);
    free(job->before);
    free(job->traces);
    json_decref(job->machine);
    return status;
}

static int tune(const command_arguments *arguments)
{
    tune_job job = {.paths = arguments->files};
    environment user;
    if (!parse_goal(arguments->goal, &job.goal))
        return EXIT_BAD_INPUT;
    weir_status status = environment_take(arguments->conf, &user);
    int exit_status = status == WEIR_OK ? run_job(arguments, &job, &user) : command_fail(status);
    environment_release(&user);
    return exit_status;
}

const subcommand tune_command = {
    .name = "tune",
    .run = tune,
    .flags = " capacity goal conf json output ",
    .wanted = "name a trace",
    .most_files = SIZE_MAX,
    .usage = "weir tune TRACE... [--capacity SIZE] [--goal memory|speed] [--conf STRING] [--json] -o FILE",
    .help = "Finds options that suit all the traces, by replaying them with no GPU, and writes a file for "
            "WEIR_CONF_FILE.\n\n"
            "  -o FILE          the file to write\n"
            "  --capacity SIZE  the memory that weir may take on each device; it becomes device.limit\n"
            "  --goal GOAL      memory (the default) holds the least; speed calls the driver the least\n" CONF_HELP
                JSON_HELP,
};
