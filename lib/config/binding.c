#include "lib/config/binding.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/config/job.h"

enum {
    WAIT_MILLISECONDS = 1000,
    LOOK_MICROSECONDS = 50000
};

static const char *const list_variables[] = {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
                                             "ZE_AFFINITY_MASK"};

typedef struct {
    bool seen;
    uint64_t started;
    unsigned common; /* How many of this process's devices it is shown. */
} sibling;

typedef struct {
    weir_placement place;
    const char *variable;
    const char *list; /* Of the devices that this process is shown, or NULL. */
    unsigned length;
    sibling *siblings; /* By local rank. */
} census;

typedef struct {
    unsigned seen;
    unsigned elsewhere; /* Ranks that are shown other devices than this one is. */
    unsigned uses;      /* Pairs of a rank and one of this process's devices. */
} findings;

static const char *next_item(const char *list)
{
    list = strchr(list, ',');
    return list && list[1] ? list + 1 : NULL;
}

static unsigned length_of(const char *list)
{
    unsigned length = 0;
    for (; list && *list; list = next_item(list))
        length++;
    return length;
}

static bool has_item(const char *list, const char *item)
{
    size_t length = strcspn(item, ",");
    while (list && (strcspn(list, ",") != length || strncmp(list, item, length) != 0))
        list = next_item(list);
    return list != NULL;
}

/* A batch system may set several, of which a script narrows one. */
static void choose_list(census *self)
{
    for (size_t index = 0; index < WEIR_COUNT(list_variables); index++) {
        const char *list = getenv(list_variables[index]);
        if (length_of(list) > 0 && (!self->list || length_of(list) < self->length)) {
            self->variable = list_variables[index];
            self->list = list;
            self->length = length_of(list);
        }
    }
}

/* A list of another length is that of a script which has yet to narrow it. A rank's newest process has the last word.
 */
static void note_sibling(char *const *variables, uint64_t started, void *context)
{
    census *self = context;
    int rank = weir_launcher_placement(variables).local_rank;
    const char *list = weir_variable_in(variables, self->variable);
    if ((unsigned)rank >= self->place.ranks_on_node || rank == self->place.local_rank ||
        length_of(list) != self->length || started < self->siblings[rank].started)
        return;
    self->siblings[rank] = (sibling){.seen = true, .started = started};
    for (; list; list = next_item(list))
        self->siblings[rank].common += has_item(self->list, list);
}

static findings add_up(const census *self)
{
    findings found = {.seen = 1, .uses = self->length};
    for (const sibling *one = self->siblings; one && one < self->siblings + self->place.ranks_on_node; one++) {
        found.seen += one->seen;
        found.elsewhere += one->seen && one->common < self->length;
        found.uses += one->common;
    }
    return found;
}

/* If this process set its own list, so do the others, and no wait would show theirs. */
static findings look_for_siblings(census *self)
{
    uint64_t began = weir_milliseconds_on(CLOCK_MONOTONIC);
    bool waits = weir_job_started_with(self->variable, self->list);
    self->siblings = calloc(self->place.ranks_on_node, sizeof *self->siblings);
    while (self->siblings) {
        weir_job_visit(note_sibling, self);
        if (add_up(self).seen == self->place.ranks_on_node || !waits ||
            weir_milliseconds_on(CLOCK_MONOTONIC) - began > WAIT_MILLISECONDS)
            break;
        usleep(LOOK_MICROSECONDS);
    }
    findings found = add_up(self);
    free(self->siblings);
    return found;
}

static unsigned divide_up(size_t ranks, size_t devices)
{
    return (unsigned)((ranks + devices - 1) / devices);
}

static unsigned count_ranks(census *self, unsigned visible)
{
    int by_slurm = weir_launcher_number(getenv("SLURM_GPUS_ON_NODE"));
    unsigned ranks = self->place.ranks_on_node;
    unsigned spread = divide_up(ranks, by_slurm > (int)visible ? (unsigned)by_slurm : visible);
    if (!self->list || self->place.local_rank < 0)
        return spread;
    findings found = look_for_siblings(self);
    unsigned seen_here = divide_up(found.uses, (size_t)self->length * self->length);
    if (found.elsewhere > 0 && found.seen == ranks)
        return seen_here;
    /* Rank 0 with device 0 proves nothing. Slurm can hide devices, so that every task knows its own as 0. */
    bool has_own_number =
        found.seen == 1 && self->place.local_rank > 0 && weir_launcher_number(self->list) == self->place.local_rank;
    if (found.elsewhere == 0 && (!has_own_number || by_slurm > (int)visible))
        return spread;
    /* The ranks that were not seen are taken to be placed as the others are. */
    return has_own_number ? 1 : divide_up((size_t)found.uses * ranks, (size_t)self->length * self->length * found.seen);
}

unsigned weir_ranks_per_device(int visible_devices)
{
    static uint64_t known_case;
    static unsigned known_answer;
    census self = {.place = weir_launcher_placement(environ)};
    self.place.ranks_on_node = weir_job_ranks_on_node();
    if (self.place.ranks_on_node == 1 || visible_devices < 1)
        return 1;
    choose_list(&self);
    uint64_t this_case =
        weir_hash_text(weir_job_id() ^ self.place.ranks_on_node, self.list) + (uint64_t)self.place.local_rank;
    this_case = weir_hash_text(this_case, getenv("SLURM_GPUS_ON_NODE")) + (uint64_t)visible_devices;
    if (known_answer == 0 || known_case != this_case)
        known_answer = count_ranks(&self, (unsigned)visible_devices);
    known_case = this_case;
    return known_answer;
}
