#include "bench/workload.h"

#include <math.h>
#include <stdlib.h>

#include "bench/support.h"

void workload_add(workload *work, workload_call call)
{
    if (work->count == work->capacity) {
        work->capacity = work->capacity * 2 + 1024;
        work->calls = resize_array(work->calls, work->capacity, sizeof call);
    }
    work->calls[work->count++] = call;
    work->live_bytes = call.frees ? work->live_bytes - call.bytes : work->live_bytes + call.bytes;
    if (work->live_bytes > work->peak_live_bytes)
        work->peak_live_bytes = work->live_bytes;
    if (call.slot >= work->slots)
        work->slots = call.slot + 1;
}

void workload_release(workload *work)
{
    free(work->calls);
    *work = (workload){0};
}

workload workload_pairs(size_t bytes, size_t rounds)
{
    workload work = {0};
    for (size_t call = 0; call < 2 * rounds; call++)
        workload_add(&work, (workload_call){bytes, .frees = call % 2 == 1});
    return work;
}

static size_t draw_size(unsigned short state[3])
{
    return (size_t)exp2(8 + 14 * erand48(state));
}

workload workload_churn(uint32_t live, size_t steps, uint64_t seed)
{
    workload work = {0};
    unsigned short state[3] = {0x330E, (unsigned short)seed, (unsigned short)(seed >> 16)};
    size_t *sizes = resize_array(NULL, live, sizeof *sizes);
    for (uint32_t slot = 0; slot < live; slot++) {
        sizes[slot] = draw_size(state);
        workload_add(&work, (workload_call){sizes[slot], slot, .frees = false});
    }
    for (size_t step = 0; live > 0 && step < steps; step++) {
        uint32_t slot = (uint32_t)nrand48(state) % live;
        workload_add(&work, (workload_call){sizes[slot], slot, .frees = true});
        sizes[slot] = draw_size(state);
        workload_add(&work, (workload_call){sizes[slot], slot, .frees = false});
    }
    for (uint32_t slot = 0; slot < live; slot++)
        workload_add(&work, (workload_call){sizes[slot], slot, .frees = true});
    free(sizes);
    return work;
}
