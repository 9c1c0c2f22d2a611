/* tune.c: `weir tune`. */
#include <stdlib.h>
#include <strings.h>

#include "bench/support.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/replay/player.h"
#include "cli/tune/choice.h"
#include "cli/tune/environment.h"
#include "cli/tune/recorded.h"

static bool parse_goal(const char *text, tune_goal *goal)
{
    *goal = text && strcasecmp(text, name_of_goal(GOAL_SPEED)) == 0 ? GOAL_SPEED : GOAL_MEMORY;
    if (!text || strcasecmp(text, name_of_goal(*goal)) == 0)
        return true;
    command_say("--goal takes memory or speed, not '%s'", text);
    return false;
}

static void warn_of_gaps(const trace *played, const char *path)
{
    size_t failures = count_recorded_failures(played);
    if (failures > 0)
        command_say("%s records allocations that failed (%zu). They are left out, as is whatever the program would "
                    "have done with them",
                    path, failures);
    if (played->cut_off)
        command_say("%s is cut off, so the program may have needed more than it shows", path);
}

/* The job counts only the traces that were read. */
static bool read_traces(tune_job *job, size_t count)
{
    for (; job->trace_count < count; job->trace_count++) {
        if (!trace_read(job->paths[job->trace_count], &job->traces[job->trace_count]))
            return false;
        warn_of_gaps(&job->traces[job->trace_count], job->paths[job->trace_count]);
    }
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        if (job_peak_live(job, kind) > 0)
            return true;
    }
    command_say("there are no allocations to tune for");
    return false;
}

/* The output may be a pipe, so the file is read back from a copy in memory. The figures that are printed are these. */
static int prove(verdict *outcome, const environment *user, FILE *to)
{
    FILE *copy = trial_open_file();
    if (to)
        verdict_write_file(outcome, to);
    verdict_write_file(outcome, copy);
    fflush(copy);
    json_t *none = json_object();
    weir_status status = job_measure(outcome->job, none, "replaying the new file", outcome->after);
    progress_clear();
    if (status == WEIR_OK)
        environment_warn_of_overrides(user);
    else
        command_say("the new file failed when it was read back: %s", weir_last_error());
    json_decref(none);
    trial_close_file(copy);
    return status == WEIR_OK ? 0 : EXIT_FAILED;
}

static char *make_machine(const environment *user)
{
    char *present = settings_join(user->kept);
    char *timeless = player_timeless_options(present);
    char *emulated = settings_join(user->emulated);
    char *parts = command_join(emulated, "", timeless);
    char *machine = command_join("backend=host,init=lazy,trace=off,report=off", ",", parts);
    free(parts);
    free(emulated);
    free(timeless);
    free(present);
    return machine;
}

static int tune_traces(tune_job *job, const environment *user, verdict *outcome, FILE *to)
{
    recorded_examine(job);
    weir_status status = job_measure(job, job->present, "replaying the present options", job->before);
    if (status != WEIR_OK && status != WEIR_ERR_NO_MEMORY)
        return command_fail(status);
    int exit_status = choice_make(outcome);
    return exit_status == 0 ? prove(outcome, user, to) : exit_status;
}

static int run_job(const command_arguments *arguments, tune_job *job, const environment *user)
{
    output file = {0};
    bool writes = arguments->output || !arguments->json;
    if ((arguments->capacity && !command_read_capacity(arguments->capacity, &job->capacity)) ||
        (writes && !output_open(&file, arguments)))
        return EXIT_BAD_INPUT;
    job->present = user->kept;
    job->machine = make_machine(user);
    job->fixed = json_object();
    job->skipped = json_object();
    job->traces = zeroed_array(arguments->file_count, sizeof *job->traces);
    job->before = zeroed_array(arguments->file_count, sizeof *job->before);
    verdict outcome = {
        .job = job, .carried = user->carried, .after = zeroed_array(arguments->file_count, sizeof *outcome.after)};

    int status = read_traces(job, arguments->file_count) ? tune_traces(job, user, &outcome, file.file) : EXIT_BAD_INPUT;
    if (writes && status == 0)
        environment_warn_of_losses(user, arguments->output);
    if (writes)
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
    json_decref(job->skipped);
    json_decref(job->fixed);
    free(job->machine);
    return status;
}

static int tune(const command_arguments *arguments)
{
    tune_job job = {.paths = arguments->files, .allows_vmm = arguments->allow_vmm};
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
    .flags = " allow-vmm capacity goal conf json output ",
    .wanted = "name a trace",
    .most_files = SIZE_MAX,
    .usage =
        "weir tune TRACE... [--capacity SIZE] [--goal memory|speed] [--allow-vmm] [--conf STRING] [--json] -o FILE",
    .help = "Finds options that suit all the traces, by replaying them with no GPU, and writes a file for "
            "WEIR_CONF_FILE.\n\n"
            "  -o FILE          the file to write; with --json it is optional\n"
            "  --capacity SIZE  the memory that each device has free for weir; no device's limit will be higher\n"
            "  --goal GOAL      memory (the default) holds the least; speed calls the driver the least\n"
            "  --allow-vmm      may choose growth=vmm to hold less or to fit; such memory has no legacy IPC "
            "handle\n" CONF_HELP JSON_HELP,
};
