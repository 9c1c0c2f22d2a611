#include "cli/report/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/output.h"
#include "cli/progress.h"

enum {
    MOST_NAME_BYTES = 200
};

json_t *trace_name_value(const char *path)
{
    return text_value(basename(path), MOST_NAME_BYTES);
}

static rank_summary summarise(site_table *table, const char *path, const trace *read)
{
    rank_summary made = {.path = path, .facts = *read, .peak = trace_gpu_peak(read)};
    uint32_t *sites = sites_of_calls(table, read);
    site_figures *sums = sites_add_up(table, read, sites, made.peak.calls);
    uint64_t *by_owner = zeroed_array(table->owner_count, sizeof *by_owner);
    for (size_t index = 0; index < table->site_count; index++)
        by_owner[table->sites[index].owner] += sums[index].live_bytes;
    for (uint32_t owner = 0; owner < table->owner_count; owner++) {
        if (by_owner[owner] == 0)
            continue;
        made.holdings = grow_array(made.holdings, made.holding_count, sizeof(holding));
        made.holdings[made.holding_count++] = (holding){owner, by_owner[owner]};
    }
    for (size_t index = 0; index < read->call_count; index++)
        made.failures += read->calls[index].action == TRACE_FAILURE;
    free(by_owner);
    free(sums);
    free(sites);
    return made;
}

/* It would be summed twice against its device. */
static bool has_repeat(char *const *paths, size_t count)
{
    struct stat *files = zeroed_array(count, sizeof *files);
    const char *repeat = NULL;
    for (size_t index = 0; index < count && !repeat; index++) {
        bool exists = stat(paths[index], &files[index]) == 0;
        for (size_t other = 0; exists && other < index; other++)
            repeat = is_same_file(&files[other], &files[index]) ? paths[index] : repeat;
    }
    if (repeat)
        command_say("the trace '%s' is named twice", repeat);
    free(files);
    return repeat != NULL;
}

static int by_rank(const void *first, const void *second)
{
    const rank_summary *a = first, *b = second;
    if (a->facts.rank_plus_one != b->facts.rank_plus_one)
        return a->facts.rank_plus_one < b->facts.rank_plus_one ? -1 : 1;
    return strverscmp(a->path, b->path);
}

bool ranks_read(rank_list *self, char *const *paths, size_t count)
{
    rank_summary fullest = {0};
    if (has_repeat(paths, count))
        return false;
    self->ranks = zeroed_array(count, sizeof *self->ranks);
    for (trace read; self->count < count; self->count++) {
        progress_take_part("reading the traces", self->count, count > 1 ? count : 0);
        if (!trace_read_with_stacks(paths[self->count], self->table->stacks, &read))
            break;
        rank_summary *rank = &self->ranks[self->count];
        *rank = summarise(self->table, paths[self->count], &read);
        bool is_fuller = !fullest.path || rank->peak.bytes > fullest.peak.bytes ||
                         (rank->peak.bytes == fullest.peak.bytes && by_rank(rank, &fullest) < 0);
        trace_release(is_fuller ? &self->fullest_trace : &read);
        self->fullest_trace = is_fuller ? read : self->fullest_trace;
        fullest = is_fuller ? *rank : fullest;
    }
    progress_take_part(NULL, 0, 0);
    qsort(self->ranks, self->count, sizeof *self->ranks, by_rank);
    for (size_t index = 0; index < self->count; index++)
        self->fullest = self->ranks[index].path == fullest.path ? &self->ranks[index] : self->fullest;
    return self->count == count;
}

void ranks_release(rank_list *self)
{
    for (size_t index = 0; index < self->count; index++)
        free(self->ranks[index].holdings);
    free(self->ranks);
    trace_release(&self->fullest_trace);
}

static json_t *rank_row(const rank_summary *rank, bool is_fullest)
{
    uint32_t number = rank->facts.rank_plus_one;
    return json_pack("{so so so so so sb sb}", "trace_name", trace_name_value(rank->path), "rank",
                     number ? number_value(number - 1) : json_null(), "host", label_value(rank->facts.host),
                     "peak_live_bytes", number_value(rank->peak.bytes), "failures", number_value(rank->failures),
                     "cut_off", rank->facts.cut_off, "fullest", is_fullest);
}

/* Each rank may call its device 0, so only the host and the bus tell which share one. */
static json_t *devices_of(const rank_list *self)
{
    json_t *devices = json_array();
    text_list keys = {0};
    for (size_t index = 0; index < self->count; index++) {
        const rank_summary *rank = &self->ranks[index];
        for (int device = 0; device < rank->facts.device_count; device++) {
            char key[sizeof rank->facts.host + sizeof *rank->facts.device_buses + 1];
            const char *bus = rank->facts.device_buses[device];
            if (!*bus || rank->peak.by_device[device] == 0)
                continue;
            snprintf(key, sizeof key, "%s\n%s", rank->facts.host, bus);
            size_t place = text_list_add(&keys, key);
            if (place == json_array_size(devices))
                json_array_append_new(devices, json_pack("{so so so si s[]}", "host", label_value(rank->facts.host),
                                                         "bus", label_value(bus), "total_bytes",
                                                         number_value(rank->facts.device_bytes[device]),
                                                         "peak_live_bytes", 0, "ranks"));
            json_t *row = json_array_get(devices, place);
            uint64_t before = (uint64_t)json_integer_value(json_object_get(row, "peak_live_bytes"));
            json_object_set_new(row, "peak_live_bytes", number_value(before + rank->peak.by_device[device]));
            json_array_append_new(json_object_get(row, "ranks"), number_value(index));
        }
    }
    text_list_release(&keys);
    return devices;
}

static int by_owner(const void *first, const void *second)
{
    uint32_t a = ((const holding *)first)->owner, b = ((const holding *)second)->owner;
    return (a > b) - (a < b);
}

static uint64_t median_of_others(const rank_list *self, const holding *wanted, double *scratch)
{
    size_t count = 0;
    for (const rank_summary *rank = self->ranks; rank < self->ranks + self->count; rank++) {
        const holding *found =
            rank->holdings ? bsearch(wanted, rank->holdings, rank->holding_count, sizeof *wanted, by_owner) : NULL;
        if (rank != self->fullest)
            scratch[count++] = found ? (double)found->bytes : 0;
    }
    return (uint64_t)median(scratch, count);
}

static json_t *fullest_only(const rank_list *self)
{
    size_t best[MOST_OWNER_ROWS];
    const holding *held = self->fullest->holdings;
    size_t count = self->fullest->holding_count;
    json_t *rows = json_array();
    uint64_t *excess = zeroed_array(count, sizeof *excess);
    double *scratch = zeroed_array(self->count, sizeof *scratch);
    for (size_t index = 0; index < count; index++) {
        uint64_t usual = median_of_others(self, &held[index], scratch);
        excess[index] = held[index].bytes > usual ? held[index].bytes - usual : 0;
    }
    for (size_t row = 0, kept = rank_scores(excess, count, best, MOST_OWNER_ROWS / 2); row < kept; row++) {
        uint64_t bytes = held[best[row]].bytes;
        const named_number numbers[] = {{"live_bytes", bytes}, {"others_live_bytes", bytes - excess[best[row]]}, {0}};
        json_array_append_new(rows, owner_row(self->table, held[best[row]].owner, numbers));
    }
    free(scratch);
    free(excess);
    return rows;
}

void ranks_add_json(const rank_list *self, json_t *report)
{
    json_t *rows = json_array();
    for (const rank_summary *rank = self->ranks; rank < self->ranks + self->count; rank++)
        json_array_append_new(rows, rank_row(rank, rank == self->fullest));
    json_object_update_new(report, json_pack("{so so so}", "ranks", rows, "devices", devices_of(self), "fullest_only",
                                             fullest_only(self)));
}
