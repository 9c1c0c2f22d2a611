/* trace.h: writes the file of `weir run --trace`. Each row is one write, so a crash loses none. */
#pragma once

#include "weir/weir.h"

typedef struct {
    const void *ptr;
    size_t bytes;
    const void *stream; /* NULL if the call has none. */
    weir_kind kind;
    int device;
} preload_event;

/* `first` says that no other process of this run has traced. */
void preload_trace_open(const char *pattern, bool first);

/* These do nothing unless a trace is open. */
void preload_trace_allocation(const preload_event *event);
void preload_trace_free(const void *ptr, const void *stream);
