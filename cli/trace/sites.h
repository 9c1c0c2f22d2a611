/* sites.h: who made each call of a trace, and how much is live after it.
 *
 * A site is a stack with a label. An owner is the sites whose labels and stack_describe_owner are the same. Number 0 of
 * each has neither. Traces that were read into one store can share a table. */
#pragma once

#include "cli/trace/stacks.h"
#include "cli/trace/trace.h"

typedef struct {
    uint32_t stack;
    uint32_t label; /* A text of the store, as are the owner's. */
    uint32_t owner;
} site;

typedef struct {
    uint32_t label;
    uint32_t place;
    uint32_t functions; /* The same with no files and lines. */
} site_owner;

typedef struct {
    stack_store *stacks;
    site *sites;
    size_t site_count;
    site_owner *owners;
    size_t owner_count;
    hash_table by_site;
    hash_table by_owner;
} site_table;

site_table site_table_open(stack_store *stacks);
void site_table_close(site_table *self);

/* For free. A call on a block has the site of its allocation. */
uint32_t *sites_of_calls(site_table *self, const trace *calls);

/* The GPU's memory is device and managed memory. In a trace that has neither, all memory counts. */
bool trace_counts_as_gpu(const trace *calls, uint16_t arena);

/* What a call adds to the live bytes. `sizes` has a zero for each slot at first, and must see every call in turn. */
static inline int64_t live_change(const trace_call *call, uint64_t *sizes)
{
    bool frees = call->action == TRACE_FREE || call->action == TRACE_FREE_IDLE;
    if (!frees && call->action != TRACE_ALLOCATE && call->action != TRACE_RESIZE)
        return 0;
    uint64_t before = sizes[call->slot];
    sizes[call->slot] = frees ? 0 : call->bytes;
    return (int64_t)(sizes[call->slot] - before);
}

typedef struct {
    uint64_t bytes;
    size_t calls;           /* How many lead up to it. */
    uint64_t by_device[64]; /* Each device's own peak. */
} gpu_peak;

gpu_peak trace_gpu_peak(const trace *calls);

typedef struct {
    uint64_t live_bytes;
    uint64_t live_blocks;
    uint64_t allocated_bytes; /* These two are for the whole trace. */
    uint64_t allocations;
} site_figures;

/* For free. The GPU's memory for each site, after the first `count` calls. */
site_figures *sites_add_up(const site_table *self, const trace *calls, const uint32_t *sites, size_t count);
