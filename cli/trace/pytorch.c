/* pytorch.c: reads the snapshots of PyTorch's caching allocator.
 *
 * A snapshot has a history for each device, which may lack its start, and the blocks as they were at the end. A block
 * counts as live until `free_completed`, which comes after `free_requested` once other streams are done with it. */
#include <fnmatch.h>
#include <string.h>

#include "cli/trace/readers.h"
#include "cli/trace/sheet.h"
#include "cli/trace/tree.h"

#define EARLY_LABEL "(before the history)"

/* What the history last says of an address. */
enum {
    UNSEEN,
    LIVE,
    FREED
};

typedef struct {
    tree data;
    trace_builder *builder;
    tree_value histories[TRACE_MAX_DEVICES];
    int device_count;
    const char *unknown_action;
    bool has_early_blocks;
    hash_table states;
    hash_table frames;             /* A rank and a label, plus one, for each frame and each stack that was looked at. */
    hash_table stacks;             /* A frame or a stack of the store, plus one, likewise. */
    uint64_t start;                /* In milliseconds. */
    int arenas[TRACE_MAX_DEVICES]; /* Plus one. */
} snapshot;

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

/* The program's own Python is best. Autograd's threads run none, but their C++ frames name the operation. */
static uint64_t rank_frame(const char *function, const char *file)
{
    if (ends_with(file, ".py") || *file == '<')
        return strstr(file, "/torch/") || strncmp(file, "torch/", strlen("torch/")) == 0 ? 2 : 3;
    return strstr(function, "Backward") ? 1 : 0;
}

/* The rank is above bit 32, and the label below. */
static uint64_t judge_frame(snapshot *self, tree_value frame)
{
    uint64_t known = table_get(&self->frames, frame);
    if (known)
        return known - 1;
    const char *function = tree_text(&self->data, tree_get(&self->data, frame, "name"));
    const char *file = tree_text(&self->data, tree_get(&self->data, frame, "filename"));
    uint64_t line = (uint64_t)tree_integer(&self->data, tree_get(&self->data, frame, "line"));
    uint64_t rank = rank_frame(function, file);
    uint64_t verdict = rank ? rank << 32 | trace_builder_place(self->builder, function, file, line) : 0;
    table_set(&self->frames, frame, verdict + 1);
    return verdict;
}

/* Frames go from the innermost outwards. */
static uint32_t find_label(snapshot *self, tree_value owner)
{
    const char *chosen = tree_text(&self->data, tree_get(&self->data, owner, "user_metadata"));
    tree_value stack = tree_get(&self->data, owner, "frames");
    if (*chosen || tree_length(&self->data, stack) == 0)
        return trace_builder_label(self->builder, chosen);
    uint64_t known = table_get(&self->frames, stack);
    if (known)
        return (uint32_t)(known - 1);
    uint64_t best = 0;
    for (size_t index = 0; index < tree_length(&self->data, stack) && best >> 32 < 3; index++) {
        uint64_t verdict = judge_frame(self, tree_item(&self->data, stack, index));
        best = verdict >> 32 > best >> 32 ? verdict : best;
    }
    table_set(&self->frames, stack, best + 1);
    return (uint32_t)best;
}

/* The unwinder, the allocator and the interpreter are in every stack, and tell nothing. */
static bool is_machinery(const char *function, const char *file)
{
    static const char *const functions[] = {
        "torch::unwind::*", "torch::CapturedTraceback*",          "*::gather_with_cpp*",
        "gather_with_cpp*", "c10::cuda::CUDACachingAllocator::*", "_Py*",
        "Py[A-Z_]*"};
    static const char *const files[] = {"*/Python/*.[ch]", "*/Objects/*.[ch]", "*/Modules/*.[ch]", "*/Include/*.h"};
    bool found = false;
    for (size_t index = 0; index < sizeof functions / sizeof *functions; index++)
        found |= fnmatch(functions[index], function, 0) == 0 && !ends_with(file, ".py");
    for (size_t index = 0; index < sizeof files / sizeof *files; index++)
        found |= fnmatch(files[index], file, 0) == 0;
    return found;
}

static uint32_t push_frame(snapshot *self, uint32_t caller, tree_value frame)
{
    stack_store *stacks = self->builder->made.stacks;
    uint64_t known = table_get(&self->stacks, frame);
    if (!known) {
        const char *function = tree_text(&self->data, tree_get(&self->data, frame, "name"));
        const char *file = tree_text(&self->data, tree_get(&self->data, frame, "filename"));
        uint64_t line = (uint64_t)tree_integer(&self->data, tree_get(&self->data, frame, "line"));
        uint64_t rank = rank_frame(function, file);
        known = is_machinery(function, file)
                    ? UINT64_MAX
                    : 1 + (uint64_t)stack_add_frame(stacks, function, strcmp(file, "??") ? file : "", line,
                                                    rank == 0 || rank == 2);
        table_set(&self->stacks, frame, known);
    }
    return known == UINT64_MAX ? caller : stack_push(stacks, caller, (uint32_t)(known - 1));
}

static uint32_t find_stack(snapshot *self, tree_value owner)
{
    tree_value frames = tree_get(&self->data, owner, "frames");
    size_t count = self->builder->made.stacks ? tree_length(&self->data, frames) : 0;
    uint64_t key = (uint64_t)frames << 32;
    uint64_t known = count ? table_get(&self->stacks, key) : 1;
    if (known)
        return (uint32_t)(known - 1);
    uint32_t stack = 0;
    for (count = count < STACK_MAX_DEPTH ? count : STACK_MAX_DEPTH; count > 0; count--)
        stack = push_frame(self, stack, tree_item(&self->data, frames, count - 1));
    table_set(&self->stacks, key, (uint64_t)stack + 1);
    return stack;
}

static uint64_t need_number(snapshot *self, tree_value owner, const char *key)
{
    tree_value value = tree_get(&self->data, owner, key);
    tree_claim(&self->data, value, TREE_INTEGER, key);
    return (uint64_t)tree_integer(&self->data, value);
}

static uint64_t number_or(snapshot *self, tree_value owner, const char *key, uint64_t otherwise)
{
    return tree_get(&self->data, owner, key) ? need_number(self, owner, key) : otherwise;
}

/* Histories are merged by clocks that may tie, so the devices' addresses are kept apart. */
static trace_event describe(snapshot *self, int device, uint64_t address, uint64_t bytes, uint64_t stream)
{
    if (!self->arenas[device])
        self->arenas[device] = trace_builder_arena(self->builder, WEIR_DEVICE, device, "") + 1;
    return (trace_event){.address = address ^ (uint64_t)device << 58,
                         .bytes = bytes,
                         .stream = stream ? stream : TRACE_DEFAULT_STREAM,
                         .milliseconds = self->start,
                         .arena = (uint16_t)(self->arenas[device] - 1)};
}

/* False for an entry that is no call. */
static bool read_entry(snapshot *self, int device, tree_value entry, trace_event *event)
{
    static const char *const names[] = {"alloc",          "free_completed", "oom",
                                        "free_requested", "segment_alloc",  "segment_free",
                                        "segment_map",    "segment_unmap",  "snapshot"};
    static const trace_action actions[] = {TRACE_ALLOCATE, TRACE_FREE, TRACE_FAILURE};
    const char *name = tree_text(&self->data, tree_get(&self->data, entry, "action"));
    size_t index = find_name(names, sizeof names / sizeof *names, name);
    if (index == sizeof names / sizeof *names)
        self->unknown_action = name;
    if (index >= sizeof actions / sizeof *actions)
        return false;
    trace_action action = actions[index];
    *event = describe(self, device, action == TRACE_FAILURE ? 0 : need_number(self, entry, "addr"),
                      need_number(self, entry, "size"), number_or(self, entry, "stream", 0));
    event->action = action;
    return true;
}

static uint64_t time_of(snapshot *self, int device, size_t index)
{
    return number_or(self, tree_item(&self->data, self->histories[device], index), "time_us", 0);
}

static bool is_going(const snapshot *self)
{
    return !self->data.input->failed && !self->builder->mistake;
}

static void add_early_block(snapshot *self, trace_event event)
{
    self->has_early_blocks = true;
    event.action = TRACE_ALLOCATE;
    event.label = event.label ? event.label : trace_builder_label(self->builder, EARLY_LABEL);
    trace_builder_add(self->builder, &event);
}

/* Adds the blocks that the history frees without having allocated them. */
static void survey_history(snapshot *self, int device)
{
    tree_value history = self->histories[device];
    for (size_t index = 0; index < tree_length(&self->data, history) && is_going(self); index++) {
        trace_event event;
        tree_value entry = tree_item(&self->data, history, index);
        if (!tree_claim(&self->data, entry, TREE_DICT, "an entry of device_traces") ||
            !tree_claim(&self->data, tree_get(&self->data, entry, "action"), TREE_TEXT, "an entry's action") ||
            !read_entry(self, device, entry, &event) || event.action == TRACE_FAILURE)
            continue;
        bool frees = event.action == TRACE_FREE;
        if (table_set(&self->states, event.address, frees ? FREED : LIVE) == UNSEEN && frees)
            add_early_block(self, event);
    }
}

/* Adds the segment's live blocks whose addresses are in the given state. */
static void add_blocks(snapshot *self, tree_value segment, uint64_t state)
{
    tree_value blocks = tree_get(&self->data, segment, "blocks");
    if (state == UNSEEN && !tree_claim(&self->data, blocks, TREE_LIST, "a segment's list of blocks"))
        return;
    uint64_t device = number_or(self, segment, "device", 0);
    uint64_t stream = number_or(self, segment, "stream", 0);
    uint64_t address = need_number(self, segment, "address");
    if (device >= TRACE_MAX_DEVICES)
        source_refuse(self->data.input, "a segment's device is not from 0 to 63");
    for (size_t index = 0; index < tree_length(&self->data, blocks) && is_going(self); index++) {
        tree_value block = tree_item(&self->data, blocks, index);
        if (state == UNSEEN && !tree_claim(&self->data, block, TREE_DICT, "a block"))
            return;
        uint64_t bytes = need_number(self, block, "size");
        address = number_or(self, block, "address", address);
        trace_event event =
            describe(self, (int)device, address, number_or(self, block, "requested_size", bytes), stream);
        address += bytes;
        tree_value use = tree_get(&self->data, block, "state");
        if (!tree_claim(&self->data, use, TREE_TEXT, "a block's state") ||
            strncmp(tree_text(&self->data, use), "active", strlen("active")) != 0 ||
            table_get(&self->states, event.address) != state)
            continue;
        event.label = find_label(self, block);
        event.stack = find_stack(self, block);
        if (state == UNSEEN)
            add_early_block(self, event);
        else
            trace_builder_add(self->builder, &event);
    }
}

static void add_segments(snapshot *self, tree_value segments, uint64_t state)
{
    for (size_t index = 0; index < tree_length(&self->data, segments) && is_going(self); index++) {
        tree_value segment = tree_item(&self->data, segments, index);
        if (state != UNSEEN || tree_claim(&self->data, segment, TREE_DICT, "a segment"))
            add_blocks(self, segment, state);
    }
}

static void merge_histories(snapshot *self)
{
    size_t next[TRACE_MAX_DEVICES] = {0};
    uint64_t times[TRACE_MAX_DEVICES] = {0};
    for (int device = 0; device < self->device_count; device++)
        times[device] = time_of(self, device, 0);
    while (is_going(self)) {
        int first = -1;
        for (int device = 0; device < self->device_count; device++) {
            if (next[device] < tree_length(&self->data, self->histories[device]) &&
                (first < 0 || times[device] < times[first]))
                first = device;
        }
        if (first < 0)
            return;
        trace_event event;
        tree_value entry = tree_item(&self->data, self->histories[first], next[first]++);
        if (read_entry(self, first, entry, &event)) {
            event.milliseconds = times[first] / 1000;
            event.label = event.action == TRACE_FREE ? 0 : find_label(self, entry);
            event.stack = event.action == TRACE_FREE ? 0 : find_stack(self, entry);
            trace_builder_add(self->builder, &event);
        }
        times[first] = time_of(self, first, next[first]);
    }
}

/* False if they are all empty. */
static bool find_histories(snapshot *self, tree_value histories)
{
    bool any = false;
    if (histories && !tree_claim(&self->data, histories, TREE_LIST, "device_traces"))
        return false;
    if (tree_length(&self->data, histories) > TRACE_MAX_DEVICES)
        source_refuse(self->data.input, "there are more than 64 devices");
    for (int device = 0; (size_t)device < tree_length(&self->data, histories) && is_going(self); device++) {
        tree_value history = tree_item(&self->data, histories, (size_t)device);
        self->histories[self->device_count++] = history;
        if (!tree_claim(&self->data, history, TREE_LIST, "a device's history") || !tree_length(&self->data, history))
            continue;
        uint64_t start = time_of(self, device, 0) / 1000;
        self->start = any && self->start < start ? self->start : start;
        any = true;
    }
    self->builder->made.has_times = self->start > 0;
    return any;
}

void read_pytorch(source *input, trace_builder *builder)
{
    snapshot self = {.data = {.input = input}, .builder = builder};
    builder->made.format = "pytorch";
    tree_value root = *input->at == '\x80' ? tree_from_pickle(&self.data) : tree_from_json(&self.data);
    /* Older versions saved the segments alone. */
    bool is_bare = tree_get(&self.data, tree_item(&self.data, root, 0), "blocks");
    tree_value segments = is_bare ? root : tree_get(&self.data, root, "segments");
    if (tree_type_of(&self.data, segments) != TREE_LIST)
        source_refuse(input, "it has no list named segments, so it is not a snapshot of PyTorch's memory");
    bool has_history = find_histories(&self, tree_get(&self.data, root, "device_traces"));
    for (int device = 0; device < self.device_count; device++)
        survey_history(&self, device);
    add_segments(&self, segments, UNSEEN);
    merge_histories(&self);
    /* These were allocated after the recording stopped. */
    add_segments(&self, segments, FREED);
    if (!has_history && is_going(&self))
        source_note(input, "the snapshot has no history, so only its live blocks are read; call "
                           "torch.cuda.memory._record_memory_history() before the work");
    if (has_history && self.has_early_blocks && is_going(&self))
        source_note(input, "the history lacks its start, so the true peak may be higher; record from the beginning, "
                           "with a larger max_entries");
    if (self.unknown_action && is_going(&self))
        source_note(input, "skipped entries whose action weir does not know, such as '%.60s'", self.unknown_action);
    tree_release(&self.data);
    table_release(&self.states);
    table_release(&self.frames);
    table_release(&self.stacks);
}
