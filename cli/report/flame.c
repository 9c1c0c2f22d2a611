#include "cli/report/flame.h"

#include <stdlib.h>
#include <string.h>

#include "bench/support.h"

/* Together about 2 MB at most. */
enum {
    ALL_MOMENTS = 2000,
    ALL_CHANGES = 60000,
    ALL_SITES = 4000,
    ALL_NODES = 30000,
    ALL_TEXT_BYTES = 600000,
    MOST_FRAME_BYTES = 200,
    OTHER_SITES = 1
};

typedef struct {
    const ownership *who;
    size_t arena;
    flame_detail detail;
    size_t change_count; /* The calls that change what is live in the arena. */
    uint32_t *shown;     /* The page's number for each site. */
    json_t *texts, *nodes, *sites;
    size_t text_bytes;
    hash_table by_text; /* These two hold the page's numbers. */
    hash_table by_stack;
} flame;

static int64_t change_at(const flame *self, size_t index, uint64_t *sizes)
{
    const trace_call *call = &self->who->played->calls[index];
    return call->arena == self->arena ? live_change(call, sizes) : 0;
}

static uint64_t *find_peaks(flame *self)
{
    const trace *played = self->who->played;
    uint64_t *peaks = zeroed_array(self->who->table->site_count, sizeof *peaks);
    uint64_t *live = zeroed_array(self->who->table->site_count, sizeof *live);
    uint64_t *sizes = zeroed_array(played->slot_count, sizeof *sizes);
    for (size_t index = 0; index < played->call_count; index++) {
        int64_t change = change_at(self, index, sizes);
        uint32_t where = self->who->sites[index];
        self->change_count += change != 0;
        if (change != 0 && (live[where] += (uint64_t)change) > peaks[where])
            peaks[where] = live[where];
    }
    free(sizes);
    free(live);
    return peaks;
}

static size_t show_text(flame *self, uint64_t key, const char *text)
{
    if (!table_get(&self->by_text, key)) {
        json_t *value = text_value(text, MOST_FRAME_BYTES);
        for (const char *letter = json_string_value(value); *letter; letter++)
            self->text_bytes += *letter == '<' ? strlen("\\u003c") : 1; /* As the page has it. */
        table_set(&self->by_text, key, json_array_size(self->texts));
        json_array_append_new(self->texts, value);
    }
    return table_get(&self->by_text, key);
}

static size_t append_pair(json_t *list, size_t first, size_t second)
{
    json_array_append_new(list, number_value(first));
    json_array_append_new(list, number_value(second));
    return json_array_size(list) / 2 - 1;
}

static size_t show_stack(flame *self, uint32_t stack)
{
    const stack_store *stacks = self->who->table->stacks;
    uint32_t fresh[STACK_MAX_DEPTH];
    size_t count = 0;
    for (; stack && !table_get(&self->by_stack, stack); stack = stacks->nodes[stack].caller)
        fresh[count++] = stack;
    size_t caller = table_get(&self->by_stack, stack);
    while (count > 0) {
        uint32_t frame = stacks->nodes[fresh[--count]].frame;
        caller = append_pair(self->nodes, show_text(self, frame, stack_describe_frame(stacks, frame).text), caller);
        table_set(&self->by_stack, fresh[count], caller);
    }
    return caller;
}

static int largest_first(const void *a, const void *b, void *peaks)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    uint64_t first_peak = ((uint64_t *)peaks)[first], second_peak = ((uint64_t *)peaks)[second];
    return first_peak != second_peak ? (first_peak < second_peak ? 1 : -1) : first < second ? -1 : 1;
}

static bool has_room(const flame *self)
{
    size_t shares = self->detail.shares;
    return json_array_size(self->sites) / 2 < ALL_SITES / shares &&
           json_array_size(self->nodes) / 2 < ALL_NODES / shares && self->text_bytes < ALL_TEXT_BYTES / shares;
}

/* Returns how many sites have a name. */
static size_t choose_sites(flame *self)
{
    const site_table *table = self->who->table;
    uint64_t *peaks = find_peaks(self);
    uint32_t *order = resize_array(NULL, table->site_count, sizeof *order);
    size_t count = 0;
    for (uint32_t where = 1; where < table->site_count; where++) {
        if (peaks[where] > 0)
            order[count++] = where;
    }
    qsort_r(order, count, sizeof *order, largest_first, peaks);
    for (size_t index = 0; index < count; index++) {
        const site *where = &table->sites[order[index]];
        const char *label = table->stacks->texts.texts[where->label];
        self->shown[order[index]] =
            !has_room(self) ? OTHER_SITES
                            : (uint32_t)append_pair(self->sites, show_stack(self, where->stack),
                                                    *label ? show_text(self, (uint64_t)where->label << 32, label) : 0);
    }
    free(order);
    free(peaks);
    return count;
}

/* Marks the call after which most is live, in each of so many runs of changes. */
static void mark_moments(const flame *self, size_t steps, bool *marks)
{
    const trace *played = self->who->played;
    uint64_t *sizes = zeroed_array(played->slot_count, sizeof *sizes);
    uint64_t live = 0, most = 0;
    memset(marks, 0, played->call_count);
    for (size_t index = 0, seen = 0, step = SIZE_MAX, best = 0; index < played->call_count; index++) {
        int64_t change = change_at(self, index, sizes);
        if (change == 0 || self->change_count == 0)
            continue;
        live += (uint64_t)change;
        size_t now = seen++ * steps / self->change_count;
        if (now == step && live <= most)
            continue;
        marks[best] &= now != step;
        marks[best = index] = true;
        most = live;
        step = now;
    }
    marks[played->call_count - 1] = true;
    for (size_t index = 0; index < 2; index++) {
        if (self->detail.wanted[index] - 1 < played->call_count)
            marks[self->detail.wanted[index] - 1] = true;
    }
    free(sizes);
}

/* NULL if they take more than `most_changes`. */
static json_t *list_moments(const flame *self, const bool *marks, size_t most_changes)
{
    const trace *played = self->who->played;
    size_t count = json_array_size(self->sites) / 2, changes = 0;
    uint64_t *live = zeroed_array(2 * count, sizeof *live), *told = live + count;
    uint64_t *sizes = zeroed_array(played->slot_count, sizeof *sizes);
    json_t *moments = json_array();
    for (size_t index = 0; index < played->call_count && changes <= most_changes; index++) {
        live[self->shown[self->who->sites[index]]] += (uint64_t)change_at(self, index, sizes);
        if (!marks[index])
            continue;
        json_t *moment = json_array();
        append_pair(moment, index + 1, played->calls[index].milliseconds);
        for (size_t where = 0; where < count; where++) {
            if (live[where] != told[where])
                append_pair(moment, where, told[where] = live[where]);
        }
        changes += json_array_size(moment) / 2;
        json_array_append_new(moments, moment);
    }
    free(sizes);
    free(live);
    if (changes <= most_changes)
        return moments;
    json_decref(moments);
    return NULL;
}

static json_t *moments_of(const flame *self)
{
    json_t *moments = NULL;
    bool *marks = resize_array(NULL, self->who->played->call_count, sizeof *marks);
    for (size_t steps = ALL_MOMENTS / self->detail.shares; !moments; steps = steps / 3 + (steps < 3)) {
        mark_moments(self, steps, marks);
        moments = list_moments(self, marks, steps > 1 ? ALL_CHANGES / self->detail.shares : SIZE_MAX);
    }
    free(marks);
    return moments;
}

json_t *flame_of(const ownership *who, size_t arena, flame_detail detail)
{
    flame self = {.who = who,
                  .arena = arena,
                  .detail = detail,
                  .shown = zeroed_array(who->table->site_count, sizeof(uint32_t)),
                  .texts = json_pack("[s]", ""),
                  .nodes = json_pack("[ii]", 0, 0),
                  .sites = json_pack("[iiii]", 0, 0, 0, 0)};
    json_t *made = json_pack("{so so so}", "texts", self.texts, "nodes", self.nodes, "sites", self.sites);
    if (choose_sites(&self) > 0) {
        json_object_set_new(made, "moments", moments_of(&self));
    } else {
        json_decref(made);
        made = NULL;
    }
    table_release(&self.by_text);
    table_release(&self.by_stack);
    free(self.shown);
    return made;
}
