/* judge.h: puts a cost on a set of options, for one kind of memory.
 *
 * The cost adds up held memory and driver allocations over every trace, at the recorded sizes and at others near them,
 * so that options which suit one trace by luck lose. */
#pragma once

#include "cli/tune/job.h"

typedef struct {
    const tune_job *job;
    weir_kind kind;
    char *machine;
    trial_prices prices;
    trial_sizes variants; /* How many are played. Long traces get fewer. */
    uint64_t *ceilings;   /* By trace: the goal's figure with the user's options or the defaults, whichever is less. */
    bool sheds;           /* Of the options on trial. */
    uint64_t work;
    char task[48];
    double done;
} judge;

/* `defaults` are the user's options with the tuned ones at their defaults. */
judge judge_open(const tune_job *job, weir_kind kind, json_t *defaults);
void judge_close(judge *self);

/* INFINITY if a trace does not fit, or the cost would not be below `best`. `sheds` is as for a trial. */
double judge_cost(judge *self, const char *conf, bool sheds, double best);
