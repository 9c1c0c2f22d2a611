#include "cli/report/owners.h"

#include <stdlib.h>

#include "bench/support.h"

enum {
    MOST_OWNER_BYTES = 400,
    /* An owner keeps growing if it reaches a new high in half of these parts of the run, and once in its second half.
     */
    PARTS = 8
};

typedef struct {
    uint64_t allocations;
    uint64_t allocated_bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t first_peak_bytes; /* In the first part in which it had any. */
    unsigned highs;            /* A bit for each part. */
} history;

json_t *owner_row(const site_table *table, size_t owner, const named_number *numbers)
{
    char *const *texts = table->stacks->texts.texts;
    const char *place = texts[table->owners[owner].place];
    return add_numbers(json_pack("{so so}", "label", label_value(texts[table->owners[owner].label]), "owner",
                                 *place ? text_value(place, MOST_OWNER_BYTES) : json_null()),
                       numbers);
}

size_t rank_scores(const uint64_t *scores, size_t count, size_t *best, size_t rows)
{
    size_t kept = 0;
    for (size_t index = 0; index < count && rows > 0; index++) {
        if (scores[index] == 0 || (kept == rows && scores[best[kept - 1]] >= scores[index]))
            continue;
        kept += kept < rows;
        size_t place = kept - 1;
        for (; place > 0 && scores[best[place - 1]] < scores[index]; place--)
            best[place] = best[place - 1];
        best[place] = index;
    }
    return kept;
}

static bool is_request(const trace_call *call, size_t arena)
{
    return (call->action == TRACE_ALLOCATE || call->action == TRACE_RESIZE) && call->arena == arena;
}

/* The parts have equal numbers of requests, so neither a slow start nor the frees at the end fill one. */
static history *follow(const ownership *self, size_t arena)
{
    const trace *played = self->played;
    history *owners = zeroed_array(self->table->owner_count, sizeof *owners);
    uint64_t *sizes = zeroed_array(played->slot_count, sizeof *sizes);
    size_t requests = 0;
    for (size_t index = 0; index < played->call_count; index++)
        requests += is_request(&played->calls[index], arena);
    for (size_t index = 0, seen = 0; index < played->call_count && requests > 0; index++) {
        const trace_call *call = &played->calls[index];
        if (call->action >= TRACE_SYNCHRONIZE || call->arena != arena)
            continue;
        history *owner = &owners[owner_of_call(self, index)];
        owner->live_bytes += (uint64_t)live_change(call, sizes);
        owner->allocations += call->action == TRACE_ALLOCATE;
        owner->allocated_bytes += call->action == TRACE_ALLOCATE ? call->bytes : 0;
        if (owner->live_bytes > owner->peak_bytes) {
            owner->peak_bytes = owner->live_bytes;
            owner->highs |= 1U << seen * PARTS / requests;
            owner->first_peak_bytes = owner->highs & (owner->highs - 1) ? owner->first_peak_bytes : owner->peak_bytes;
        }
        seen += is_request(call, arena);
    }
    free(sizes);
    return owners;
}

static uint64_t allocations_of(const history *owner)
{
    return owner->allocations;
}

static uint64_t growth_of(const history *owner)
{
    bool grows = __builtin_popcount(owner->highs) >= PARTS / 2 && owner->highs >> PARTS / 2;
    return grows ? owner->peak_bytes - owner->first_peak_bytes : 0;
}

static json_t *table_by(const site_table *table, const history *owners, uint64_t (*score)(const history *), size_t rows)
{
    size_t best[MOST_OWNER_ROWS];
    json_t *list = json_array();
    uint64_t *scores = zeroed_array(table->owner_count, sizeof *scores);
    for (size_t owner = 1; owner < table->owner_count; owner++)
        scores[owner] = score(&owners[owner]);
    for (size_t row = 0, kept = rank_scores(scores, table->owner_count, best, rows); row < kept; row++) {
        const history *owner = &owners[best[row]];
        const named_number numbers[] = {
            {"allocations", owner->allocations},           {"allocated_bytes", owner->allocated_bytes},
            {"first_peak_bytes", owner->first_peak_bytes}, {"peak_live_bytes", owner->peak_bytes},
            {"end_live_bytes", owner->live_bytes},         {0}};
        json_array_append_new(list, owner_row(table, best[row], numbers));
    }
    free(scores);
    return list;
}

void owners_add_tables(json_t *object, const ownership *self, size_t arena, size_t rows)
{
    history *owners = follow(self, arena);
    json_object_set_new(object, "busiest", table_by(self->table, owners, allocations_of, rows));
    json_object_set_new(object, "growing", table_by(self->table, owners, growth_of, rows));
    free(owners);
}
