#include "test/promises/scene.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "test/support/gpu_vendor.h"

enum {
    MAX_BACKLOG_STEPS = 1 << 15,
    MAX_THREADS = 16
};

weir_kind block_kind = WEIR_DEVICE;

static size_t live, peak_live, peak_held;
static size_t pinned_by_harness;
static uint64_t random_state = 1;

void start_device(size_t capacity, const char *conf)
{
    fake_gpu.capacity = capacity;
    fake_gpu.touched_bytes = 256;
    gpu_start(conf);
    pinned_by_harness = fake_pinned_bytes();
}

void *created_stream(void)
{
    void *stream;
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &stream));
    return stream;
}

/* The harness has too few gates for one in each step. */
void fall_behind(backlog *behind, void *stream)
{
    static atomic_uint flags[MAX_BACKLOG_STEPS][2];
    static size_t used;
    atomic_uint **oldest = &behind->gates[behind->steps++ % COUNT_OF(behind->gates)];
    assert_that(used < MAX_BACKLOG_STEPS);
    if (*oldest)
        atomic_store(*oldest, 1);
    *oldest = flags[used++];
    vendor_launch(GPU_GATE, stream, NULL, 0, 0, *oldest);
}

static struct {
    size_t threads;
    size_t turns;
    void (*step)(size_t thread, size_t turn);
    sem_t may_run[MAX_THREADS];
} team;

static void *work_in_turns(void *may_run)
{
    size_t thread = (size_t)((sem_t *)may_run - team.may_run);
    for (size_t turn = 0; turn < team.turns; turn++) {
        sem_wait(may_run);
        gpu_use_device(0);
        team.step(thread, turn);
        sem_post(&team.may_run[(thread + 1) % team.threads]);
    }
    return NULL;
}

void take_turns(size_t threads, size_t turns, void (*step)(size_t thread, size_t turn))
{
    pthread_t handles[MAX_THREADS];
    assert_that(threads <= MAX_THREADS);
    team.threads = threads;
    team.turns = turns;
    team.step = step;
    for (size_t thread = 0; thread < threads; thread++)
        sem_init(&team.may_run[thread], 0, thread == 0);
    for (size_t thread = 0; thread < threads; thread++)
        handles[thread] = start_thread(work_in_turns, &team.may_run[thread]);
    for (size_t thread = 0; thread < threads; thread++)
        pthread_join(handles[thread], NULL);
}

gpu_executable *end_capture_and_run(void *stream)
{
    gpu_graph *graph = gpu_end_capture_as_graph(stream);
    cr_assert_not_null(graph, "the capture was ruined");
    gpu_executable *executable = gpu_instantiate(graph);
    gpu_destroy_graph(graph);
    gpu_launch_executable(stream, executable);
    gpu_synchronize_stream(stream);
    return executable;
}

block take_block(size_t bytes, void *stream)
{
    block taken = {take_on(bytes, block_kind, stream), bytes};
    gpu_fill(stream, taken.ptr, bytes, FIRST_VALUE);
    size_t held = held_bytes();
    live += bytes;
    peak_live = live > peak_live ? live : peak_live;
    peak_held = held > peak_held ? held : peak_held;
    return taken;
}

void use_block(block used, void *stream)
{
    gpu_fill(stream, used.ptr, used.bytes, USED_VALUE);
}

void give_block(block given, void *stream)
{
    assert_ok(weir_free_async(given.ptr, stream));
    live -= given.bytes;
}

void give_block_without_stream(block given)
{
    assert_ok(weir_free(given.ptr));
    live -= given.bytes;
}

size_t held_bytes(void)
{
    size_t free_bytes, total;
    if (block_kind == WEIR_PINNED)
        return fake_pinned_bytes() - pinned_by_harness;
    assert_cuda(cu.cuMemGetInfo_v2(&free_bytes, &total));
    return total - free_bytes;
}

size_t peak_live_bytes(void)
{
    return peak_live;
}

uint64_t driver_allocations(void)
{
    return fake_call_count("cuMemAlloc_v2") + fake_call_count("cuMemCreate");
}

void check_peak_held(size_t bound, const char *file, int line)
{
    cr_assert(peak_held > 0 && peak_held <= bound, "%s:%d: held %zu MiB for %zu live; the bound is %zu", file, line,
              peak_held / MIB, peak_live / MIB, bound / MIB);
}

size_t any_below(size_t end)
{
    return random_below(&random_state, end);
}

size_t any_between(size_t least, size_t most)
{
    return least + any_below(most - least + 1);
}

size_t any_magnitude(size_t least, size_t most)
{
    return random_size(&random_state, (unsigned)__builtin_ctzll(least), (unsigned)__builtin_ctzll(most));
}
