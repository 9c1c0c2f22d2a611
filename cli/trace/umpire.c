/* umpire.c: reads Umpire's event logs. An allocator's blocks go to the default arena of the resource beneath it, since
 * that is what would replace its pool, and its name is their label. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/trace/readers.h"
#include "cli/trace/umpire_event.h"

typedef struct {
    weir_kind kind;
    int device;
    uint32_t label;
    uint64_t address;
    uint64_t parent; /* Its address. 0 for a resource. */
    int arena;       /* -1 until it is used. */
} umpire_allocator;

typedef struct {
    source *input;
    trace_builder *builder;
    umpire_allocator *allocators;
    size_t allocator_count;
    hash_table by_address; /* These two hold an index plus one. */
    hash_table by_name;
    hash_table ignored; /* The blocks that were left out, by block_key. */

    /* An allocation waits for the next call, which may show that it was a pool's own chunk. */
    trace_event held;
    uint64_t held_allocator;
    uint64_t moving_pointer; /* These two are from the first line of a reallocation. */
    uint64_t moving_bytes;
} umpire_reader;

/* A chunk and its first block can have the same pointer. */
static uint64_t block_key(uint64_t allocator, uint64_t pointer)
{
    return allocator * 0x9E3779B97F4A7C15 + pointer;
}

static umpire_allocator describe_resource(const char *name)
{
    umpire_allocator made = {.kind = WEIR_HOST};
    if (strncmp(name, "DEVICE", strlen("DEVICE")) == 0) {
        const char *colons = strstr(name, "::");
        unsigned long device = colons ? strtoul(colons + 2, NULL, 10) : 0;
        made.kind = WEIR_DEVICE;
        made.device = device < TRACE_MAX_DEVICES ? (int)device : TRACE_MAX_DEVICES;
    } else if (strncmp(name, "UM", strlen("UM")) == 0) {
        made.kind = WEIR_MANAGED;
    } else if (strncmp(name, "PINNED", strlen("PINNED")) == 0) {
        made.kind = WEIR_PINNED;
    }
    return made;
}

/* The replay form writes an allocator as "[name,id]". */
static const umpire_allocator *find_by_name(const umpire_reader *self, const char *name)
{
    uint64_t found = table_get(&self->by_name, text_hash(name));
    const char *comma = strrchr(name, ',');
    if (!found && *name == '[' && comma) {
        char *bare = strndup(name + 1, (size_t)(comma - name - 1));
        found = bare ? table_get(&self->by_name, text_hash(bare)) : 0;
        free(bare);
    }
    return found ? &self->allocators[found - 1] : NULL;
}

static umpire_allocator describe_allocator(const umpire_reader *self, const umpire_event *event)
{
    for (size_t index = 0; index < UMPIRE_MAX_ARGUMENTS; index++) {
        const umpire_allocator *parent = event->arguments[index] ? find_by_name(self, event->arguments[index]) : NULL;
        if (parent)
            return (umpire_allocator){.kind = parent->kind, .device = parent->device, .parent = parent->address};
    }
    source_note(self->input, "the log does not say what memory '%.60s' uses, so it counts as host memory", event->name);
    return (umpire_allocator){.kind = WEIR_HOST};
}

static void add_allocator(umpire_reader *self, const umpire_event *event)
{
    if (!event->name || !event->allocator) {
        source_fail(self->input, "the allocator has no name or no allocator_ref");
        return;
    }
    umpire_allocator made =
        event->action == UMPIRE_RESOURCE ? describe_resource(event->name) : describe_allocator(self, event);
    made.label = trace_builder_label(self->builder, event->name);
    made.address = event->allocator;
    made.arena = -1;
    self->allocators = grow_array(self->allocators, self->allocator_count, sizeof made);
    self->allocators[self->allocator_count++] = made;
    table_set(&self->by_address, made.address, self->allocator_count);
    table_set(&self->by_name, text_hash(event->name), self->allocator_count);
}

/* Also sets the call's arena and label. NULL after a failure. */
static const umpire_allocator *use_allocator(umpire_reader *self, uint64_t address, trace_event *call)
{
    uint64_t found = table_get(&self->by_address, address);
    if (!found || !self->allocators) {
        source_fail(self->input, "no earlier line makes the allocator 0x%" PRIx64 "; is the log's start missing?",
                    address);
        return NULL;
    }
    umpire_allocator *allocator = &self->allocators[found - 1];
    if (allocator->arena < 0)
        allocator->arena = trace_builder_arena(self->builder, allocator->kind, allocator->device, "");
    call->arena = (uint16_t)allocator->arena;
    call->label = allocator->label;
    return allocator;
}

static void add_held(umpire_reader *self)
{
    if (self->held.bytes > 0)
        trace_builder_add(self->builder, &self->held);
    self->held.bytes = 0;
}

/* Umpire's own pools take their chunks without an event, but a program's strategy may take them through an allocator.
 */
static void allocate(umpire_reader *self, const umpire_event *event, trace_event call)
{
    const umpire_allocator *allocator = use_allocator(self, event->allocator, &call);
    if (!allocator)
        return;
    if (allocator->parent == self->held_allocator && call.address - self->held.address < self->held.bytes)
        table_set(&self->ignored, block_key(self->held_allocator, self->held.address), 1);
    else
        add_held(self);
    if (call.bytes == 0)
        table_set(&self->ignored, block_key(event->allocator, call.address), 1);
    if (event->name && *event->name)
        call.label = trace_builder_label(self->builder, event->name);
    call.action = TRACE_ALLOCATE;
    self->held = call;
    self->held_allocator = event->allocator;
}

/* Only HOST calls realloc. The others allocate and deallocate, with events of their own that come first. */
static void reallocate(umpire_reader *self, const umpire_event *event, trace_event call)
{
    if (event->old_pointer || !event->pointer) {
        self->moving_pointer = event->old_pointer;
        self->moving_bytes = event->bytes;
    }
    const umpire_allocator *host = find_by_name(self, "HOST");
    if (!event->pointer || !host || !trace_builder_is_live(self->builder, self->moving_pointer) ||
        (event->pointer != self->moving_pointer && trace_builder_is_live(self->builder, event->pointer)))
        return;
    call.action = TRACE_FREE;
    call.address = self->moving_pointer;
    trace_builder_add(self->builder, &call);
    call.address = event->pointer;
    call.bytes = self->moving_bytes;
    allocate(self, &(umpire_event){.allocator = host->address}, call);
    self->moving_pointer = 0;
}

static void add_call(umpire_reader *self, const umpire_event *event)
{
    trace_event call = {.address = event->pointer, .bytes = event->bytes, .milliseconds = event->nanoseconds / 1000000};
    if (event->action == UMPIRE_ALLOCATE) {
        allocate(self, event, call);
        return;
    }
    add_held(self);
    if (event->action == UMPIRE_REALLOCATE) {
        reallocate(self, event, call);
    } else if (event->action == UMPIRE_RELEASE) {
        call.action = TRACE_TRIM;
        if (use_allocator(self, event->allocator, &call))
            trace_builder_add(self->builder, &call);
    } else if (!table_set(&self->ignored, block_key(event->allocator, event->pointer), 0)) {
        call.action = TRACE_FREE;
        trace_builder_add(self->builder, &call);
    }
}

void read_umpire(source *input, trace_builder *builder)
{
    umpire_reader self = {.input = input, .builder = builder};
    umpire_event event = {0};
    builder->made.format = "umpire";
    builder->made.has_times = true;
    while (!builder->mistake && umpire_next_event(input, &event)) {
        if (event.action == UMPIRE_RESOURCE || event.action == UMPIRE_ALLOCATOR)
            add_allocator(&self, &event);
        else if (event.action != UMPIRE_OTHER)
            add_call(&self, &event);
    }
    add_held(&self);
    umpire_event_release(&event);
    free(self.allocators);
    table_release(&self.by_address);
    table_release(&self.by_name);
    table_release(&self.ignored);
}
