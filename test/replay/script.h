/* script.h: traces written out in a test. */
#pragma once

#include "cli/trace/trace.h"

/* Streams and arenas of every script. */
enum {
    NO_STREAM,
    DEFAULT_OF_0,
    FIRST,
    SECOND,
    DEFAULT_OF_1,
    STREAM_OF_1
};

enum {
    DEVICE_0,
    DEVICE_1,
    PINNED,
    HOST,
    NAMED,
    NAMESAKE
};

/* The trace borrows `calls`. */
trace script_of(trace_call *calls, size_t count);
