#include "cli/tune/job.h"

#include <stdlib.h>

char *job_conf(const tune_job *job, json_t *settings)
{
    json_t *all = json_copy(settings);
    json_object_update(all, job->machine);
    char *conf = settings_join(all);
    json_decref(all);
    return conf;
}

uint64_t job_peak_live(const tune_job *job, weir_kind kind)
{
    uint64_t most = 0;
    for (const trace *each = job->traces; each < job->traces + job->trace_count; each++)
        most = each->peak_live_bytes[kind] > most ? each->peak_live_bytes[kind] : most;
    return most;
}

size_t job_call_count(const tune_job *job)
{
    size_t count = 0;
    for (size_t index = 0; index < job->trace_count; index++)
        count += job->traces[index].call_count;
    return count;
}

weir_status job_measure(const tune_job *job, json_t *settings, const char *task, trial_result results[])
{
    char *conf = job_conf(job, settings);
    weir_status status = WEIR_OK;
    for (size_t index = 0; index < job->trace_count; index++) {
        results[index] = trial_run(&(trial){.played = &job->traces[index], .conf = conf, .task = task, .done = -1});
        status = results[index].status == WEIR_OK ? status : results[index].status;
    }
    free(conf);
    return status;
}

const char *name_of_goal(tune_goal goal)
{
    return goal == GOAL_SPEED ? "speed" : "memory";
}
