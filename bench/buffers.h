/* buffers.h: measures what buffers cost, beside an allocation and beside a plain copy. */
#pragma once

#include "weir/buffer.h"

enum {
    BUFFER_PIECES = 100,
    BUFFER_LEAST_RANGES = 1000,
    BUFFER_SCALES = 3 /* Each has ten times the ranges of the last. */
};

typedef struct {
    double read_ns; /* These three are for a pair of calls on a registered stream. */
    double write_ns;
    double allocation_ns;
    size_t large_bytes;
    double copied_share;
    double bandwidth[2]; /* In GB/s, by the side copied to. Only with a GPU. */
    double plain_bandwidth[2];
    double scaled_read_ns[BUFFER_SCALES];
    double scaled_flip_ns[BUFFER_SCALES];
} buffer_result;

buffer_result buffers_run(const char *conf);
