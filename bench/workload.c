#include "bench/workload.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void *resize_array(void *array, size_t count, size_t element_bytes)
{
    void *resized = reallocarray(array, count ? count : 1, element_bytes);
    if (!resized) {
        fprintf(stderr, "weir: the host has no memory for a table of %zu entries\n", count);
        exit(1);
    }
    return resized;
}

double nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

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
        workload_add(&work, (workload_call){bytes, 0, call % 2 == 1});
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
        workload_add(&work, (workload_call){sizes[slot], slot, false});
    }
    for (size_t step = 0; live > 0 && step < steps; step++) {
        uint32_t slot = (uint32_t)nrand48(state) % live;
        workload_add(&work, (workload_call){sizes[slot], slot, true});
        sizes[slot] = draw_size(state);
        workload_add(&work, (workload_call){sizes[slot], slot, false});
    }
    for (uint32_t slot = 0; slot < live; slot++)
        workload_add(&work, (workload_call){sizes[slot], slot, true});
    free(sizes);
    return work;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double times[], size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}
