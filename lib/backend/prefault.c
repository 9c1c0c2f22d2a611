#include "lib/backend/prefault.h"

#include <sched.h>
#include <sys/mman.h>

#include "lib/base/common.h"
#include "lib/base/thread.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* From Linux 5.14. An older one refuses it. */
#endif

#define STEP (2 * WEIR_MIB)
#define BYTES_WORTH_A_THREAD (32 * WEIR_MIB)

static void *take_pages(void *argument)
{
    weir_prefault *self = argument;
    for (ptrdiff_t step; (step = atomic_fetch_sub(&self->steps_left, 1) - 1) >= 0;) {
        if (madvise(self->base + (size_t)step * STEP, STEP, MADV_POPULATE_WRITE) != 0)
            break;
    }
    return NULL;
}

static size_t other_processors(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) - 1 : 0;
}

void weir_prefault_begin(weir_prefault *self, char *base, size_t bytes)
{
    size_t wanted = weir_min(bytes / BYTES_WORTH_A_THREAD, WEIR_PREFAULT_THREADS);
    *self = (weir_prefault){.steps_left = (ptrdiff_t)(bytes / STEP)};
    self->base = base;
    wanted = wanted > 0 ? weir_min(wanted, other_processors()) : 0;
    while (self->thread_count < wanted && weir_thread_start(&self->threads[self->thread_count], take_pages, self) == 0)
        self->thread_count++;
}

void weir_prefault_end(weir_prefault *self)
{
    atomic_store(&self->steps_left, 0);
    for (size_t index = 0; index < self->thread_count; index++)
        pthread_join(self->threads[index], NULL);
}
