/* perfetto.c: writes a counter of live bytes for each arena, a slice for each block's life, and a mark for each
 * failure.
 *
 * A trace's times are in milliseconds, so the calls of each are spread evenly over it. The events are printed as they
 * come, since jansson would hold millions of them in memory. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/convert/writers.h"
#include "cli/progress.h"
#include "cli/trace/sites.h"
#include "lib/base/escape.h"

typedef struct {
    FILE *file;
    const trace *calls;
    site_table table;
    uint32_t *sites;
    uint64_t *sizes; /* By slot, as is the next. */
    size_t *births;
    uint64_t *live; /* By arena. */
    uint64_t nanoseconds;
} timeline;

static void begin_event(const timeline *self, const char *phase, const char *name)
{
    fprintf(self->file, ",\n{\"ph\":\"%s\",\"pid\":%" PRIu32 ",\"ts\":%" PRIu64 ".%03u,\"name\":", phase,
            self->calls->rank_plus_one ? self->calls->rank_plus_one : 1, self->nanoseconds / 1000,
            (unsigned)(self->nanoseconds % 1000));
    weir_write_json_string(name, self->file);
}

static void write_text_argument(const timeline *self, const char *key, const char *text)
{
    if (!*text)
        return;
    fprintf(self->file, ",\"%s\":", key);
    weir_write_json_string(text, self->file);
}

static section_name arena_name(const timeline *self, size_t call)
{
    const trace_arena *arena = &self->calls->arenas[self->calls->calls[call].arena];
    section_name name = trace_arena_section(arena, arena->device >= 0);
    if (arena->name[0] && arena->device >= 0)
        snprintf(name.text + strlen(name.text), sizeof name.text - strlen(name.text), " %d", arena->device);
    return name;
}

static void write_arguments(const timeline *self, size_t call)
{
    char *const *texts = self->table.stacks->texts.texts;
    const site_owner *owner = &self->table.owners[self->table.sites[self->sites[call]].owner];
    fprintf(self->file, ",\"args\":{\"bytes\":%" PRIu64 ",\"call\":%zu", self->calls->calls[call].bytes, call + 1);
    write_text_argument(self, "arena", arena_name(self, call).text);
    write_text_argument(self, "label", texts[owner->label]);
    write_text_argument(self, "owner", texts[owner->place]);
    fputs("}}", self->file);
}

/* Perfetto gives the slices of one name a track. */
static void write_slice(const timeline *self, const char *phase, size_t birth)
{
    char *const *texts = self->table.stacks->texts.texts;
    const site_owner *owner = &self->table.owners[self->table.sites[self->sites[birth]].owner];
    begin_event(self, phase, owner->label ? texts[owner->label] : owner->place ? texts[owner->place] : "block");
    fprintf(self->file, ",\"cat\":\"block\",\"id2\":{\"local\":\"%#zx\"}", birth + 1);
    if (*phase == 'b')
        write_arguments(self, birth);
    else
        fputc('}', self->file);
}

static void write_call(timeline *self, size_t index)
{
    const trace_call *call = &self->calls->calls[index];
    int64_t change = live_change(call, self->sizes);
    if (call->action == TRACE_FAILURE) {
        begin_event(self, "i", "out of memory");
        fputs(",\"s\":\"p\"", self->file);
        write_arguments(self, index);
    }
    if (change == 0)
        return;
    if (call->action == TRACE_ALLOCATE)
        write_slice(self, "b", self->births[call->slot] = index);
    else if (call->action != TRACE_RESIZE)
        write_slice(self, "e", self->births[call->slot]);
    begin_event(self, "C", arena_name(self, index).text);
    fprintf(self->file, ",\"args\":{\"live bytes\":%" PRIu64 "}}", self->live[call->arena] += (uint64_t)change);
}

static void write_calls(timeline *self)
{
    const trace *calls = self->calls;
    for (size_t first = 0, end = 0; first < calls->call_count && !ferror(self->file); first = end) {
        while (end < calls->call_count && calls->calls[end].milliseconds == calls->calls[first].milliseconds)
            end++;
        /* With no times at all, each call gets a microsecond. */
        uint64_t span = calls->calls[calls->call_count - 1].milliseconds ? 1000000 : 1000 * (end - first);
        for (size_t index = first; index < end; index++) {
            if (index % (1 << 14) == 0)
                progress_show("writing the timeline", (double)index / (double)calls->call_count);
            self->nanoseconds = calls->calls[first].milliseconds * UINT64_C(1000000) +
                                (uint64_t)((double)span / (double)(end - first) * (double)(index - first));
            write_call(self, index);
        }
    }
    progress_clear();
}

void perfetto_write(FILE *file, const trace *calls)
{
    timeline self = {.file = file,
                     .calls = calls,
                     .table = site_table_open(calls->stacks),
                     .sizes = zeroed_array(calls->slot_count, sizeof(uint64_t)),
                     .births = zeroed_array(calls->slot_count, sizeof(size_t)),
                     .live = zeroed_array(calls->arena_count, sizeof(uint64_t))};
    char name[32] = "weir";
    self.sites = sites_of_calls(&self.table, calls);
    if (calls->rank_plus_one)
        snprintf(name, sizeof name, "rank %" PRIu32, calls->rank_plus_one - 1);
    fprintf(file,
            "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%" PRIu32
            ",\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
            calls->rank_plus_one ? calls->rank_plus_one : 1, name);
    write_calls(&self);
    fputs("\n]}\n", file);
    free(self.live);
    free(self.births);
    free(self.sizes);
    free(self.sites);
    site_table_close(&self.table);
}
