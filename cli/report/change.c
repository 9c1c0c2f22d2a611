#include "cli/report/change.h"

#include <stdlib.h>

#include "bench/support.h"
#include "lib/base/escape.h"

/* The owners that have one label and the same functions, since an edit moves their lines. */
typedef struct {
    holding largest; /* Of the new trace, if it has any. */
    uint64_t bytes[2];
} family;

typedef struct {
    const site_table *table;
    family *items;
    size_t count;
    hash_table by_name;
} family_list;

static void add_holdings(family_list *self, const rank_summary *rank, size_t side)
{
    for (size_t index = 0; index < rank->holding_count; index++) {
        holding held = rank->holdings[index];
        const site_owner *owner = &self->table->owners[held.owner];
        uint64_t key = (uint64_t)owner->label << 32 | owner->functions;
        if (!table_get(&self->by_name, key))
            table_set(&self->by_name, key, ++self->count);
        family *own = &self->items[table_get(&self->by_name, key) - 1];
        if (own->bytes[side] == 0 || held.bytes > own->largest.bytes)
            own->largest = held;
        own->bytes[side] += held.bytes;
    }
}

static json_t *larger_on(const family_list *self, size_t side, size_t most_rows)
{
    size_t best[MOST_OWNER_ROWS];
    json_t *rows = json_array();
    uint64_t *steps = zeroed_array(self->count, sizeof *steps);
    for (size_t index = 0; index < self->count; index++) {
        const uint64_t *bytes = self->items[index].bytes;
        steps[index] = bytes[side] > bytes[!side] ? bytes[side] - bytes[!side] : 0;
    }
    for (size_t row = 0, kept = rank_scores(steps, self->count, best, most_rows); row < kept; row++) {
        const family *own = &self->items[best[row]];
        const named_number numbers[] = {{"old_live_bytes", own->bytes[0]}, {"live_bytes", own->bytes[1]}, {0}};
        json_array_append_new(rows, owner_row(self->table, own->largest.owner, numbers));
    }
    free(steps);
    return rows;
}

json_t *change_between(const site_table *table, const rank_summary *old, const rank_summary *new)
{
    family_list families = {.table = table,
                            .items = zeroed_array(old->holding_count + new->holding_count, sizeof(family))};
    add_holdings(&families, old, 0);
    add_holdings(&families, new, 1);
    json_t *made = json_pack("{so so so so}", "trace_name", trace_name_value(old->path), "peak_live_bytes",
                             number_value(old->peak.bytes), "grew", larger_on(&families, 1, MOST_OWNER_ROWS), "shrank",
                             larger_on(&families, 0, MOST_OWNER_ROWS / 4));
    table_release(&families.by_name);
    free(families.items);
    return made;
}

static uint64_t number_in(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void print_step(uint64_t old, uint64_t new, FILE *out)
{
    char step[32];
    snprintf(step, sizeof step, "%c%s", new < old ? '-' : '+', precise_size(new < old ? old - new : new - old).text);
    fprintf(out, "%11s %11s %11s  ", step, precise_size(old).text, precise_size(new).text);
}

static void print_rows(const json_t *rows, FILE *out)
{
    for (size_t index = 0; index < json_array_size(rows); index++) {
        const json_t *row = json_array_get(rows, index);
        const char *label = json_string_value(json_object_get(row, "label"));
        const char *owner = json_string_value(json_object_get(row, "owner"));
        print_step(number_in(row, "old_live_bytes"), number_in(row, "live_bytes"), out);
        weir_write_escaped(label ? label : owner ? "" : "(no label or stack)", out);
        fputs(label && owner ? ": " : "", out);
        weir_write_escaped(owner ? owner : "", out);
        fputc('\n', out);
    }
}

void change_print(const json_t *change, uint64_t peak_bytes, FILE *out)
{
    fprintf(out, "%11s %11s %11s  owner\n", "change", "old", "new");
    print_step(number_in(change, "peak_live_bytes"), peak_bytes, out);
    fputs("(all that is live at the peak)\n", out);
    print_rows(json_object_get(change, "grew"), out);
    print_rows(json_object_get(change, "shrank"), out);
}
