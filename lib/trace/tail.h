/* tail.h: the hidden file .NAME.tail, which holds the latest bytes of each track until the trace NAME has them.
 *
 * The recorder has it mapped, so the kernel has each byte at once and a crash loses none. The trace itself is never
 * mapped, since whoever truncated it would then crash the program. A trace that ends in order leaves no tail. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "lib/trace/claim.h"
#include "weir/trace.h"

/* The last letter is the version, and was `l` in the first. */
#define WEIR_TAIL_MAGIC "\x89weirt2"

enum {
    WEIR_WINDOW_BYTES = 64 * 1024,
    WEIR_TRACK_SPACING = 2 * WEIR_CACHE_LINE /* Processors fetch lines in pairs. */
};

/* The part of a track that its window holds. It ends with a whole call. */
typedef struct {
    _Alignas(WEIR_TRACK_SPACING) _Atomic uint64_t start;
    _Atomic uint64_t bytes;
} weir_extent;

typedef struct {
    char magic[8];
    uint64_t run; /* As the trace's WEIR_TRACE_RUN, by which a reader knows that the two belong together. */
    weir_extent extents[WEIR_TRACE_TRACKS];
    unsigned char windows[WEIR_TRACE_TRACKS][WEIR_WINDOW_BYTES];
} weir_tail;

typedef struct {
    weir_tail *mapped; /* NULL if the trace has no tail. */
    ino_t inode;
    char name[WEIR_TRACE_NAME_BYTES];
} weir_tail_file;

/* Leaves `mapped` NULL if the folder cannot safely hold a tail. */
void weir_tail_create(weir_tail_file *tail, const char *trace);
void weir_tail_remove(const weir_tail_file *tail);
void weir_tail_unmap(weir_tail_file *tail);

/* For readers: a descriptor of the trace's tail, of any version, or -1. */
int weir_tail_open(const char *trace);
