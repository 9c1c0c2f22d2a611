/* prefault.h: helps a driver to pin fresh memory, where most of the time goes to the system's clearing of pages.
 *
 * The driver takes the pages from the front, on one thread. Meanwhile a few more threads take them from the back. They
 * inherit the caller's processors and NUMA policy, and change no data. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

enum {
    WEIR_PREFAULT_THREADS = 3
};

typedef struct {
    char *base;
    atomic_ptrdiff_t steps_left;
    size_t thread_count;
    pthread_t threads[WEIR_PREFAULT_THREADS];
} weir_prefault;

/* `base` is aligned to a page. A small range, or a lack of processors or threads, only means less help. */
void weir_prefault_begin(weir_prefault *self, char *base, size_t bytes);

/* Stops the threads, however far they have come. */
void weir_prefault_end(weir_prefault *self);
