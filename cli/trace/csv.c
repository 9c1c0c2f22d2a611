/* csv.c: reads RMM's logs and the CSV of `weir convert`, also after a spreadsheet has saved them again. */
#include "cli/trace/csv.h"
#include "cli/command.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/trace/readers.h"
#include "cli/trace/sheet.h"

const char *const csv_column_names[CSV_COLUMNS] = {"Thread",    "Time",         "Action",       "Pointer", "Size",
                                                   "Stream",    "Kind",         "Device",       "Arena",   "Label",
                                                   "Alignment", "Other stream", "Other device", "Owner"};
const char *const csv_action_names[CSV_ACTIONS] = {
    "allocate", "allocate failure", "free",    "free idle", "resize", "use",    "synchronize", "wait",          "trim",
    "restart",  "create",           "destroy", "set",       "forget", "device", "option",      "program option"};

typedef struct {
    sheet table;
    trace_builder *builder;
    uint64_t clock_turns; /* In milliseconds. */
    uint64_t last_time;
    size_t bad_time_line;
    uint16_t last_arena;
} csv_reader;

static const char *cell(const csv_reader *self, csv_column column)
{
    return sheet_cell(&self->table, column);
}

static const char *text_cell(const csv_reader *self, csv_column column)
{
    const char *text = cell(self, column);
    return text + (*text == CSV_TEXT_GUARD);
}

static bool read_header(sheet *table)
{
    source *input = table->input;
    for (char *line; input->line_number < SHEET_MAX_TITLE_LINES && (line = source_line(input));) {
        const char *title = strstr(line, CSV_TITLE);
        if (title && strtoul(title + strlen(CSV_TITLE), NULL, 10) > CSV_VERSION)
            return source_fail(input, "a newer weir wrote this CSV; upgrade weir to read it");
        if (sheet_take_header(table, line))
            return true;
    }
    return source_refuse(input, "found no header with the columns Action, Pointer and Size, and it is not a trace from "
                                "weir, PyTorch, Umpire or hypre either");
}

static int read_device(csv_reader *self, csv_column column)
{
    const char *text = cell(self, column);
    uint64_t device = !*text || strcmp(text, "-1") == 0 ? 0 : sheet_count(&self->table, column);
    return device < TRACE_MAX_DEVICES ? (int)device : TRACE_MAX_DEVICES;
}

static uint64_t read_stream(csv_reader *self, csv_column column)
{
    const char *text = cell(self, column);
    if ((*text | 0x20) == 'n' && strcasecmp(text, "none") == 0)
        return TRACE_NO_STREAM;
    uint64_t handle = *text ? sheet_address(&self->table, column) : 0;
    return handle ? handle : TRACE_DEFAULT_STREAM;
}

static uint64_t read_thread(csv_reader *self)
{
    const char *text = cell(self, CSV_THREAD);
    if (!*text)
        return 0;
    return text[1] == 'x' ? sheet_address(&self->table, CSV_THREAD) : sheet_count(&self->table, CSV_THREAD);
}

static uint64_t read_time(csv_reader *self)
{
    const char *text = cell(self, CSV_TIME);
    uint64_t time;
    uint64_t period;
    if (*text && cell_time(text, &time, &period)) {
        if (time + self->clock_turns + period / 2 < self->last_time)
            self->clock_turns += period;
        self->last_time = time + self->clock_turns;
        self->builder->made.has_times = true;
    } else if (*text && self->bad_time_line == 0) {
        self->bad_time_line = self->table.input->line_number;
    }
    return self->last_time;
}

static uint8_t read_alignment(csv_reader *self)
{
    uint64_t alignment = *cell(self, CSV_ALIGNMENT) ? sheet_count(&self->table, CSV_ALIGNMENT) : 0;
    if (alignment & (alignment - 1))
        sheet_refuse(&self->table, CSV_ALIGNMENT, "expected a power of two");
    return alignment ? (uint8_t)__builtin_ctzll(alignment) : 0;
}

static uint16_t read_arena(csv_reader *self)
{
    const char *text = cell(self, CSV_KIND);
    size_t kind = *text ? find_name(command_kind_names, WEIR_PINNED + 1, text) : WEIR_DEVICE;
    if (kind > WEIR_PINNED) {
        sheet_refuse(&self->table, CSV_KIND, "expected device, managed, pinned or host");
        kind = WEIR_DEVICE;
    }
    int device = read_device(self, CSV_DEVICE);
    const char *name = text_cell(self, CSV_ARENA);
    const trace_arena *last = self->builder->made.arenas ? &self->builder->made.arenas[self->last_arena] : NULL;
    if (!last || last->kind != kind || last->device != device || strcmp(last->name, name) != 0)
        self->last_arena = trace_builder_arena(self->builder, (weir_kind)kind, device, name);
    return self->last_arena;
}

static void read_request(csv_reader *self, trace_event *event)
{
    event->bytes = sheet_count(&self->table, CSV_SIZE);
    event->arena = read_arena(self);
    event->label = trace_builder_label(self->builder, text_cell(self, CSV_LABEL));
    if (self->builder->made.stacks && *cell(self, CSV_OWNER))
        event->stack = stack_from_owner(self->builder->made.stacks, text_cell(self, CSV_OWNER));
    event->alignment_log2 = read_alignment(self);
    if (event->action == TRACE_ALLOCATE && event->bytes > 0 && trace_builder_is_live(self->builder, event->address))
        source_fail(self->table.input,
                    "%s is allocated again before it is freed; are rows missing, repeated or sorted?",
                    cell(self, CSV_POINTER));
}

static void read_call(csv_reader *self, trace_action action)
{
    trace_event event = {.action = action, .thread = read_thread(self), .milliseconds = read_time(self)};
    if (action < TRACE_SYNCHRONIZE && action != TRACE_FAILURE)
        event.address = sheet_address(&self->table, CSV_POINTER);
    if (action == TRACE_ALLOCATE || action == TRACE_FAILURE) {
        read_request(self, &event);
    } else if (action == TRACE_RESIZE || action == TRACE_TRIM) {
        event.bytes = sheet_count(&self->table, CSV_SIZE);
        event.arena = action == TRACE_TRIM ? read_arena(self) : 0;
    } else if (action == TRACE_SYNCHRONIZE || action == TRACE_WAIT) {
        event.device = read_device(self, CSV_DEVICE);
        event.other_stream = read_stream(self, CSV_OTHER_STREAM);
        event.other_device = read_device(self, CSV_OTHER_DEVICE);
    } else if (trace_action_stands_alone(action)) {
        event.device = read_device(self, CSV_DEVICE);
        event.arena = trace_action_has_arena(action) ? read_arena(self) : 0;
        event.label = trace_builder_label(self->builder, text_cell(self, CSV_LABEL));
    } else if (*cell(self, CSV_SIZE) && sheet_count(&self->table, CSV_SIZE) == 0 &&
               !trace_builder_is_live(self->builder, event.address)) {
        return; /* Its allocation was of no bytes, and was left out. */
    }
    event.stream = read_stream(self, CSV_STREAM);
    if (!self->table.input->failed)
        trace_builder_add(self->builder, &event);
}

static void read_option(csv_reader *self, bool is_the_programs)
{
    char *name = (char *)text_cell(self, CSV_LABEL);
    char *equals = strchr(name, '=');
    if (!equals) {
        sheet_refuse(&self->table, CSV_LABEL, "expected an option as name=value");
        return;
    }
    *equals = '\0';
    (is_the_programs ? trace_builder_program_option : trace_builder_option)(self->builder, name, equals + 1);
}

static void read_row(csv_reader *self)
{
    const char *text = cell(self, CSV_ACTION);
    size_t action = find_name(csv_action_names, CSV_ACTIONS, text);
    /* Only a row with no action can be a comment: a spreadsheet's #N/A may start a good one. Joined logs repeat the
     * header. */
    if (action == CSV_ACTIONS &&
        (self->table.row.cells[0][0] == '#' || strcasecmp(text, csv_column_names[CSV_ACTION]) == 0))
        return;
    if (!sheet_row_fits(&self->table))
        return;
    if (action == CSV_ACTIONS)
        sheet_refuse(&self->table, CSV_ACTION,
                     "expected allocate, free, allocate failure or another that weir convert writes");
    else if (action == CSV_DEVICE_ROW)
        trace_builder_device(self->builder, read_device(self, CSV_DEVICE), sheet_count(&self->table, CSV_SIZE));
    else if (action == CSV_OPTION_ROW || action == CSV_PROGRAM_OPTION_ROW)
        read_option(self, action == CSV_PROGRAM_OPTION_ROW);
    else
        read_call(self, (trace_action)action);
}

static void drop_times(csv_reader *self)
{
    trace *made = &self->builder->made;
    source_note(self->table.input, "the times are left out, since Time on line %zu is not like 12:34:56.789",
                self->bad_time_line);
    made->has_times = false;
    for (size_t index = 0; index < made->call_count; index++)
        made->calls[index].milliseconds = 0;
}

void read_csv(source *input, trace_builder *builder)
{
    unsigned needed = 1U << CSV_ACTION | 1U << CSV_POINTER | 1U << CSV_SIZE;
    csv_reader self = {
        .table = {.input = input, .names = csv_column_names, .name_count = CSV_COLUMNS, .needed = needed},
        .builder = builder};
    builder->made.format = "csv";
    if (!read_header(&self.table))
        return;
    while (!builder->mistake && sheet_next_row(&self.table))
        read_row(&self);
    if (self.bad_time_line > 0 && !input->failed)
        drop_times(&self);
}
