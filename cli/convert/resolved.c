/* resolved.c: writes a trace in weir's own format, with no tracks. A block's address is made from its slot. */
#include "cli/convert/writers.h"
#include "cli/progress.h"
#include "cli/trace/stacks.h"
#include "lib/trace/number.h"
#include "weir/trace.h"

enum {
    CALLS_PER_STEP = 1 << 14
};

typedef struct {
    FILE *file;
    const trace *calls;
    uint64_t told[WEIR_TRACE_ALLOCATE]; /* By the type of the record that sets it. */
} writer;

static void put_number(const writer *self, uint64_t number)
{
    unsigned char bytes[2 * WEIR_LONGEST_NUMBER];
    fwrite_unlocked(bytes, 1, (size_t)(weir_put_number(bytes, number) - bytes), self->file);
}

#define PUT(self, ...) put_numbers(self, (uint64_t[]){__VA_ARGS__}, WEIR_COUNT(((uint64_t[]){__VA_ARGS__})))

static void put_numbers(const writer *self, const uint64_t *numbers, size_t count)
{
    for (size_t index = 0; index < count; index++)
        put_number(self, numbers[index]);
}

static void put_part(const writer *self, const char *text, size_t length)
{
    length = weir_min(length, WEIR_TRACE_MAX_TEXT);
    put_number(self, length);
    fwrite(text, 1, length, self->file);
}

static void put_text(const writer *self, const char *text)
{
    put_part(self, text, strlen(text));
}

static void put_option(const writer *self, weir_trace_record type, const char *option, size_t length)
{
    size_t name = weir_min(strcspn(option, "="), length);
    size_t value = weir_min(name + 1, length);
    put_number(self, type);
    put_part(self, option, name);
    put_part(self, option + value, length - value);
}

static void put_options(const writer *self, weir_trace_record type, const char *options)
{
    for (const char *at = options; *at; at += *at == ',') {
        put_option(self, type, at, strcspn(at, ","));
        at += strcspn(at, ",");
    }
}

static void put_stacks(const writer *self)
{
    const stack_store *stacks = self->calls->stacks;
    for (size_t index = 1; index < stacks->node_count; index++) {
        const stack_frame *frame = &stacks->frames[stacks->nodes[index].frame];
        PUT(self, WEIR_TRACE_FRAME, index, stacks->nodes[index].caller);
        put_text(self, stacks->texts.texts[frame->function]);
        put_text(self, stacks->texts.texts[frame->file]);
        PUT(self, frame->line, frame->passes_on);
    }
}

static void put_facts(const writer *self)
{
    const trace *calls = self->calls;
    PUT(self, WEIR_TRACE_PROCESS, calls->rank_plus_one);
    put_text(self, calls->host);
    for (size_t device = 0; device < (size_t)calls->device_count; device++) {
        PUT(self, WEIR_TRACE_DEVICE, device + 1, calls->device_bytes[device], WEIR_TRACE_DEVICE_BUS, device + 1);
        put_text(self, calls->device_buses[device]);
    }
    put_options(self, WEIR_TRACE_OPTION, calls->options);
    put_options(self, WEIR_TRACE_PROGRAM_OPTION, calls->program_options);
    for (size_t label = 1; label < calls->label_count; label++) {
        PUT(self, WEIR_TRACE_LABEL_NAME, label);
        put_text(self, calls->labels[label]);
    }
    put_stacks(self);
}

static void tell(writer *self, weir_trace_record type, uint64_t value)
{
    if (self->told[type] != value)
        PUT(self, type, self->told[type] = value);
}

static void tell_arena(writer *self, uint16_t index)
{
    const trace_arena *arena = &self->calls->arenas[index];
    if (self->told[WEIR_TRACE_ARENA] == index + 1U)
        return;
    self->told[WEIR_TRACE_ARENA] = index + 1U;
    PUT(self, WEIR_TRACE_ARENA, arena->kind, (uint64_t)(arena->device + 1));
    put_text(self, arena->name);
}

static void put_call(const writer *self, const trace_call *call)
{
    const trace_stream *streams = self->calls->streams;
    const char *options = self->calls->labels[call->label];
    uint64_t type = WEIR_TRACE_ALLOCATE + (uint64_t)call->action;
    uint64_t address = (uint64_t)call->slot + 1;
    uint64_t device = (uint64_t)streams[call->stream].device + 1;
    if (call->action == TRACE_SET)
        put_option(self, WEIR_TRACE_SET, options, strlen(options));
    else if (call->action == TRACE_ALLOCATE)
        PUT(self, type, address, call->bytes, call->alignment_log2);
    else if (call->action == TRACE_FAILURE)
        PUT(self, type, call->bytes, call->alignment_log2);
    else if (call->action == TRACE_RESIZE)
        PUT(self, type, address, call->bytes);
    else if (call->action < TRACE_SYNCHRONIZE)
        PUT(self, type, address);
    else if (call->action == TRACE_SYNCHRONIZE || call->action == TRACE_FORGET)
        PUT(self, type, call->stream ? device : call->bytes + 1);
    else if (call->action == TRACE_WAIT)
        PUT(self, type, device, streams[call->bytes].handle, (uint64_t)streams[call->bytes].device + 1);
    else if (call->action == TRACE_TRIM)
        PUT(self, type, call->bytes);
    else
        PUT(self, type);
    if (call->action == TRACE_CREATE)
        put_text(self, options);
    if (call->action == TRACE_RESTART)
        put_options(self, WEIR_TRACE_PROGRAM_OPTION, options);
}

void resolved_write(FILE *file, const trace *calls)
{
    writer self = {.file = file, .calls = calls};
    fwrite(WEIR_TRACE_MAGIC, 1, WEIR_TRACE_MAGIC_BYTES, file);
    put_number(&self, WEIR_TRACE_VERSION);
    put_facts(&self);
    for (size_t index = 0; index < calls->call_count && !ferror(file); index++) {
        const trace_call *call = &calls->calls[index];
        if (index % CALLS_PER_STEP == 0)
            progress_show("writing the trace", (double)index / (double)calls->call_count);
        tell(&self, WEIR_TRACE_THREAD, call->thread);
        tell(&self, WEIR_TRACE_TIME, call->milliseconds);
        tell(&self, WEIR_TRACE_STREAM, calls->streams[call->stream].handle);
        if (call->action <= TRACE_FAILURE) {
            tell(&self, WEIR_TRACE_LABEL, call->label);
            tell(&self, WEIR_TRACE_STACK, trace_stack_of(calls, index));
        }
        if (call->action <= TRACE_FAILURE || (call->action >= TRACE_TRIM && trace_action_has_arena(call->action)))
            tell_arena(&self, call->arena);
        put_call(&self, call);
    }
    /* A cut-off trace stays one, so that its last blocks do not pass for leaks. */
    if (!calls->cut_off)
        put_number(&self, WEIR_TRACE_END);
    progress_clear();
}
