#include "bench/threads.h"

#include <stdlib.h>

#include "bench/support.h"

enum {
    PAIRS = WORKLOAD_THREADS * WORKLOAD_THREADS,
    /* Unused slots after those of each pair, so that no two pairs write to one line of the processor's cache. */
    GAP = 16
};

/* The slots of one pair of threads. The one that has been empty longest is taken first, so allocations seldom wait. */
typedef struct {
    uint32_t live;
    uint32_t count;
    uint32_t *empty; /* A ring of `count`. */
    size_t taken;
    size_t returned;
} range;

/* For each call, the pair of threads that allocate and free its block. */
static uint8_t *find_pairs(const workload *work)
{
    uint8_t *pairs = zeroed_array(work->count, sizeof *pairs);
    size_t *allocations = zeroed_array(work->slots, sizeof *allocations);
    for (size_t index = 0; index < work->count; index++) {
        const workload_call *call = &work->calls[index];
        size_t *first = &allocations[call->slot];
        if (call->frees)
            pairs[index] = pairs[*first] = (uint8_t)(work->calls[*first].thread * WORKLOAD_THREADS + call->thread);
        else
            *first = index;
    }
    free(allocations);
    return pairs;
}

/* Returns the size of the table. */
static uint32_t lay_out(const workload *work, const uint8_t pairs[], range ranges[PAIRS])
{
    for (size_t index = 0; index < work->count; index++) {
        range *own = &ranges[pairs[index]];
        own->live = work->calls[index].frees ? own->live - 1 : own->live + 1;
        own->count = own->live > own->count ? own->live : own->count;
    }
    uint32_t slots = 0;
    for (range *own = ranges; own < ranges + PAIRS; own++) {
        own->empty = zeroed_array(own->count, sizeof *own->empty);
        while (own->returned < own->count)
            own->empty[own->returned++] = slots++;
        slots += GAP;
    }
    return slots;
}

size_t threads_deal(const workload *in_order, workload threads[WORKLOAD_THREADS])
{
    range ranges[PAIRS] = {0};
    uint8_t *pairs = find_pairs(in_order);
    uint32_t slots = lay_out(in_order, pairs, ranges);
    uint32_t *new_slots = zeroed_array(in_order->slots, sizeof *new_slots);
    size_t count = 1;
    for (size_t index = 0; index < in_order->count; index++) {
        workload_call call = in_order->calls[index];
        range *own = &ranges[pairs[index]];
        if (call.frees)
            own->empty[own->returned++ % own->count] = new_slots[call.slot];
        else
            new_slots[call.slot] = own->empty[own->taken++ % own->count];
        call.slot = new_slots[call.slot];
        workload_add(&threads[call.thread], call);
        count = call.thread < count ? count : call.thread + 1U;
    }
    for (size_t thread = 0; thread < count; thread++)
        threads[thread].slots = slots;
    for (size_t pair = 0; pair < PAIRS; pair++)
        free(ranges[pair].empty);
    free(new_slots);
    free(pairs);
    return count;
}
