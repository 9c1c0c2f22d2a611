#include "cli/tune/smallest.h"

#include <stdlib.h>

#include "cli/replay/ladder.h"
#include "cli/tune/scopes.h"

enum {
    WORK_BOUND = 60000000,
    LEAST_SIZES = 3,
    MOST_STRIDES = 32,
    MOST_DOUBLINGS = 24
};

typedef struct {
    const tune_job *job;
    json_t *settings;
    bool sheds;
    uint64_t work;
    unsigned sizes;
} search;

static bool all_fit(search *self, json_t *settings, const char *machine)
{
    char *conf = settings_join(settings);
    trial planned = {.conf = conf,
                     .machine = machine,
                     .sheds = self->sheds,
                     .one_kind = true,
                     .kind = WEIR_DEVICE,
                     .task = "finding the smallest device",
                     .done = -1};
    trial_result result = {.status = WEIR_OK};
    for (size_t index = 0; result.status == WEIR_OK && index < self->job->trace_count; index++) {
        planned.played = &self->job->traces[index];
        result = trial_run(&planned);
        self->work += result.work;
    }
    free(conf);
    return result.status == WEIR_OK;
}

static bool fits_in(search *self, uint64_t pages)
{
    char *machine = job_machine(self->job, pages * DRIVER_PAGE);
    self->sizes++;
    bool fits = all_fit(self, self->settings, machine);
    /* That is what --capacity would write. */
    if (fits && self->job->capacity == 0) {
        json_t *limited = job_limited(self->job, self->settings, pages * DRIVER_PAGE);
        fits = all_fit(self, limited, machine);
        json_decref(limited);
    }
    free(machine);
    return fits;
}

static rung_outcome try_pages(void *context, uint64_t pages)
{
    search *self = context;
    if (self->work >= WORK_BOUND && self->sizes >= LEAST_SIZES)
        return RUNG_UNTRIED;
    return fits_in(self, pages) ? RUNG_FITS : RUNG_FAILS;
}

static uint64_t descend(search *self, uint64_t low, uint64_t high)
{
    uint64_t affordable = WORK_BOUND / (2 * self->work + 1);
    uint64_t strides = affordable < 2 ? 2 : affordable < MOST_STRIDES ? affordable : MOST_STRIDES;
    return ladder_descend((ladder){try_pages, self, (high - low) / strides, strides > 4 ? 4 : 2}, low, high);
}

uint64_t smallest_device(const tune_job *job, json_t *settings, const trial_result measured[])
{
    size_t scope_count;
    tune_scope *scopes = scopes_find(job, WEIR_DEVICE, &scope_count);
    search self = {.job = job, .settings = settings, .sheds = scopes_shed(scopes, scope_count, settings)};
    uint64_t live = 0;
    uint64_t held = 0;
    for (size_t index = 0; index < job->trace_count; index++) {
        uint64_t taken = measured[index].kinds[WEIR_DEVICE].peak_held_bytes;
        held = taken > held ? taken : held;
    }
    for (size_t index = 0; index < scope_count; index++)
        live = scopes[index].peak_live_bytes > live ? scopes[index].peak_live_bytes : live;
    free(scopes);
    if (live == 0)
        return 0;
    uint64_t low = (live - 1) / DRIVER_PAGE;
    uint64_t high = (held + DRIVER_PAGE - 1) / DRIVER_PAGE;
    /* A limit that is a share of the device asks for more than is held. */
    for (unsigned doublings = 0; !fits_in(&self, high); doublings++) {
        if (doublings == MOST_DOUBLINGS)
            return 0;
        uint64_t rise = (high / 64 + 1) << doublings / 2;
        low = high;
        high += rise;
    }
    return descend(&self, low, high) * DRIVER_PAGE;
}
