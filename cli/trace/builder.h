/* builder.h: turns calls that name addresses, handles and ids into a trace. Readers and tests use it.
 *
 *     trace_builder builder = {0};
 *     uint16_t arena = trace_builder_arena(&builder, WEIR_DEVICE, 0, "");
 *     trace_builder_add(&builder, &(trace_event){.action = TRACE_ALLOCATE, .address = 1, .bytes = 8, .arena = arena});
 *     trace made = trace_builder_finish(&builder);
 *
 * What cannot be part of a trace is left out, and sets `mistake`. */
#pragma once

#include "cli/trace/stacks.h"
#include "cli/trace/trace.h"

enum {
    TRACE_MAX_DEVICES = 64,
    TRACE_MAX_ARENAS = 4096,
    TRACE_MAX_ALIGNMENT_LOG2 = 30
};

/* Any other handle is a stream of the device on which it is first used. */
enum {
    TRACE_NO_STREAM,
    TRACE_DEFAULT_STREAM,
    TRACE_THREAD_STREAM
};

typedef struct {
    trace_action action;
    int device;            /* For a synchronisation, a wait or a forgetting. */
    uint64_t address;      /* Any number but 0 that tells the block from the other live ones. */
    uint64_t bytes;        /* For an allocation, a failure, a resize or a trim. */
    uint64_t stream;       /* A handle. */
    uint64_t thread;       /* Any id. */
    uint64_t milliseconds; /* The trace's times start from the first call's, and never go back. */
    uint32_t label;        /* From trace_builder_label, for an allocation, a failure or a call with options. */
    uint32_t stack;        /* In the trace's store, for an allocation or a failure. */
    uint16_t arena;        /* From trace_builder_arena, for a request or a call on an arena. */
    uint8_t alignment_log2;
    int other_device; /* These two are for a wait. */
    uint64_t other_stream;
} trace_event;

typedef struct {
    uint64_t bytes;
    uint32_t label;
    uint16_t arena;
    uint8_t alignment_log2;
    bool was_used; /* A call since its allocation names it. */
    uint32_t stack;
    uint32_t call; /* That of its allocation. */
} trace_slot;

typedef struct {
    trace made;           /* Whoever builds sets `format`, `has_times` and `stacks`. */
    const char *mistake;  /* The first one, or NULL. */
    size_t unknown_calls; /* Left out, since their blocks were not live. */
    size_t missing_frees; /* Added, since a live block's address was allocated again. */

    hash_table blocks; /* These four hold an index plus one. A block's is its slot. */
    hash_table threads;
    hash_table streams;
    hash_table default_streams;
    text_list labels;
    text_list arena_keys;
    trace_slot *slots;
    uint32_t *spare_slots;
    size_t spare_count;
    uint64_t *live_by_arena;
    uint64_t live_by_kind[4];
    uint64_t first_milliseconds;
    uint64_t last_milliseconds;
    size_t options_length;
    size_t program_options_length;
    size_t last_restart; /* Its index plus one. */
} trace_builder;

/* These two return the same index for the same arguments. Texts are mended and cut to fit. "" is label 0. */
uint16_t trace_builder_arena(trace_builder *self, weir_kind kind, int device, const char *name);
uint32_t trace_builder_label(trace_builder *self, const char *text);

/* The label for a place in a program: "function (file:line)". */
uint32_t trace_builder_place(trace_builder *self, const char *function, const char *file, uint64_t line);

void trace_builder_option(trace_builder *self, const char *name, const char *value);
void trace_builder_program_option(trace_builder *self, const char *name, const char *value);
void trace_builder_device(trace_builder *self, int device, uint64_t bytes);

/* Allocations of no bytes and calls on address 0 are left out. A restart or a forgetting comes after a free of each
 * block that it takes. */
void trace_builder_add(trace_builder *self, const trace_event *event);

/* Gives a live block the label, from its allocation on. */
void trace_builder_relabel(trace_builder *self, uint64_t address, uint32_t label);
bool trace_builder_is_live(const trace_builder *self, uint64_t address);

/* Ends the builder's life. The result is for trace_release. */
trace trace_builder_finish(trace_builder *self);
