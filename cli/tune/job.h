/* job.h: what `weir tune` was asked to do. */
#pragma once

#include "cli/tune/settings.h"
#include "cli/tune/trial.h"

typedef enum {
    GOAL_MEMORY,
    GOAL_SPEED
} tune_goal;

typedef struct {
    tune_goal goal;
    uint64_t capacity; /* 0 if none was given. */
    bool allows_vmm;
    char **paths;
    trace *traces;
    size_t trace_count;
    json_t *present;       /* The user's options that travel. */
    char *machine;         /* Settings that make the emulated machine, whatever the capacity. */
    json_t *fixed;         /* The names of the options that a program sets in its code before they matter. */
    json_t *skipped;       /* The names of the arenas that cannot have a section, in lower case. */
    uint64_t whole_device; /* The recorded device's size, if a percentage may refer to it, or else 0. */
    trial_result *before;  /* By trace, under the user's options. */
} tune_job;

/* A trial's machine, which the caller frees. Each device has `capacity` free for weir, unless that is 0. */
char *job_machine(const tune_job *job, uint64_t capacity);

/* A copy in which no device's limit is over `capacity`, unless that is 0. */
json_t *job_limited(const tune_job *job, json_t *settings, uint64_t capacity);

/* The most live bytes of a kind in any trace. */
uint64_t job_peak_live(const tune_job *job, weir_kind kind);
size_t job_call_count(const tune_job *job);

/* Plays every trace in full. Returns the status of the last that failed, and weir_last_error says why. */
weir_status job_measure(const tune_job *job, json_t *settings, const char *task, trial_result results[]);

const char *name_of_goal(tune_goal goal);
