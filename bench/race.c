#include "bench/race.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "weir/weir.h"

enum {
    QUERIED_BLOCKS = 64,
    QUERIES = 200000
};

typedef struct {
    const peer *runner;
    const race_course *course;
    size_t index;
    void **blocks;
    pthread_barrier_t *start;
    double began;
    double ended;
} racer;

static void *play(void *argument)
{
    racer *self = argument;
    const workload *work = &self->course->threads[self->index];
    void *in = gpu_streams[self->index];
    void *out = gpu_streams[(self->index + self->course->frees_elsewhere) % GPU_STREAMS];
    const peer runner = *self->runner;
    const bool launches = self->course->launches;
    void **blocks = self->blocks;
    gpu_attach();
    pthread_barrier_wait(self->start);
    self->began = nanoseconds_now();
    for (const workload_call *call = work->calls, *end = call + work->count; call < end; call++) {
        if (call->frees) {
            runner.free(blocks[call->slot], out);
        } else {
            blocks[call->slot] = runner.allocate(call->bytes, in);
            if (launches)
                gpu_touch(blocks[call->slot], in);
        }
    }
    self->ended = nanoseconds_now();
    return NULL;
}

static double time_pass(racer racers[], size_t count)
{
    pthread_t threads[GPU_STREAMS];
    gpu_synchronize();
    for (size_t index = 1; index < count; index++) {
        if (pthread_create(&threads[index], NULL, play, &racers[index]) != 0) {
            fprintf(stderr, "weir: cannot start %zu threads\n", count);
            exit(1);
        }
    }
    play(&racers[0]);
    double began = racers[0].began;
    double ended = racers[0].ended;
    for (size_t index = 1; index < count; index++) {
        pthread_join(threads[index], NULL);
        began = racers[index].began < began ? racers[index].began : began;
        ended = racers[index].ended > ended ? racers[index].ended : ended;
    }
    return ended - began;
}

race_result race_run(const peer *runner, const race_course *course, const char *conf, bool slow)
{
    pthread_barrier_t start;
    racer racers[GPU_STREAMS];
    if (course->thread_count == 0 || course->thread_count > GPU_STREAMS)
        abort();
    pthread_barrier_init(&start, NULL, (unsigned)course->thread_count);
    for (size_t index = 0; index < course->thread_count; index++) {
        void **blocks = resize_array(NULL, course->threads[index].slots, sizeof *blocks);
        racers[index] = (racer){runner, course, index, blocks, &start, 0, 0};
    }

    race_result result = {.counts_allocations = runner->driver_allocations != NULL};
    double times[1 + WARM_PASSES];
    size_t warm_passes = slow ? 1 : WARM_PASSES;
    runner->open(conf);
    for (size_t pass = 0; pass <= warm_passes; pass++) {
        uint64_t before = result.counts_allocations ? runner->driver_allocations() : 0;
        times[pass] = time_pass(racers, course->thread_count);
        if (pass == 3 && result.counts_allocations)
            result.fourth_pass_allocations = runner->driver_allocations() - before;
    }
    result.peak_held_bytes = runner->close();
    result.ns_per_call = median(times + 1, warm_passes) / (double)course->threads[0].count;

    for (size_t index = 0; index < course->thread_count; index++)
        free(racers[index].blocks);
    pthread_barrier_destroy(&start);
    return result;
}

static int query_kind(void *answer, const void *ptr)
{
    return (int)weir_pointer_kind(ptr, answer);
}

static int query_info(void *answer, const void *ptr)
{
    ((weir_pointer_attributes *)answer)->struct_size = sizeof(weir_pointer_attributes);
    return (int)weir_pointer_info(ptr, answer);
}

static __attribute__((noinline)) double time_queries(int (*query)(void *, const void *), char *const pointers[])
{
    double times[WARM_PASSES];
    max_align_t answer[256 / sizeof(max_align_t)];
    for (size_t pass = 0; pass < WARM_PASSES; pass++) {
        int failure = 0;
        double began = nanoseconds_now();
        for (size_t call = 0; call < QUERIES; call++)
            failure |= query(answer, pointers[call % QUERIED_BLOCKS]);
        times[pass] = (nanoseconds_now() - began) / QUERIES;
        gpu_check(failure, "a pointer query");
    }
    return median(times, WARM_PASSES);
}

query_result race_queries(const char *conf)
{
    peer runner = peer_get(PEER_WEIR_REGISTERED);
    char *pointers[QUERIED_BLOCKS];
    runner.open(conf);
    for (size_t index = 0; index < QUERIED_BLOCKS; index++) {
        size_t bytes = (size_t)256 << (index % 16);
        pointers[index] = (char *)runner.allocate(bytes, gpu_streams[0]) + bytes / 2 + 1;
    }
    query_result result = {time_queries(query_kind, pointers), time_queries(query_info, pointers),
                           gpu_is_present() ? time_queries(gpu_vendor.query, pointers) : 0};
    runner.close();
    return result;
}

void race_course_release(race_course *course)
{
    for (size_t index = 0; index < course->thread_count; index++)
        workload_release(&course->threads[index]);
}
