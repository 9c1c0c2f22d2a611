/* field.h: the allocators that take part in `weir bench`, and their processes.
 *
 * The processes stay alive and take turns, workload by workload, so that a slow spell of the machine favours none. */
#pragma once

#include "bench/heat.h"
#include "bench/process.h"
#include "cli/command.h"

enum {
    MOST_ENTRANTS = 48,
    MEMORY_KINDS = WEIR_BENCH_MANAGED + 1
};

typedef struct {
    peer runner;
    process child;
    outcome starts[MEMORY_KINDS]; /* By weir_bench_memory. A peer that was refused is not asked again. */
    unsigned warmed;              /* The kinds of memory that the present child has tried. */
    bool legacy_ipc;              /* Known if it started with device memory on a GPU. */
} entrant;

typedef struct {
    const command_arguments *arguments;
    char backend[16];
    weir_device_attributes device;
    bool has_gpu;
    const char *pinned_name; /* These three are the vendor's calls. */
    const char *pooled_name;
    const char *query_name;
    char no_jemalloc[1024]; /* Why it is not in the race. */
    size_t count;
    entrant *entrants;
} bench_field;

typedef struct {
    outcome outcome;
    race_result figures;
    double first_pass_held_over_live; /* These two are 0 if they mean nothing. */
    double held_over_live;
} bench_cell;

typedef struct {
    const char *name;
    bool is_trace;
    bool is_mean;
    bool is_apart; /* A trace that is in no mean, and decides no target. */
    size_t peak_live_bytes;
    bench_cell cells[MOST_ENTRANTS]; /* In the order of the entrants. */
} bench_row;

/* Finds the device and the peers, without starting a driver in this process. Returns an exit status. */
int field_open(bench_field *field, const command_arguments *arguments);

/* Whether --only allows the workload, and it can run here. If it was named and cannot, a message says so. */
bool field_may_run(const bench_field *field, const char *name, bool needs_gpu);

/* Both courses must be older than the first call. */
void field_run(bench_field *field, const race_course *course, const race_course *short_course, bench_row *row);

bool field_suits(const peer *runner, const race_course *course);

/* Starts the entrant if need be, and gives it one job, of which the caller has set the task. */
outcome field_run_heat(const bench_field *field, entrant *self, const race_course *course, heat *job);

/* Whether it is weir that went wrong. What a peer does is a result, and so is an option that the backend refuses. */
bool field_broke_down(const entrant *self, outcome_kind kind);

void field_stop(bench_field *field);

/* Whether a list with commas holds the name. */
bool list_holds(const char *list, const char *name);

/* Whether `is_known` accepts every name of such a list. If not, a message says that there is no such `thing`. */
bool list_is_known(const char *list, const char *thing, bool (*is_known)(const char *name, void *context),
                   void *context);
