/* trial.h: one replay on the host backend, under given options. */
#pragma once

#include <stdio.h>

#include "cli/replay/figures.h"
#include "cli/trace/trace.h"

/* The sizes of a trace as another input might give them. */
typedef enum {
    SIZES_RECORDED,
    SIZES_LARGER,
    SIZES_SHAKEN,
    SIZES_SMALLER,
    SIZES_SHAKEN_AGAIN,
    SIZES_COUNT
} trial_sizes;

/* No variant's sizes are further than this from the recorded ones. */
#define TRIAL_SPREAD 0.03

/* What a kind's figures cost. They only grow during a replay, so one that passes `allowance` is given up. */
typedef struct {
    double per_byte;
    double per_driver_allocation;
    double allowance;
    double margin; /* If not 0, sizes that are larger by this share take the place of the smaller ones. */
} trial_prices;

typedef struct {
    const trace *played;
    const char *conf;    /* It is read as a file, so the program's own options beat it. Empty for WEIR_CONF_FILE's. */
    const char *machine; /* It beats all else. */
    bool sheds;          /* A cache_limit applies, which slows the calls. */
    trial_sizes sizes;
    bool one_kind; /* Kinds do not share memory on the host backend, so the others can be left out. */
    weir_kind kind;
    const trial_prices *prices; /* NULL to play to the end. */
    const char *task;           /* These two are shown as progress. */
    double done;
} trial;

typedef struct {
    weir_status status;
    bool given_up;
    figures kinds[KIND_COUNT];
    uint64_t work; /* In warm calls. It is counted, so as to be repeatable, unless the clock says far more. */
} trial_result;

/* After a failure, weir_last_error says why. */
trial_result trial_run(const trial *planned);

/* An empty file in memory, which WEIR_CONF_FILE names while it is open. */
FILE *trial_open_file(void);
void trial_close_file(FILE *file);

/* In driver allocations, of which one counts as creating a page. */
double trial_driver_time(figures taken);

double trial_cost(const trial_prices *prices, figures taken);
