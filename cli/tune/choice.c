#include "cli/tune/choice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "bench/support.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/tune/smallest.h"

static bool measure(verdict *outcome)
{
    return job_measure(outcome->job, outcome->found.settings, "replaying the best", outcome->after) == WEIR_OK;
}

/* Where nothing fits, nothing is better than anything else, and the search cannot steer. So this one has no bound on
 * the device, and looks for the least memory. Returns the smallest device for what it found, or 0. */
static uint64_t search_unbounded(verdict *outcome)
{
    tune_job roomy = *outcome->job;
    roomy.goal = GOAL_MEMORY;
    roomy.capacity = 0;
    roomy.before = zeroed_array(roomy.trace_count, sizeof *roomy.before);
    job_measure(&roomy, roomy.present, "replaying with room", roomy.before);

    uint64_t smallest = 0;
    search_result found = search_options(&roomy, roomy.present);
    if (found.fits && job_measure(&roomy, found.settings, "replaying the best", outcome->after) == WEIR_OK)
        smallest = smallest_device(&roomy, found.settings, outcome->after);
    json_decref(outcome->found.settings);
    outcome->found.settings = job_limited(outcome->job, found.settings, outcome->job->capacity);
    outcome->found.candidates += found.candidates;
    outcome->found.bounded |= found.bounded;

    json_decref(found.settings);
    free(roomy.before);
    return smallest;
}

static int refuse(const tune_job *job, uint64_t smallest)
{
    const char *subject = job->trace_count > 1 ? "the traces do" : "the trace does";
    if (smallest > job->capacity) {
        command_say("%s not fit in %" PRIu64
                    " MiB under any options that were tried; the smallest device found has %" PRIu64 " MiB",
                    subject, job->capacity >> 20, smallest >> 20);
        if (!job->allows_vmm && job_peak_live(job, WEIR_DEVICE) <= job->capacity)
            command_say("the live blocks alone would fit, so --allow-vmm may help");
        return EXIT_FAILED;
    }
    /* Something other than the capacity is in the way, and weir's own message says what. */
    trial_result *results = zeroed_array(job->trace_count, sizeof *results);
    json_t *start = job_limited(job, job->present, job->capacity);
    job_measure(job, start, "replaying", results);
    command_say("%s not fit under any options that were tried. Under the present ones: %s", subject, weir_last_error());
    json_decref(start);
    free(results);
    return EXIT_FAILED;
}

int choice_make(verdict *outcome)
{
    const tune_job *job = outcome->job;
    json_t *start = job_limited(job, job->present, job->capacity);
    outcome->found = search_options(job, start);
    json_decref(start);
    if (!outcome->found.fits || !measure(outcome)) {
        uint64_t smallest = job->capacity > 0 ? search_unbounded(outcome) : 0;
        if (smallest == 0 || !measure(outcome))
            return refuse(job, smallest);
    }
    outcome->smallest_device = smallest_device(job, outcome->found.settings, outcome->after);
    /* It was seen to fit there, whatever the descent found. */
    if (job->capacity > 0 && outcome->smallest_device > job->capacity)
        outcome->smallest_device = job->capacity;
    return 0;
}
