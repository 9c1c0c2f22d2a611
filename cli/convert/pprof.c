/* pprof.c: writes a heap profile as pprof's profile.proto describes it. A label is the innermost frame.
 *
 * It needs two of protobuf's wire types, which take less code than building with protobuf-c would. */
#include <stdlib.h>
#include <zlib.h>

#include "bench/support.h"
#include "cli/convert/writers.h"
#include "cli/trace/sites.h"
#include "lib/trace/number.h"

/* The numbers of the profile's fields. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING_TABLE = 6,
    DEFAULT_SAMPLE_TYPE = 14
};

typedef struct {
    unsigned char *bytes;
    size_t count;
    size_t capacity;
} message;

static unsigned char *make_room(message *self, size_t count)
{
    if (self->count + count > self->capacity)
        self->bytes = resize_array(self->bytes, self->capacity = 2 * (self->count + count), 1);
    return self->bytes + self->count;
}

static void put_varint(message *self, uint64_t value)
{
    unsigned char *start = make_room(self, 2 * (size_t)WEIR_LONGEST_NUMBER);
    self->count += (size_t)(weir_put_number(start, value) - start);
}

static void put_number(message *self, unsigned field, uint64_t value)
{
    put_varint(self, field << 3);
    put_varint(self, value);
}

static void put_bytes(message *self, unsigned field, const void *bytes, size_t count)
{
    put_varint(self, field << 3 | 2);
    put_varint(self, count);
    memcpy(make_room(self, count), bytes, count);
    self->count += count;
}

/* Releases `part`. */
static void put_message(message *self, unsigned field, message part)
{
    put_bytes(self, field, part.bytes, part.count);
    free(part.bytes);
}

/* Its fields count from 1. */
static message message_of(const uint64_t *numbers, unsigned count)
{
    message made = {0};
    for (unsigned field = 1; field <= count; field++)
        put_number(&made, field, numbers[field - 1]);
    return made;
}

static void put_sample_types(message *profile, stack_store *stacks)
{
    static const char *const types[] = {"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"};
    for (size_t index = 0; index < WEIR_COUNT(types); index++) {
        uint64_t type[] = {stack_text(stacks, types[index]), stack_text(stacks, index % 2 ? "bytes" : "count")};
        put_message(profile, SAMPLE_TYPE, message_of(type, 2));
    }
    put_number(profile, DEFAULT_SAMPLE_TYPE, stack_text(stacks, "inuse_space"));
}

static void put_sample(message *profile, stack_store *stacks, site where, site_figures sum)
{
    message sample = {0};
    if (where.label || !where.stack) {
        const char *label = where.label ? stacks->texts.texts[where.label] : "(no stack)";
        put_number(&sample, 1, stack_add_frame(stacks, label, "", 0, false) + UINT64_C(1));
    }
    for (uint32_t stack = where.stack; stack; stack = stacks->nodes[stack].caller)
        put_number(&sample, 1, stacks->nodes[stack].frame + UINT64_C(1));
    const uint64_t values[] = {sum.allocations, sum.allocated_bytes, sum.live_blocks, sum.live_bytes};
    for (size_t index = 0; index < WEIR_COUNT(values); index++)
        put_number(&sample, 2, weir_min(values[index], INT64_MAX));
    if (where.label)
        put_message(&sample, 3, message_of((uint64_t[]){stack_text(stacks, "label"), where.label}, 2));
    put_message(profile, SAMPLE, sample);
}

/* The one mapping says that it has its functions, files, lines and inlined frames, so pprof looks for no binary. */
static void put_frames(message *profile, const stack_store *stacks)
{
    put_message(profile, MAPPING, message_of((uint64_t[]){1, 0, 0, 0, 0, 0, 1, 1, 1, 1}, 10));
    for (uint64_t id = 1; id <= stacks->frame_count; id++) {
        const stack_frame *frame = &stacks->frames[id - 1];
        message location = message_of((uint64_t[]){id, 1}, 2);
        put_message(&location, 4, message_of((uint64_t[]){id, frame->line}, 2));
        put_message(profile, LOCATION, location);
        put_message(profile, FUNCTION, message_of((uint64_t[]){id, frame->function, 0, frame->file}, 4));
    }
}

static void write_gzipped(FILE *file, message whole)
{
    unsigned char piece[1 << 16];
    z_stream stream = {.next_in = whole.bytes, .avail_in = (uInt)whole.count};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    for (int state = Z_OK; state == Z_OK;) {
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        state = deflate(&stream, Z_FINISH);
        fwrite(piece, 1, sizeof piece - stream.avail_out, file);
    }
    deflateEnd(&stream);
}

void pprof_write(FILE *file, const trace *calls, size_t count)
{
    message profile = {0};
    stack_store *stacks = calls->stacks;
    site_table table = site_table_open(stacks);
    uint32_t *sites = sites_of_calls(&table, calls);
    site_figures *sums = sites_add_up(&table, calls, sites, count ? count : trace_gpu_peak(calls).calls);
    put_sample_types(&profile, stacks);
    for (size_t index = 0; index < table.site_count; index++) {
        if (sums[index].allocations > 0)
            put_sample(&profile, stacks, table.sites[index], sums[index]);
    }
    put_frames(&profile, stacks);
    for (size_t index = 0; index < stacks->texts.count; index++)
        put_bytes(&profile, STRING_TABLE, stacks->texts.texts[index], strlen(stacks->texts.texts[index]));
    write_gzipped(file, profile);
    free(profile.bytes);
    free(sums);
    free(sites);
    site_table_close(&table);
}
