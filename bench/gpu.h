/* gpu.h: the CUDA calls that the benchmark makes around the allocators, loaded at run time.
 *
 * With no GPU the streams are mere names and no work is queued. A failed call ends the job with a message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bench/workload.h"

enum {
    GPU_STREAMS = WORKLOAD_STREAMS,
    GPU_OUT_OF_MEMORY = 2 /* From the driver and the runtime alike. */
};

/* The vendor's allocators: the runtime's calls if libcudart can be loaded, or else the driver's. */
typedef struct {
    const char *plain_name;
    const char *pooled_name;
    const char *pinned_name;
    const char *query_name;
    int (*allocate)(void **ptr, size_t bytes);
    int (*allocate_managed)(void **ptr, size_t bytes, unsigned flags);
    int (*free)(void *ptr);
    int (*allocate_pinned)(void **ptr, size_t bytes);
    int (*free_pinned)(void *ptr);
    int (*allocate_async)(void **ptr, size_t bytes, void *stream);
    int (*free_async)(void *ptr, void *stream);
    int (*query)(void *answer, const void *ptr); /* `answer` has 256 bytes. */
} gpu_allocators;

extern gpu_allocators gpu_vendor;
extern void *gpu_streams[GPU_STREAMS];

/* Only the first call in a process does anything. */
void gpu_open(bool present);
bool gpu_is_present(void);
_Noreturn void gpu_fail(int result, const char *what);

static inline void gpu_check(int result, const char *what)
{
    if (result != 0)
        gpu_fail(result, what);
}

/* Makes the device current in a new thread. */
void gpu_attach(void);
void gpu_synchronize(void);
size_t gpu_free_bytes(void);

/* Takes device memory, or gives back what it took, until so much is free, to within a page, or it has none left. */
void gpu_leave_free(size_t bytes);

bool gpu_can_export(void *ptr);

/* Launches a kernel that writes one byte. */
void gpu_touch(void *ptr, void *stream);

/* A kernel on `producer` stamps the block, and then one on `consumer` checks the stamp. Each takes 50 microseconds. */
void gpu_produce_and_consume(void *ptr, void *producer, void *consumer);

/* How many consumers found another stamp than their own. The device must be idle. */
uint32_t gpu_spoilt_blocks(void);

/* Queues a copy between pinned memory and a scratch block on the device, with the vendor's call. */
void gpu_copy(void *pinned, size_t bytes, bool to_device, void *stream);

/* Copies between plain pinned and device memory, and waits. Every call must have the same size. */
void gpu_plain_copy(size_t bytes, bool to_device, void *stream);

/* Empties the driver's stream-ordered pool. */
void gpu_trim_pool(void);
