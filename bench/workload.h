/* workload.h: a sequence of allocations and frees that ends with nothing live.
 *
 * These are tools, not the library: they report a failure on stderr, and exit if the host runs out of memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* A trace's further threads and streams share these in turn. */
    WORKLOAD_THREADS = 8,
    WORKLOAD_STREAMS = 8
};

typedef struct {
    size_t bytes;  /* Of the block, for a free too. */
    uint32_t slot; /* Names the block. Slots are reused. */
    bool frees;
    /* These are from a trace, and count from 0 in the order of first use. */
    uint8_t thread;
    uint8_t stream;
    uint8_t home; /* The stream of the block's allocation. */
} workload_call;

typedef struct {
    workload_call *calls;
    size_t count;
    size_t capacity;
    uint32_t slots;
    size_t live_bytes;
    size_t peak_live_bytes;
} workload;

void workload_add(workload *work, workload_call call);
void workload_release(workload *work);

/* Allocates and frees one block again and again. */
workload workload_pairs(size_t bytes, size_t rounds);

/* Keeps `live` blocks of 256 B to 4 MiB, evenly spread by logarithm, and replaces a random one at each step. */
workload workload_churn(uint32_t live, size_t steps, uint64_t seed);
