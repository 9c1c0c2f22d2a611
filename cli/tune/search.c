#include "cli/tune/search.h"

#include <math.h>
#include <stdlib.h>

#include "bench/support.h"
#include "cli/tune/judge.h"
#include "cli/tune/scopes.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A candidate must save this much to win, so that plainer ones, which come first, win ties. */
#define LEAST_SAVING 0.002

enum {
    /* For all kinds together, in warm calls: about twenty seconds. */
    WORK_BOUND = 120000000,
    LEAST_CANDIDATES = 6,
    USUAL_OFFERS = 150 /* For one scope. It only steers the display of progress. */
};

/* The likeliest winners, for when the work allows little else. */
static const recipe first_guesses[][6] = {
    [GOAL_MEMORY] =
        {{1.02, INFINITY, 0}, {0, 0.1, 0}, {0.9, INFINITY, 0}, {1.08, INFINITY, 0}, {0, 0.04, 0}, {0.5, INFINITY, 0}},
    [GOAL_SPEED] = {{1.25, INFINITY, 0.1},
                    {1.1, INFINITY, 0.1},
                    {1.6, INFINITY, 0.1},
                    {2.2, INFINITY, 0.1},
                    {1.4, INFINITY, 0.1},
                    {3, INFINITY, 0.1}},
};

static const double initials[] = {0, 1, 0.5, 0.9, 0.25, 0.75, 1.05, 0.1, 0.95, 1.1, 0.6, 0.4, 1.15, 1.2, 1.3, 1.8};
static const double steps[] = {0, 0.004, 0.016, 0.1};

/* Only for memory, since a cache_limit adds driver calls and never saves one. */
static const double cache_limits[] = {0.2, 0.1, 0.05, 0.02, 0};
static const double initials_beside_a_cache_limit[] = {0, 0.5, 0.25, 0.75, 0.1, 0.9};

typedef struct {
    const tune_job *job;
    search_result *result;
    judge judge;
    tune_scope *scopes;
    recipe *recipes; /* By scope: the last that won. */
    size_t scope_count;
    double cost;
    json_t *tried;
    uint64_t work_bound;
    size_t offered;
} search;

/* Some scopes, which are given one recipe together. */
typedef struct {
    size_t first;
    size_t end;
} scope_range;

static bool has_time(search *self)
{
    bool allowed = self->judge.work < self->work_bound || json_object_size(self->tried) < LEAST_CANDIDATES;
    self->result->bounded |= !allowed;
    return allowed;
}

/* Takes `settings`. */
static bool offer(search *self, json_t *settings)
{
    char *conf = settings_join(settings);
    double cost = INFINITY;
    size_t rounds = self->scope_count > 1 ? self->scope_count + 1 : 1;
    double done = fmax((double)self->judge.work / (double)self->work_bound,
                       (double)self->offered++ / (double)(rounds * USUAL_OFFERS));
    self->judge.done = fmin(done, 1);
    if (!json_object_get(self->tried, conf)) {
        json_object_set_new(self->tried, conf, json_true());
        self->result->candidates++;
        cost = judge_cost(&self->judge, conf, scopes_shed(self->scopes, self->scope_count, settings),
                          self->cost - LEAST_SAVING);
    }
    free(conf);
    bool wins = cost < self->cost - LEAST_SAVING;
    json_decref(wins ? self->result->settings : settings);
    if (wins) {
        self->result->settings = settings;
        self->cost = cost;
    }
    return wins;
}

static json_t *with_recipe(const search *self, scope_range range, recipe values)
{
    json_t *settings = json_copy(self->result->settings);
    for (size_t scope = range.first; scope < range.end; scope++)
        scope_apply(self->job, &self->scopes[scope], values, settings);
    return settings;
}

static bool try_recipe(search *self, scope_range range, recipe values)
{
    bool wins = has_time(self) && offer(self, with_recipe(self, range, values));
    for (size_t scope = range.first; wins && scope < range.end; scope++)
        self->recipes[scope] = values;
    return wins;
}

/* Moves from the best recipe in ever shorter strides. */
static void refine(search *self, scope_range range)
{
    const recipe *best = &self->recipes[range.first];
    for (int halvings = 0; halvings < 6; halvings++) {
        double stride = ldexp(0.08, -halvings);
        for (int sign = -1; sign <= 1; sign += 2) {
            double factor = pow(1 + 8 * stride, sign);
            while (
                best->initial > 0 &&
                try_recipe(self, range, (recipe){best->initial + sign * stride, best->cache_limit, best->segment_step}))
                continue;
            while (try_recipe(self, range, (recipe){best->initial, best->cache_limit * factor, best->segment_step}))
                continue;
        }
    }
}

static void guess(search *self, scope_range range)
{
    try_recipe(self, range, default_recipe);
    for (size_t index = 0; index < COUNT_OF(*first_guesses); index++)
        try_recipe(self, range, first_guesses[self->job->goal][index]);
    refine(self, range);
}

static void sweep(search *self, scope_range range)
{
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        for (size_t initial = 0; initial < COUNT_OF(initials); initial++)
            try_recipe(self, range, (recipe){initials[initial], INFINITY, steps[step]});
    }
    for (size_t initial = 0; self->job->goal == GOAL_MEMORY && initial < COUNT_OF(initials_beside_a_cache_limit);
         initial++) {
        for (size_t cache = 0; cache < COUNT_OF(cache_limits); cache++)
            try_recipe(self, range, (recipe){initials_beside_a_cache_limit[initial], cache_limits[cache], 0});
    }
    refine(self, range);
}

/* Each stage tries all scopes alike, and then each alone: they may peak at different times, or share a limit. */
static void run_stage(search *self, void (*stage)(search *, scope_range))
{
    stage(self, (scope_range){0, self->scope_count});
    for (size_t scope = 0; self->scope_count > 1 && scope < self->scope_count && has_time(self); scope++)
        stage(self, (scope_range){scope, scope + 1});
}

/* It comes last, so it must beat the best that plain segments can do. The other scopes keep what was found for them. */
static void try_vmm(search *self)
{
    json_t *settings = json_copy(self->result->settings);
    for (size_t scope = 0; scope < self->scope_count; scope++) {
        if (scope_has_set_growth(self->job, &self->scopes[scope]))
            continue;
        settings_put(settings, self->scopes[scope].name, "growth", "vmm");
        self->recipes[scope] = default_recipe;
        scope_apply(self->job, &self->scopes[scope], default_recipe, settings);
    }
    if (offer(self, settings))
        run_stage(self, guess);
}

static bool sets_tuned_options(json_t *settings)
{
    const char *name;
    json_t *value;
    json_object_foreach(settings, name, value)
    {
        if (is_tuned_option(name))
            return true;
    }
    return false;
}

static bool search_kind(const tune_job *job, weir_kind kind, uint64_t work_bound, search_result *result)
{
    search self = {.job = job, .result = result, .cost = INFINITY, .tried = json_object(), .work_bound = work_bound};
    self.scopes = scopes_find(job, kind, &self.scope_count);
    /* With no scope, the one recipe changes nothing. */
    self.recipes = resize_array(NULL, self.scope_count + 1, sizeof *self.recipes);
    for (size_t scope = 0; scope <= self.scope_count; scope++)
        self.recipes[scope] = default_recipe;
    json_t *defaults = with_recipe(&self, (scope_range){0, self.scope_count}, default_recipe);
    self.judge = judge_open(job, kind, defaults);

    json_t *start = json_copy(result->settings);
    offer(&self, defaults);
    if (sets_tuned_options(job->present))
        offer(&self, json_copy(start));
    json_decref(start);
    run_stage(&self, guess);
    run_stage(&self, sweep);
    if (job->allows_vmm && kind == WEIR_DEVICE && (job->goal == GOAL_MEMORY || isinf(self.cost)))
        try_vmm(&self);

    judge_close(&self.judge);
    json_decref(self.tried);
    free(self.recipes);
    free(self.scopes);
    return !isinf(self.cost);
}

search_result search_options(const tune_job *job, json_t *start)
{
    search_result result = {.settings = json_copy(start), .fits = true};
    unsigned kinds = 0;
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        kinds += job_peak_live(job, kind) > 0;
    for (weir_kind kind = WEIR_HOST; result.fits && kind <= WEIR_PINNED; kind++) {
        if (job_peak_live(job, kind) > 0)
            result.fits = search_kind(job, kind, WORK_BOUND / (kinds ? kinds : 1), &result);
    }
    return result;
}
