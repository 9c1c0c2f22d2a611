/* gpu.h: the CUDA calls that the benchmark makes around the allocators, loaded at run time.
 *
 * With no GPU the streams are mere names and the rest does nothing. A failed call ends the program with a message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    GPU_STREAMS = 8
};

/* The vendor's allocators: the runtime's calls if libcudart can be loaded, or else the driver's. */
typedef struct {
    const char *plain_name;
    const char *pooled_name;
    const char *query_name;
    int (*allocate)(void **ptr, size_t bytes);
    int (*free)(void *ptr);
    int (*allocate_async)(void **ptr, size_t bytes, void *stream);
    int (*free_async)(void *ptr, void *stream);
    int (*query)(void *answer, const void *ptr); /* `answer` has 256 bytes. */
} gpu_allocators;

extern gpu_allocators gpu_vendor;
extern void *gpu_streams[GPU_STREAMS];

void gpu_open(bool present);
bool gpu_is_present(void);
void gpu_check(int result, const char *what);

/* Makes the device current in a new thread. */
void gpu_attach(void);
void gpu_synchronize(void);

/* Launches a kernel that writes one byte. */
void gpu_touch(void *ptr, void *stream);

/* Copies between plain pinned and device memory with the vendor's call, and waits. Every call must have the same size.
 */
void gpu_plain_copy(size_t bytes, bool to_device, void *stream);

/* Empties the driver's stream-ordered pool, and returns the most that it held since the last time. */
size_t gpu_reset_pool(void);
