/* reading.h: reads traces from memory, and shows them as text that a test can compare. */
#pragma once

#include "cli/trace/trace.h"

#define LITERAL(text) text, sizeof(text) - 1

typedef struct {
    bool read;
    bool cut_off;
    char messages[1024]; /* All that went to stderr. */
    /* Each call and a "; ", as in "allocate #0 100 device0/arena 'label' a12 s1:0 t2 @5; ". These are the slot, the
     * bytes, the alignment's logarithm, the stream's handle and device, the thread and the time. The last four are
     * left out if they are 0. */
    char calls[8192];
    char facts[512]; /* "csv device0=1024 name=value peaks 0 100 0 0" */
} reading;

/* Also checks a trace's invariants, and that it comes back the same from `weir convert`. */
reading read_bytes(const void *bytes, size_t count);
reading read_file(const char *path);
reading describe_trace(const trace *loaded);

/* Returns the length of what it puts in `packed`. */
size_t gzip_bytes(const void *bytes, size_t count, unsigned char *packed, size_t room);

/* With nothing on stderr if `note` is NULL. */
void expect_calls(const void *bytes, size_t count, const char *calls, const char *note);
void expect_refusal(const void *bytes, size_t count, const char *message);
