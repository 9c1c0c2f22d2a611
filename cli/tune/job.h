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
    char **paths;
    trace *traces;
    size_t trace_count;
    json_t *present;      /* The user's options that travel. */
    json_t *machine;      /* The options that make the emulated machine. They come last in every trial. */
    trial_result *before; /* By trace, under the user's options. */
} tune_job;

/* `settings` on the job's machine, as a string that the caller frees. */
char *job_conf(const tune_job *job, json_t *settings);

/* The most live bytes of a kind in any trace. */
uint64_t job_peak_live(const tune_job *job, weir_kind kind);
size_t job_call_count(const tune_job *job);

/* Plays every trace in full. Returns the status of the last that failed, and weir_last_error says why. */
weir_status job_measure(const tune_job *job, json_t *settings, const char *task, trial_result results[]);

const char *name_of_goal(tune_goal goal);
