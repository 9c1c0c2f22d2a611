#include "cli/trace/builder.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/text.h"
#include "lib/base/utf8.h"
#include "weir/trace.h"

enum {
    DEFAULT_ALIGNMENT_LOG2 = 8,
    MAX_OPTIONS_BYTES = 1 << 20
};

static bool require(trace_builder *self, bool holds, const char *mistake)
{
    if (!holds && !self->mistake)
        self->mistake = mistake;
    return holds;
}

static int use_device(trace_builder *self, int device)
{
    if (!require(self, device < TRACE_MAX_DEVICES, "a device's number is over 63") || device < 0)
        device = 0;
    if (device >= self->made.device_count)
        self->made.device_count = device + 1;
    return device;
}

uint16_t trace_builder_arena(trace_builder *self, weir_kind kind, int device, const char *name)
{
    trace *made = &self->made;
    trace_arena arena = {.kind = kind, .device = kind == WEIR_HOST ? -1 : use_device(self, device)};
    text_mend_and_trim(arena.name, sizeof arena.name, name);
    char key[2 + sizeof arena.name] = {(char)(kind + 1), (char)(arena.device + 2)};
    for (size_t at = 0; arena.name[at]; at++)
        key[2 + at] = (char)tolower((unsigned char)arena.name[at]);
    size_t index = text_list_add(&self->arena_keys, key);
    if (!require(self, index < TRACE_MAX_ARENAS, "there are more than 4096 arenas"))
        return 0;
    if (index == made->arena_count) {
        made->arenas = grow_array(made->arenas, index, sizeof arena);
        self->live_by_arena = grow_array(self->live_by_arena, index, sizeof(uint64_t));
        made->arenas[made->arena_count++] = arena;
        self->live_by_arena[index] = 0;
    }
    return (uint16_t)index;
}

uint32_t trace_builder_label(trace_builder *self, const char *text)
{
    char mended[WEIR_TRACE_MAX_TEXT + 1];
    if (self->labels.count == 0)
        text_list_add(&self->labels, "");
    if (!*text)
        return 0;
    text_mend_and_trim(mended, sizeof mended, text);
    return (uint32_t)text_list_add(&self->labels, mended);
}

uint32_t trace_builder_place(trace_builder *self, const char *function, const char *file, uint64_t line)
{
    char text[256];
    weir_format(text, sizeof text, "%.120s (%.100s:%" PRIu64 ")", function, basename(file), line);
    return trace_builder_label(self, text);
}

static void append_option(trace_builder *self, char **list, size_t *list_length, const char *name, const char *value)
{
    size_t length = *list_length;
    size_t room = strlen(name) + strlen(value) + sizeof ",=";
    if (!require(self, length + room <= MAX_OPTIONS_BYTES, "the options take more than 1 MiB") ||
        !require(self, !strchr(name, ',') && !strchr(value, ','), "an option holds a comma"))
        return;
    *list = resize_array(*list, length + room, 1);
    char *end = *list + length;
    snprintf(end, room, "%s%s=%s", length ? "," : "", name, value);
    text_mend_and_trim(end, room, end);
    *list_length += strlen(end);
}

void trace_builder_option(trace_builder *self, const char *name, const char *value)
{
    append_option(self, &self->made.options, &self->options_length, name, value);
}

void trace_builder_program_option(trace_builder *self, const char *name, const char *value)
{
    if (!self->last_restart) {
        append_option(self, &self->made.program_options, &self->program_options_length, name, value);
        return;
    }
    trace_call *restart = &self->made.calls[self->last_restart - 1];
    const char *earlier = restart->label ? self->labels.texts[restart->label] : "";
    size_t length = strlen(earlier);
    char *list = memcpy(resize_array(NULL, length + 1, 1), earlier, length + 1);
    append_option(self, &list, &length, name, value);
    if (require(self, length <= WEIR_TRACE_MAX_TEXT, "the options of a restart take more than 4095 bytes"))
        restart->label = trace_builder_label(self, list);
    free(list);
}

void trace_builder_device(trace_builder *self, int device, uint64_t bytes)
{
    if (device >= 0)
        self->made.device_bytes[use_device(self, device)] = bytes;
}

static uint32_t find_thread(trace_builder *self, uint64_t id)
{
    uint64_t found = table_get(&self->threads, id);
    if (!found)
        table_set(&self->threads, id, found = ++self->made.thread_count);
    return (uint32_t)(found - 1);
}

static void add_stream(trace *made, trace_stream stream)
{
    made->streams = grow_array(made->streams, made->stream_count, sizeof stream);
    made->streams[made->stream_count++] = stream;
}

static uint32_t find_stream(trace_builder *self, uint64_t handle, int device, uint32_t thread)
{
    if (self->made.stream_count == 0)
        add_stream(&self->made, (trace_stream){0});
    if (handle == TRACE_NO_STREAM)
        return 0;
    device = use_device(self, device);
    bool is_default = handle == TRACE_DEFAULT_STREAM;
    hash_table *known = handle > TRACE_THREAD_STREAM ? &self->streams : &self->default_streams;
    uint64_t owner = is_default ? 0 : (uint64_t)thread + 1;
    uint64_t key = handle > TRACE_THREAD_STREAM ? handle : owner * TRACE_MAX_DEVICES + (uint64_t)device;
    uint64_t found = table_get(known, key);
    if (!found) {
        add_stream(&self->made, (trace_stream){handle, device, is_default});
        table_set(known, key, found = self->made.stream_count);
    }
    return (uint32_t)(found - 1);
}

static uint32_t find_time(trace_builder *self, uint64_t milliseconds)
{
    if (self->made.call_count == 0)
        self->first_milliseconds = milliseconds;
    if (milliseconds > self->last_milliseconds)
        self->last_milliseconds = milliseconds;
    uint64_t elapsed = self->last_milliseconds - self->first_milliseconds;
    return elapsed < UINT32_MAX ? (uint32_t)elapsed : UINT32_MAX;
}

static trace_call *append(trace_builder *self, const trace_event *event, const trace_slot *block, int device)
{
    trace *made = &self->made;
    uint32_t milliseconds = find_time(self, event->milliseconds);
    uint32_t thread = find_thread(self, event->thread);
    bool has_stream = event->action != TRACE_FREE_IDLE && event->action < TRACE_TRIM;
    uint32_t stream = find_stream(self, has_stream ? event->stream : TRACE_NO_STREAM, device, thread);
    if (block->stack && !made->call_stacks)
        made->call_stacks = zeroed_array(2 * made->call_count + 1, sizeof *made->call_stacks);
    if (made->call_stacks) {
        made->call_stacks = grow_array(made->call_stacks, made->call_count, sizeof *made->call_stacks);
        made->call_stacks[made->call_count] = block->stack;
    }
    made->calls = grow_array(made->calls, made->call_count, sizeof(trace_call));
    made->calls[made->call_count] = (trace_call){.bytes = block->bytes,
                                                 .stream = stream,
                                                 .label = block->label,
                                                 .milliseconds = milliseconds,
                                                 .thread = thread,
                                                 .arena = block->arena,
                                                 .action = (uint8_t)event->action,
                                                 .alignment_log2 = block->alignment_log2};
    return &made->calls[made->call_count++];
}

/* Accounts for the last call. */
static void change_live_bytes(trace_builder *self, uint16_t index, uint64_t before, uint64_t after)
{
    trace_arena *arena = &self->made.arenas[index];
    self->live_by_arena[index] += after - before;
    self->live_by_kind[arena->kind] += after - before;
    require(self, self->live_by_kind[arena->kind] <= INT64_MAX / 4, "the live blocks add up to 2 EiB or more");
    if (self->live_by_arena[index] > arena->peak_live_bytes) {
        arena->peak_live_bytes = self->live_by_arena[index];
        arena->peak_call = self->made.call_count - 1;
    }
    if (self->live_by_kind[arena->kind] > self->made.peak_live_bytes[arena->kind])
        self->made.peak_live_bytes[arena->kind] = self->live_by_kind[arena->kind];
}

static void add_block_call(trace_builder *self, const trace_event *event)
{
    bool frees = event->action == TRACE_FREE || event->action == TRACE_FREE_IDLE;
    uint64_t found = frees ? table_set(&self->blocks, event->address, 0) : table_get(&self->blocks, event->address);
    if (!found) {
        self->unknown_calls += event->address != 0;
        return;
    }
    uint32_t slot = (uint32_t)(found - 1);
    trace_slot block = self->slots[slot];
    trace_call *call = append(self, event, &block, self->made.arenas[block.arena].device);
    call->slot = slot;
    self->slots[slot].was_used = true;
    if (frees) {
        self->spare_slots[self->spare_count++] = slot;
        change_live_bytes(self, block.arena, block.bytes, 0);
    } else if (event->action == TRACE_RESIZE) {
        call->bytes = self->slots[slot].bytes = event->bytes;
        change_live_bytes(self, block.arena, block.bytes, event->bytes);
    }
}

static uint32_t take_slot(trace_builder *self)
{
    if (self->spare_count > 0)
        return self->spare_slots[--self->spare_count];
    self->spare_slots = grow_array(self->spare_slots, self->made.slot_count, sizeof(uint32_t));
    self->slots = grow_array(self->slots, self->made.slot_count, sizeof(trace_slot));
    return self->made.slot_count++;
}

static void add_request(trace_builder *self, const trace_event *event)
{
    bool allocates = event->action == TRACE_ALLOCATE;
    if (event->bytes == 0 || (allocates && event->address == 0) ||
        !require(self, event->alignment_log2 <= TRACE_MAX_ALIGNMENT_LOG2, "an alignment is over 1 GiB"))
        return;
    if (allocates && trace_builder_is_live(self, event->address)) {
        trace_event release = *event;
        release.action = TRACE_FREE;
        release.stream = TRACE_NO_STREAM;
        add_block_call(self, &release);
        self->missing_frees++;
    }
    uint8_t alignment_log2 = event->alignment_log2 == DEFAULT_ALIGNMENT_LOG2 ? 0 : event->alignment_log2;
    trace_slot block = {.bytes = event->bytes,
                        .label = event->label,
                        .arena = event->arena,
                        .alignment_log2 = alignment_log2,
                        .stack = event->stack,
                        .call = (uint32_t)self->made.call_count};
    uint32_t slot = allocates ? take_slot(self) : 0;
    append(self, event, &block, self->made.arenas[event->arena].device)->slot = slot;
    if (allocates) {
        self->slots[slot] = block;
        table_set(&self->blocks, event->address, (uint64_t)slot + 1);
        change_live_bytes(self, event->arena, 0, event->bytes);
    }
}

static void add_wait(trace_builder *self, const trace_event *event)
{
    if (event->stream == TRACE_NO_STREAM || event->other_stream == TRACE_NO_STREAM)
        return;
    trace_call *call = append(self, event, &(trace_slot){0}, event->device);
    call->bytes = find_stream(self, event->other_stream, event->other_device, call->thread);
}

/* Those of one device or, with -1, all. */
static void free_blocks(trace_builder *self, const trace_event *event, int device)
{
    trace_event step = {.action = TRACE_FREE_IDLE, .thread = event->thread, .milliseconds = event->milliseconds};
    hash_table live = self->blocks;
    self->blocks = (hash_table){0};
    for (size_t at = 0; at < live.capacity; at++) {
        uint64_t found = live.entries[at].value;
        if (!found)
            continue;
        step.address = live.entries[at].key;
        table_set(&self->blocks, step.address, found);
        if (device < 0 || self->made.arenas[self->slots[found - 1].arena].device == device)
            add_block_call(self, &step);
    }
    table_release(&live);
}

static void add_lone_call(trace_builder *self, const trace_event *event)
{
    trace_action action = event->action;
    trace_slot facts = {.label = action == TRACE_DESTROY || action == TRACE_FORGET ? 0 : event->label};
    if (trace_action_has_arena(action)) {
        trace_arena *arena = &self->made.arenas[facts.arena = event->arena];
        if (!require(self, arena->name[0] != '\0', "a default arena is created or destroyed") ||
            !require(self, self->live_by_arena[facts.arena] == 0, "an arena with live blocks is created or destroyed"))
            return;
        arena->is_created |= action == TRACE_CREATE;
    } else if (action == TRACE_FORGET) {
        facts.bytes = (uint64_t)use_device(self, event->device);
        free_blocks(self, event, (int)facts.bytes);
    } else if (action == TRACE_RESTART) {
        free_blocks(self, event, -1);
        self->last_restart = self->made.call_count + 1;
    } else if (!require(self, facts.label && strchr(self->labels.texts[facts.label], '='),
                        "an option that is set is not like name=value")) {
        return;
    }
    append(self, event, &facts, 0);
}

void trace_builder_add(trace_builder *self, const trace_event *event)
{
    trace_action action = event->action;
    bool sizes_block = action == TRACE_ALLOCATE || action == TRACE_RESIZE;
    if (!require(self, !sizes_block || event->bytes <= INT64_MAX / 4, "a block has 2 EiB or more") ||
        !require(self, action != TRACE_RESIZE || event->bytes > 0, "a block is resized to 0 bytes") ||
        !require(self, self->made.call_count < INT32_MAX, "there are more than 2 billion calls"))
        return;
    if (action == TRACE_ALLOCATE || action == TRACE_FAILURE) {
        add_request(self, event);
    } else if (action == TRACE_SYNCHRONIZE) {
        int device = event->stream == TRACE_NO_STREAM ? use_device(self, event->device) : 0;
        append(self, event, &(trace_slot){.bytes = (uint64_t)device}, event->device);
    } else if (action == TRACE_WAIT) {
        add_wait(self, event);
    } else if (action == TRACE_TRIM) {
        append(self, event, &(trace_slot){.bytes = event->bytes, .arena = event->arena}, 0);
    } else if (trace_action_stands_alone(action)) {
        add_lone_call(self, event);
    } else {
        add_block_call(self, event);
    }
}

void trace_builder_relabel(trace_builder *self, uint64_t address, uint32_t label)
{
    uint64_t found = table_get(&self->blocks, address);
    self->unknown_calls += !found;
    if (!found)
        return;
    trace_slot *block = &self->slots[found - 1];
    block->label = label;
    for (size_t index = block->call; index < (block->was_used ? self->made.call_count : block->call + 1); index++) {
        trace_call *call = &self->made.calls[index];
        if (call->action < TRACE_SYNCHRONIZE && call->action != TRACE_FAILURE && call->slot == found - 1)
            call->label = label;
    }
}

bool trace_builder_is_live(const trace_builder *self, uint64_t address)
{
    return table_get(&self->blocks, address) != 0;
}

static char *or_empty(char *text)
{
    return text ? text : memset(resize_array(NULL, 1, 1), 0, 1);
}

trace trace_builder_finish(trace_builder *self)
{
    /* Even an empty trace has these. */
    use_device(self, 0);
    trace_builder_label(self, "");
    find_stream(self, TRACE_NO_STREAM, 0, 0);

    trace made = self->made;
    made.format = made.format ? made.format : "weir";
    made.options = or_empty(made.options);
    made.program_options = or_empty(made.program_options);
    made.labels = self->labels.texts;
    made.label_count = self->labels.count;
    table_release(&self->labels.by_hash);
    table_release(&self->blocks);
    table_release(&self->threads);
    table_release(&self->streams);
    table_release(&self->default_streams);
    text_list_release(&self->arena_keys);
    free(self->slots);
    free(self->spare_slots);
    free(self->live_by_arena);
    *self = (trace_builder){0};
    return made;
}

void trace_release(trace *loaded)
{
    text_list_release(&(text_list){.texts = loaded->labels, .count = loaded->label_count});
    free(loaded->options);
    free(loaded->program_options);
    free(loaded->calls);
    free(loaded->call_stacks);
    free(loaded->arenas);
    free(loaded->streams);
    *loaded = (trace){0};
}
