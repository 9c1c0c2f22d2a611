/* weir.c: reads the format that include/weir/trace.h describes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/text.h"
#include "cli/trace/readers.h"
#include "cli/trace/tracks.h"

/* What the records of one track, or those in none, have set. */
typedef struct {
    trace_event event;
    bool has_arena;
} reader_state;

typedef struct {
    source *input;
    trace_builder *builder;
    trace_record record;
    reader_state *state; /* The record's. */
    reader_state states[1 + WEIR_TRACE_TRACKS];
    trace_tracks tracks;
    uint64_t run;
    hash_table labels; /* The trace's label plus one, by the file's. */
    hash_table stacks; /* Likewise, as is the next. */
    hash_table modules;
} weir_reader;

static int device_of(uint64_t number)
{
    return number <= TRACE_MAX_DEVICES ? (int)number - 1 : TRACE_MAX_DEVICES;
}

static uint8_t alignment_of(uint64_t number)
{
    return number < UINT8_MAX ? (uint8_t)number : UINT8_MAX;
}

static void set_arena(weir_reader *self, uint64_t kind, uint64_t device, const char *name)
{
    if (kind > WEIR_PINNED) {
        source_fail(self->input, "there is no kind %" PRIu64 " of memory; the file is damaged", kind);
        return;
    }
    self->state->event.arena = trace_builder_arena(self->builder, (weir_kind)kind, device_of(device), name);
    self->state->has_arena = true;
}

/* The trace's number for one of the file's. */
static uint32_t look_up(weir_reader *self, const hash_table *known, const char *what, uint64_t number)
{
    uint64_t found = number ? table_get(known, number) : 1;
    if (!found)
        source_fail(self->input, "%s %" PRIu64 " has no name; the file is damaged", what, number);
    return found ? (uint32_t)(found - 1) : 0;
}

static uint32_t read_addresses(weir_reader *self, stack_store *stacks)
{
    stack_address addresses[RECORD_MAX_LIST / 2];
    const uint64_t *list = self->record.list;
    size_t count = self->record.list_length / 2;
    for (size_t index = 0; index < count; index++)
        addresses[index] =
            (stack_address){look_up(self, &self->modules, "module", list[2 * index]), list[2 * index + 1]};
    return stacks ? stack_resolve(stacks, addresses, count, self->input->path) : 0;
}

/* With no store, every module and stack is 0. */
static void apply_definition(weir_reader *self, int type)
{
    trace_record *record = &self->record;
    stack_store *stacks = self->builder->made.stacks;
    uint32_t made = 0;
    if (type == WEIR_TRACE_ADDRESSES) {
        made = read_addresses(self, stacks);
    } else if (type == WEIR_TRACE_FRAME) {
        uint32_t caller = look_up(self, &self->stacks, "stack", record->numbers[1]);
        if (stacks)
            made = stack_push(
                stacks, caller,
                stack_add_frame(stacks, record->texts[0], record->texts[1], record->numbers[2], record->numbers[3]));
    } else if (stacks) {
        made = stack_add_module(
            stacks, (stack_module){record->texts[0], record->texts[1], record->numbers[1], record->numbers[2]});
    }
    table_set(type == WEIR_TRACE_MODULE ? &self->modules : &self->stacks, record->numbers[0], (uint64_t)made + 1);
}

static void apply_whereabouts(weir_reader *self, int type)
{
    trace *made = &self->builder->made;
    uint64_t number = self->record.numbers[0];
    if (type == WEIR_TRACE_PROCESS) {
        made->rank_plus_one = number <= INT32_MAX ? (uint32_t)number : 0;
        text_mend(made->host, sizeof made->host, self->record.texts[0]);
    } else if (number - 1 < TRACE_MAX_DEVICES) {
        text_mend(made->device_buses[number - 1], sizeof *made->device_buses, self->record.texts[0]);
    }
}

static void apply_fact(weir_reader *self, int type)
{
    const uint64_t *numbers = self->record.numbers;
    if (type == WEIR_TRACE_OPTION)
        trace_builder_option(self->builder, self->record.texts[0], self->record.texts[1]);
    else if (type == WEIR_TRACE_PROGRAM_OPTION)
        trace_builder_program_option(self->builder, self->record.texts[0], self->record.texts[1]);
    else if (type == WEIR_TRACE_DEVICE)
        trace_builder_device(self->builder, device_of(numbers[0]), numbers[1]);
    else if (type == WEIR_TRACE_LABEL_NAME)
        table_set(&self->labels, numbers[0], (uint64_t)trace_builder_label(self->builder, self->record.texts[0]) + 1);
    else if (type == WEIR_TRACE_THREAD)
        self->state->event.thread = numbers[0];
    else if (type == WEIR_TRACE_TIME)
        self->state->event.milliseconds = numbers[0];
    else if (type == WEIR_TRACE_STREAM)
        self->state->event.stream = numbers[0];
    else if (type == WEIR_TRACE_LABEL)
        self->state->event.label = look_up(self, &self->labels, "label", numbers[0]);
    else if (type == WEIR_TRACE_STACK)
        self->state->event.stack = look_up(self, &self->stacks, "stack", numbers[0]);
    else if (type == WEIR_TRACE_ARENA)
        set_arena(self, numbers[0], numbers[1], self->record.texts[0]);
    else if (type == WEIR_TRACE_RUN)
        self->run = numbers[0];
    else
        source_fail(self->input, "a record of type %d is out of place; the file is damaged", type);
}

static void apply_call(weir_reader *self, trace_action action)
{
    const uint64_t *numbers = self->record.numbers;
    trace_event *event = &self->state->event;
    if (!self->state->has_arena && (action == TRACE_ALLOCATE || action == TRACE_FAILURE || action == TRACE_TRIM))
        set_arena(self, WEIR_HOST, 0, "");
    event->action = action;
    if (action == TRACE_FAILURE || action == TRACE_TRIM) {
        event->bytes = numbers[0];
        event->alignment_log2 = alignment_of(numbers[1]);
    } else if (action == TRACE_SYNCHRONIZE || action == TRACE_WAIT) {
        event->device = device_of(numbers[0]);
        event->other_stream = numbers[1];
        event->other_device = device_of(numbers[2]);
    } else {
        event->address = numbers[0];
        event->bytes = numbers[1];
        event->alignment_log2 = alignment_of(numbers[2]);
    }
    trace_builder_add(self->builder, event);
}

static void apply_lone_call(weir_reader *self, trace_action action)
{
    char options[sizeof self->record.texts] = "";
    if (!self->state->has_arena && trace_action_has_arena(action))
        set_arena(self, WEIR_HOST, 0, "");
    if (action == TRACE_SET)
        snprintf(options, sizeof options, "%s=%s", self->record.texts[0], self->record.texts[1]);
    trace_event event = self->state->event;
    event.action = action;
    event.device = device_of(self->record.numbers[0]);
    event.label = trace_builder_label(self->builder, action == TRACE_CREATE ? self->record.texts[0] : options);
    trace_builder_add(self->builder, &event);
}

_Static_assert(WEIR_TRACE_FORGET - WEIR_TRACE_ALLOCATE == TRACE_FORGET, "calls have the same order in both lists");

static void apply(weir_reader *self)
{
    int type = self->record.type;
    if (type < WEIR_TRACE_ALLOCATE)
        apply_fact(self, type);
    else if (type >= WEIR_TRACE_MODULE)
        apply_definition(self, type);
    else if (type >= WEIR_TRACE_PROCESS)
        apply_whereabouts(self, type);
    else if (type == WEIR_TRACE_RELABEL)
        trace_builder_relabel(self->builder, self->record.numbers[0], self->state->event.label);
    else if (type >= WEIR_TRACE_RESTART)
        apply_lone_call(self, (trace_action)(type - WEIR_TRACE_ALLOCATE));
    else
        apply_call(self, (trace_action)(type - WEIR_TRACE_ALLOCATE));
}

static bool is_sound(const weir_reader *self)
{
    if (self->record.damage[0])
        source_fail(self->input, "%s; the file is damaged", self->record.damage);
    return !self->builder->mistake && !self->input->failed && !self->tracks.ended;
}

static void apply_tracks(weir_reader *self)
{
    for (int track; is_sound(self) && (track = tracks_next(&self->tracks, &self->record)) >= 0;) {
        self->state = &self->states[1 + track];
        self->state->event.milliseconds = self->tracks.tracks[track].clock / 1000000;
        apply(self);
    }
}

static bool read_header(weir_reader *self)
{
    source *input = self->input;
    uint64_t version = 0;
    source_fill(input, RECORD_MAX_BYTES);
    if (input->end - input->at <= WEIR_TRACE_MAGIC_BYTES)
        return source_fail(input, "the trace ends within its header");
    if (memcmp(input->at, WEIR_TRACE_MAGIC, WEIR_TRACE_MAGIC_BYTES) != 0)
        return source_fail(input, "the trace was damaged by a copy in text mode; copy it again as a binary file");
    const char *at = input->at + WEIR_TRACE_MAGIC_BYTES;
    bool whole = record_read_number(&self->record, &at, input->end, &version);
    input->at += at - input->at;
    if (!is_sound(self) || !whole || version == 0)
        return source_fail(input, "the trace ends within its header");
    if (version > WEIR_TRACE_VERSION)
        return source_fail(input, "the trace has version %" PRIu64 " and this weir reads up to %d; upgrade weir",
                           version, WEIR_TRACE_VERSION);
    return true;
}

/* True if it came to WEIR_TRACE_END. */
static bool read_records(weir_reader *self)
{
    source *input = self->input;
    for (bool whole = true; whole && is_sound(self);) {
        source_fill(input, RECORD_MAX_BYTES);
        const char *at = input->at;
        whole = record_read(&self->record, &at, input->end);
        input->at += at - input->at;
        if (whole && self->record.type == WEIR_TRACE_END)
            return true;
        if (whole && self->record.type == WEIR_TRACE_ROUND) {
            whole = tracks_read_round(&self->tracks, &self->record, input);
            apply_tracks(self);
        } else if (whole) {
            self->state = &self->states[0];
            apply(self);
        }
    }
    return false;
}

void read_weir(source *input, trace_builder *builder)
{
    weir_reader self = {.input = input, .builder = builder};
    builder->made.format = "weir";
    builder->made.has_times = true;
    if (!read_header(&self))
        return;
    bool ended = read_records(&self);
    if (ended)
        self.tracks.clock = UINT64_MAX;
    else if (self.run && input->file_bytes > 0)
        tracks_read_tail(&self.tracks, input->path, self.run);
    apply_tracks(&self);
    is_sound(&self);
    input->cut_off = input->cut_off || !ended || self.tracks.ended;
    if (ended && source_peek(input) > 0)
        source_fail(input, "more follows the end of the trace; were two files joined?");
    tracks_release(&self.tracks);
    table_release(&self.labels);
    table_release(&self.stacks);
    table_release(&self.modules);
}
