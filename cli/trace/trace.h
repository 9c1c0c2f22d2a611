/* trace.h: a program's calls to its allocator, in one form whatever wrote them.
 *
 * Invariants: a call that names a slot comes between that slot's allocation and its free, every index is within its
 * table, and entry 0 of `streams` and of `labels` stands for none. Blocks can be live at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weir/weir.h"

typedef enum {
    TRACE_ALLOCATE,
    TRACE_FAILURE, /* An allocation that did not fit when it was recorded. It has no slot. */
    TRACE_FREE,
    TRACE_FREE_IDLE,
    TRACE_RESIZE,
    TRACE_USE,
    TRACE_SYNCHRONIZE, /* Of the stream or, with none, of the device in `bytes`. */
    TRACE_WAIT,        /* The stream waits for the stream in `bytes`. */
    TRACE_TRIM,        /* Of the arena, down to `bytes`. */
    /* No other call may run beside these. Their `label` is that of their options, as "name=value,...". */
    TRACE_RESTART, /* No block is live. The options are the program's for the new start. */
    TRACE_CREATE,  /* Of the arena. */
    TRACE_DESTROY, /* Of the arena. */
    TRACE_SET,     /* Of one option. */
    TRACE_FORGET   /* Of the device in `bytes`, on which no block is live. */
} trace_action;

typedef struct {
    uint64_t bytes; /* A block's size once the call is done; for a free, its last size. */
    uint32_t slot;  /* Names a block while it lives. Slots are reused. */
    uint32_t stream;
    uint32_t label; /* For a call on a block, that of its allocation. */
    uint32_t milliseconds;
    uint32_t thread; /* From 0, in the order of their first calls. */
    uint16_t arena;  /* For a call on a block, that of its allocation. */
    uint8_t action;
    uint8_t alignment_log2; /* 0 for the default. */
} trace_call;

typedef struct {
    weir_kind kind;
    int device;      /* -1 for WEIR_HOST. */
    char name[64];   /* Empty for a default arena. */
    bool is_created; /* The trace has its TRACE_CREATE. */
    uint64_t peak_live_bytes;
    size_t peak_call; /* The first call after which that much is live. */
} trace_arena;

/* Each device's default stream, and each thread's own, is an entry of its own. */
typedef struct {
    uint64_t handle;
    int device;
    bool is_default; /* The legacy default stream. */
} trace_stream;

typedef struct {
    const char *format; /* "weir", "csv", "pytorch", "umpire" or "hypre". */
    bool cut_off;       /* The file ends early. */
    bool has_times;
    char *options;         /* Those that weir recorded, as "name=value,...". Never NULL. */
    char *program_options; /* In the same form, those that the program's code set for the first start. */

    trace_call *calls;
    size_t call_count;
    uint32_t slot_count;
    uint32_t thread_count;
    trace_arena *arenas;
    size_t arena_count;
    trace_stream *streams;
    size_t stream_count;
    char **labels; /* Valid UTF-8 without control characters. */
    size_t label_count;
    int device_count;            /* One more than the highest device, and at least 1. */
    uint64_t device_bytes[64];   /* 0 if the file does not say. */
    uint64_t peak_live_bytes[4]; /* By weir_kind, over all arenas at once. */

    uint32_t rank_plus_one;    /* 0 if the file does not say. */
    char host[80];             /* Empty likewise, as are the next. */
    char device_buses[64][24]; /* PCI addresses. */

    struct stack_store *stacks; /* The one that it was read into, which must outlive it. May be NULL. */
    uint32_t *call_stacks;      /* NULL if no call has one. */
} trace;

/* In `stacks`. For a call on a block, that of its allocation. */
static inline uint32_t trace_stack_of(const trace *calls, size_t call)
{
    return calls->call_stacks ? calls->call_stacks[call] : 0;
}

static inline bool trace_action_stands_alone(unsigned action)
{
    return action >= TRACE_RESTART;
}

static inline bool trace_action_has_arena(unsigned action)
{
    return action < TRACE_SYNCHRONIZE || action == TRACE_TRIM || action == TRACE_CREATE || action == TRACE_DESTROY;
}

typedef struct {
    char text[80];
} section_name;

/* What comes before the names of an arena's options: "arena.halo", or else "device.1" or "device". */
section_name trace_arena_section(const trace_arena *arena, bool by_device);

/* Tells the format from the contents. False, after a message on stderr, if the file cannot be read. */
bool trace_read(const char *path, trace *loaded);

/* The same, but the stacks are kept too. */
bool trace_read_with_stacks(const char *path, struct stack_store *stacks, trace *loaded);
void trace_release(trace *loaded);
