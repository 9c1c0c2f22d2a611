/* weir.c: reads the format that include/weir/trace.h describes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/trace/readers.h"
#include "weir/trace.h"

enum {
    MOST_NUMBERS = 3,
    MOST_TEXTS = 2
};

/* A letter for each field: a number, an alignment or a text. */
static const char *const layouts[] = {
    [WEIR_TRACE_END] = "",          [WEIR_TRACE_OPTION] = "tt",  [WEIR_TRACE_DEVICE] = "nn",
    [WEIR_TRACE_LABEL_NAME] = "nt", [WEIR_TRACE_THREAD] = "n",   [WEIR_TRACE_TIME] = "n",
    [WEIR_TRACE_STREAM] = "n",      [WEIR_TRACE_LABEL] = "n",    [WEIR_TRACE_ARENA] = "nnt",
    [WEIR_TRACE_ALLOCATE] = "nna",  [WEIR_TRACE_FAILURE] = "na", [WEIR_TRACE_FREE] = "n",
    [WEIR_TRACE_FREE_IDLE] = "n",   [WEIR_TRACE_RESIZE] = "nn",  [WEIR_TRACE_USE] = "n",
    [WEIR_TRACE_SYNCHRONIZE] = "n", [WEIR_TRACE_WAIT] = "nnn",   [WEIR_TRACE_TRIM] = "n",
    [WEIR_TRACE_RESTART] = "",      [WEIR_TRACE_CREATE] = "t",   [WEIR_TRACE_DESTROY] = "",
    [WEIR_TRACE_SET] = "tt",        [WEIR_TRACE_FORGET] = "n",   [WEIR_TRACE_PROGRAM_OPTION] = "tt"};

typedef struct {
    source *input;
    trace_builder *builder;
    uint64_t numbers[MOST_NUMBERS];
    char texts[MOST_TEXTS][WEIR_TRACE_MAX_TEXT + 1];
    trace_event state;
    bool has_arena;
    hash_table labels; /* The trace's label plus one, by the file's. */
} weir_reader;

static bool read_number(source *input, uint64_t *number)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        int byte = source_byte(input);
        if (byte == SOURCE_END)
            return false;
        if (shift == 63 && byte > 1)
            return source_fail(input, "a number has more than 64 bits; the file is damaged");
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            *number = value;
            return true;
        }
    }
}

static bool read_text(source *input, char *text)
{
    uint64_t length = 0;
    if (!read_number(input, &length))
        return false;
    if (length > WEIR_TRACE_MAX_TEXT)
        return source_fail(input, "a text is longer than %d bytes; the file is damaged", WEIR_TRACE_MAX_TEXT);
    if (!source_fill(input, length))
        return false;
    memcpy(text, input->at, length);
    text[length] = '\0';
    input->at += length;
    return true;
}

/* False if the record is not whole. */
static bool read_fields(weir_reader *self, int type)
{
    const char *layout = (size_t)type < sizeof layouts / sizeof *layouts ? layouts[type] : NULL;
    if (!layout)
        return source_fail(self->input, "there is no record of type %d; the file is damaged", type);
    bool ends_in_zero = false;
    for (size_t numbers = 0, texts = 0; *layout; layout++) {
        if (*layout == 't' ? !read_text(self->input, self->texts[texts++])
                           : !read_number(self->input, &self->numbers[numbers++]))
            return false;
        ends_in_zero = *layout == 'a' ? ends_in_zero : self->input->at[-1] == 0;
    }
    /* Padding can fill up a part record, so one that runs into zeroes is dropped. A zero alignment does no harm. */
    return !ends_in_zero || source_peek(self->input) != 0;
}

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
    self->state.arena = trace_builder_arena(self->builder, (weir_kind)kind, device_of(device), name);
    self->has_arena = true;
}

static void set_label(weir_reader *self, uint64_t label)
{
    uint64_t found = label ? table_get(&self->labels, label) : 1;
    if (found)
        self->state.label = (uint32_t)(found - 1);
    else
        source_fail(self->input, "label %" PRIu64 " has no name; the file is damaged", label);
}

static void apply_fact(weir_reader *self, int type)
{
    const uint64_t *numbers = self->numbers;
    if (type == WEIR_TRACE_OPTION)
        trace_builder_option(self->builder, self->texts[0], self->texts[1]);
    else if (type == WEIR_TRACE_PROGRAM_OPTION)
        trace_builder_program_option(self->builder, self->texts[0], self->texts[1]);
    else if (type == WEIR_TRACE_DEVICE)
        trace_builder_device(self->builder, device_of(numbers[0]), numbers[1]);
    else if (type == WEIR_TRACE_LABEL_NAME)
        table_set(&self->labels, numbers[0], (uint64_t)trace_builder_label(self->builder, self->texts[0]) + 1);
    else if (type == WEIR_TRACE_THREAD)
        self->state.thread = numbers[0];
    else if (type == WEIR_TRACE_TIME)
        self->state.milliseconds = numbers[0];
    else if (type == WEIR_TRACE_STREAM)
        self->state.stream = numbers[0];
    else if (type == WEIR_TRACE_LABEL)
        set_label(self, numbers[0]);
    else
        set_arena(self, numbers[0], numbers[1], self->texts[0]);
}

static void apply_call(weir_reader *self, trace_action action)
{
    const uint64_t *numbers = self->numbers;
    trace_event *event = &self->state;
    if (!self->has_arena && (action == TRACE_ALLOCATE || action == TRACE_FAILURE || action == TRACE_TRIM))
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
    char options[sizeof self->texts] = "";
    if (!self->has_arena && trace_action_has_arena(action))
        set_arena(self, WEIR_HOST, 0, "");
    if (action == TRACE_SET)
        snprintf(options, sizeof options, "%s=%s", self->texts[0], self->texts[1]);
    trace_event event = self->state;
    event.action = action;
    event.device = device_of(self->numbers[0]);
    event.label = trace_builder_label(self->builder, action == TRACE_CREATE ? self->texts[0] : options);
    trace_builder_add(self->builder, &event);
}

_Static_assert(WEIR_TRACE_FORGET - WEIR_TRACE_ALLOCATE == TRACE_FORGET, "calls have the same order in both lists");

static bool read_header(source *input)
{
    uint64_t version = 0;
    if (!source_fill(input, WEIR_TRACE_MAGIC_BYTES + 1))
        return source_fail(input, "the trace ends within its header");
    if (memcmp(input->at, WEIR_TRACE_MAGIC, WEIR_TRACE_MAGIC_BYTES) != 0)
        return source_fail(input, "the trace was damaged by a copy in text mode; copy it again as a binary file");
    input->at += WEIR_TRACE_MAGIC_BYTES;
    if (!read_number(input, &version) || version == 0)
        return source_fail(input, "the trace ends within its header");
    if (version > WEIR_TRACE_VERSION)
        return source_fail(input, "the trace has version %" PRIu64 " and this weir reads up to %d; upgrade weir",
                           version, WEIR_TRACE_VERSION);
    return true;
}

void read_weir(source *input, trace_builder *builder)
{
    weir_reader self = {.input = input, .builder = builder};
    builder->made.format = "weir";
    builder->made.has_times = true;
    if (!read_header(input))
        return;
    int type = 0;
    while (!builder->mistake && (type = source_byte(input)) > WEIR_TRACE_END && read_fields(&self, type)) {
        if (type < WEIR_TRACE_ALLOCATE)
            apply_fact(&self, type);
        else if (type >= WEIR_TRACE_RESTART)
            apply_lone_call(&self, (trace_action)(type - WEIR_TRACE_ALLOCATE));
        else
            apply_call(&self, (trace_action)(type - WEIR_TRACE_ALLOCATE));
    }
    input->cut_off = input->cut_off || type != WEIR_TRACE_END;
    if (type == WEIR_TRACE_END && source_peek(input) > 0)
        source_fail(input, "more follows the end of the trace; were two files joined?");
    table_release(&self.labels);
}
