/* owners.h: the page's tables of owners. */
#pragma once

#include <jansson.h>

#include "cli/report/values.h"
#include "cli/trace/sites.h"

/* A trace, with who made its calls. */
typedef struct {
    const trace *played;
    const site_table *table;
    const uint32_t *sites; /* By call. */
} ownership;

static inline uint32_t owner_of_call(const ownership *self, size_t call)
{
    return self->table->sites[self->sites[call]].owner;
}

/* "label" and "owner", each null for none, and then the numbers. */
json_t *owner_row(const site_table *table, size_t owner, const named_number *numbers);

/* Puts the indices of the largest scores above 0 in `best`, largest first, and returns how many. */
size_t rank_scores(const uint64_t *scores, size_t count, size_t *best, size_t rows);

enum {
    MOST_OWNER_ROWS = 20
};

/* Adds "busiest" and "growing", for the whole run of one arena. */
void owners_add_tables(json_t *object, const ownership *self, size_t arena, size_t rows);
