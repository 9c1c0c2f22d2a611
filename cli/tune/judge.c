#include "cli/tune/judge.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/support.h"
#include "cli/command.h"

/* For memory, 1% of the live peak is worth sending 2% of the allocations to the driver. */
#define MEMORY_COST_OF_ALL_ALLOCATIONS 0.5
#define MEMORY_COST_OF_NO_FIT 0.5
/* For speed, a driver allocation is worth half of the live peak. */
#define SPEED_COST_OF_LIVE_PEAK 2.0
#define SPEED_COST_OF_NO_FIT 20.0
/* The search stops at the edge of what the variants need, and sizes between theirs can fragment worse. */
#define SPEED_MARGIN 0.08
/* A cache_limit slows every call while it is exceeded, so it must save this share of the live peak. */
#define COST_OF_SHEDDING 0.01
/* More than anything else can cost. */
#define COST_OF_BEING_WORSE 1e9

enum {
    LEAST_ALLOCATIONS = 1000, /* A short trace's few driver calls are no burden. */
    CALLS_OF_ALL_VARIANTS = 2000000
};

static size_t most_allocations(const tune_job *job, weir_kind kind)
{
    size_t most = LEAST_ALLOCATIONS;
    for (const trace *each = job->traces; each < job->traces + job->trace_count; each++) {
        size_t count = 0;
        for (const trace_call *call = each->calls; call < each->calls + each->call_count; call++)
            count += call->action == TRACE_ALLOCATE && each->arenas[call->arena].kind == kind;
        most = count > most ? count : most;
    }
    return most;
}

static trial_prices prices_of(const tune_job *job, weir_kind kind)
{
    double live = fmax((double)job_peak_live(job, kind), DRIVER_PAGE);
    if (job->goal == GOAL_SPEED)
        return (trial_prices){SPEED_COST_OF_LIVE_PEAK / live, 1, INFINITY, SPEED_MARGIN};
    return (trial_prices){1 / live, MEMORY_COST_OF_ALL_ALLOCATIONS / (double)most_allocations(job, kind), INFINITY, 0};
}

static uint64_t goal_figure(const judge *self, const trial_result *result)
{
    const figures *taken = &result->kinds[self->kind];
    if (result->status != WEIR_OK)
        return UINT64_MAX;
    return self->job->goal == GOAL_SPEED ? (uint64_t)trial_driver_time(*taken) : taken->peak_held_bytes;
}

static trial_result play(judge *self, const trace *played, const char *conf, trial_sizes sizes, double allowance)
{
    trial_prices prices = self->prices;
    prices.allowance = allowance;
    trial_result result = trial_run(
        &(trial){played, conf, self->machine, self->sheds, sizes, true, self->kind, &prices, self->task, self->done});
    self->work += result.work;
    return result;
}

judge judge_open(const tune_job *job, weir_kind kind, json_t *defaults)
{
    size_t variants = 1 + CALLS_OF_ALL_VARIANTS / (job_call_count(job) + 1);
    judge self = {.job = job,
                  .kind = kind,
                  .machine = job_machine(job, job->capacity),
                  .prices = prices_of(job, kind),
                  .variants = variants < SIZES_COUNT ? (trial_sizes)variants : SIZES_COUNT,
                  .ceilings = resize_array(NULL, job->trace_count, sizeof(uint64_t))};
    snprintf(self.task, sizeof self.task, "tuning %s memory", command_kind_names[kind]);
    char *conf = settings_join(defaults);
    for (size_t index = 0; index < job->trace_count; index++) {
        trial_result plain = play(&self, &job->traces[index], conf, SIZES_RECORDED, INFINITY);
        uint64_t before = goal_figure(&self, &job->before[index]);
        self.ceilings[index] = before < goal_figure(&self, &plain) ? before : goal_figure(&self, &plain);
    }
    free(conf);
    return self;
}

void judge_close(judge *self)
{
    free(self->machine);
    free(self->ceilings);
}

/* No replay of the trace can cost less. */
static double floor_of(const judge *self, const trace *played)
{
    return self->prices.per_byte * (1 - TRIAL_SPREAD) * (double)played->peak_live_bytes[self->kind];
}

/* What the trace costs beyond its floors, or INFINITY once that passes `slack`. */
static double excess_of(judge *self, size_t index, const char *conf, double slack)
{
    const trace *played = &self->job->traces[index];
    double least = floor_of(self, played);
    trial_result result = play(self, played, conf, SIZES_RECORDED, least + slack);
    if (result.status != WEIR_OK || result.given_up)
        return INFINITY;
    double recorded = trial_cost(&self->prices, result.kinds[self->kind]);
    double no_fit = recorded + (self->job->goal == GOAL_SPEED ? SPEED_COST_OF_NO_FIT : MEMORY_COST_OF_NO_FIT);
    double excess = recorded - least + (goal_figure(self, &result) > self->ceilings[index] ? COST_OF_BEING_WORSE : 0);
    for (trial_sizes sizes = SIZES_RECORDED + 1; sizes < self->variants && excess < slack; sizes++) {
        result = play(self, played, conf, sizes, fmin(least + slack - excess, no_fit));
        bool finished = result.status == WEIR_OK && !result.given_up;
        excess += (finished ? fmin(trial_cost(&self->prices, result.kinds[self->kind]), no_fit) : no_fit) - least;
    }
    return excess < slack ? excess : INFINITY;
}

double judge_cost(judge *self, const char *conf, bool sheds, double best)
{
    double cost = sheds ? COST_OF_SHEDDING * (double)(self->job->trace_count * self->variants) : 0;
    self->sheds = sheds;
    for (size_t index = 0; index < self->job->trace_count && cost < best; index++)
        cost += excess_of(self, index, conf, best - cost);
    return cost;
}
