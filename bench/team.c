#include "bench/team.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "bench/gpu.h"
#include "bench/process.h"
#include "bench/support.h"

typedef struct {
    void (*work)(void *context, size_t member);
    void *context;
    size_t number;
    atomic_size_t *missing;
    pthread_t thread;
    double began;
    double ended;
} member;

static void *run_member(void *argument)
{
    member *self = argument;
    gpu_attach();
    /* Waking from a barrier would take a good part of a fast peer's pass. */
    for (atomic_fetch_sub(self->missing, 1); atomic_load(self->missing) > 0;)
        sched_yield();
    self->began = nanoseconds_now();
    self->work(self->context, self->number);
    self->ended = nanoseconds_now();
    return NULL;
}

double team_run(size_t count, void (*work)(void *context, size_t member), void *context)
{
    atomic_size_t missing = count;
    member members[WORKLOAD_THREADS];
    for (size_t index = 0; index < WORKLOAD_THREADS; index++)
        members[index] = (member){.work = work, .context = context, .number = index, .missing = &missing};
    for (size_t index = 1; index < count; index++) {
        if (pthread_create(&members[index].thread, NULL, run_member, &members[index]) != 0)
            process_fail("cannot start %zu threads", count);
    }
    run_member(&members[0]);
    double began = members[0].began;
    double ended = members[0].ended;
    for (size_t index = 1; index < count; index++) {
        pthread_join(members[index].thread, NULL);
        began = fmin(began, members[index].began);
        ended = fmax(ended, members[index].ended);
    }
    return ended - began;
}
