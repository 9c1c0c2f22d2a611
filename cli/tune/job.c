#include "cli/tune/job.h"

#include <stdlib.h>
#include <string.h>

#include "cli/command.h"

static void replace_headroom_of_arenas(json_t *named, const char *headroom, json_t *machine)
{
    const char *name;
    json_t *value;
    json_object_foreach(named, name, value)
    {
        if (settings_name_is(name, "arena.", ".headroom"))
            json_object_set_new(machine, name, json_string(headroom));
    }
}

/* Headroom is not free for weir, so it lies outside a capacity. Here it stands for the rest of the whole device. */
char *job_machine(const tune_job *job, uint64_t capacity)
{
    json_t *device = json_object();
    if (capacity > 0) {
        uint64_t whole = job->whole_device > capacity ? job->whole_device : capacity;
        settings_put_size(device, "emulate", "capacity", whole);
        settings_put_size(device, "device", "headroom", whole - capacity);
        replace_headroom_of_arenas(job->present, settings_get(device, "device", "headroom"), device);
        replace_headroom_of_arenas(job->fixed, settings_get(device, "device", "headroom"), device);
    }
    char *sized = settings_join(device);
    char *machine = command_join(job->machine, ",", sized);
    free(sized);
    json_decref(device);
    return machine;
}

json_t *job_limited(const tune_job *job, json_t *settings, uint64_t capacity)
{
    json_t *limited = json_copy(settings);
    if (capacity == 0)
        return limited;
    if (!settings_get(limited, "device", "limit"))
        settings_put_size(limited, "device", "limit", capacity);
    uint64_t whole = job->whole_device > capacity ? job->whole_device : capacity;
    const char *name;
    json_t *value;
    json_object_foreach(settings, name, value)
    {
        if (settings_name_is(name, "device.", ".limit") &&
            settings_bytes(json_string_value(value), whole) > (double)capacity)
            json_object_set_new(limited, name, settings_size(capacity));
    }
    return limited;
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
    char *conf = settings_join(settings);
    char *machine = job_machine(job, job->capacity);
    weir_status status = WEIR_OK;
    for (size_t index = 0; index < job->trace_count; index++) {
        results[index] = trial_run(
            &(trial){.played = &job->traces[index], .conf = conf, .machine = machine, .task = task, .done = -1});
        status = results[index].status == WEIR_OK ? status : results[index].status;
    }
    free(machine);
    free(conf);
    return status;
}

const char *name_of_goal(tune_goal goal)
{
    return goal == GOAL_SPEED ? "speed" : "memory";
}
