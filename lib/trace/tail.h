/* tail.h: the hidden file .NAME.tail, which holds the latest bytes of the trace NAME until they are written there.
 *
 * The recorder has it mapped, so the kernel has each byte at once and a crash loses none. The trace itself is never
 * mapped, since whoever truncated it would then crash the program. A trace that ends in order leaves no tail. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "lib/trace/claim.h"

enum {
    WEIR_WINDOW_BYTES = 128 * 1024
};

/* The window starts with bytes that the trace has already, by which a reader knows that the two belong together. */
typedef struct {
    char magic[8];
    _Atomic int64_t offset; /* The window's place in the trace, or -1 while it moves. */
    unsigned char window[WEIR_WINDOW_BYTES];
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

/* For readers: copies what follows the first `known` bytes of the trace, if a tail has it. Returns the count. */
size_t weir_tail_read(const char *trace, uint64_t known, unsigned char rest[WEIR_WINDOW_BYTES]);
