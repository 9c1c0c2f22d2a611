/* Requests must succeed while memory is spare, and the arena must stay near its need. */
#include <semaphore.h>

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

static void start_on_device_of(size_t capacity, const char *conf)
{
    fake_gpu.capacity = capacity;
    gpu_start(conf);
}

static size_t device_free_bytes(void)
{
    size_t free_bytes;
    size_t total;
    assert_cuda(cu.cuMemGetInfo_v2(&free_bytes, &total));
    return free_bytes;
}

Test(pressure, s02_a_generous_step_falls_back_to_an_exact_one)
{
    CUdeviceptr other_user;
    start_on_device_of(32 * GIB, "device.segment_step=16GiB");
    assert_cuda(cu.cuMemAlloc_v2(&other_user, 17 * GIB));
    take(8 * GIB, WEIR_DEVICE);
    assert_stat("device.held_bytes", 8 * GIB);
    assert_cuda(cu.cuMemFree_v2(other_user));
    assert_cuda(cu.cuMemAlloc_v2(&other_user, 15 * GIB));
    take(8 * GIB, WEIR_DEVICE);
    assert_stat("device.held_bytes", 16 * GIB);
    gpu_finish();
}

Test(pressure, s02_two_blocks_fit_in_what_another_user_leaves)
{
    const char *const steps[] = {NULL, "device.segment_step=16GiB", "device.segment_step=32GiB"};
    start_on_device_of(32 * GIB, NULL);
    gpu_take_foreign(15 * GIB, WEIR_DEVICE);
    for (size_t index = 0; index < COUNT_OF(steps); index++) {
        assert_ok(weir_shutdown());
        gpu_start(steps[index]);
        take(8 * GIB, WEIR_DEVICE);
        take(8 * GIB, WEIR_DEVICE);
        cr_assert_eq(device_free_bytes(), GIB);
    }
    gpu_finish();
}

Test(pressure, s03_an_idle_segment_makes_way_under_a_limit)
{
    start_on_device_of(16 * GIB, "device.limit=1GiB");
    assert_ok(weir_free(take(512 * MIB, WEIR_DEVICE)));
    take(768 * MIB, WEIR_DEVICE);
    cr_assert_leq(stat_of("device.peak_held_bytes"), GIB);
    gpu_finish();
}

Test(pressure, s04_short_lived_streams_leave_nothing_behind)
{
    uint64_t records = 0;
    uint64_t events = 0;
    start_on_device_of(GIB, NULL);
    for (int round = 1; round <= 1000; round++) {
        CUstream stream = gpu_stream();
        assert_ok(weir_free_async(take_on(64 * MIB, WEIR_DEVICE, stream), stream));
        assert_cuda(cu.cuStreamSynchronize(stream));
        assert_cuda(cu.cuStreamDestroy_v2(stream));
        records = round == 500 ? stat_of("streams.records") : records;
        events = round == 500 ? fake_event_count() : events;
    }
    assert_stat("device.peak_held_bytes", 64 * MIB);
    assert_stat("streams.records", records);
    assert_stat("streams.events", events);
    cr_assert_eq(fake_event_count(), events);
    gpu_finish();
}

Test(pressure, more_busy_streams_than_records_keep_their_own_order)
{
    start_on_device_of(GIB, "device.limit=596MiB");
    for (uint32_t round = 0; round < 300; round++) {
        CUstream stream = gpu_stream();
        void *block = take_on(2 * MIB, WEIR_DEVICE, stream);
        gpu_stall(stream);
        gpu_fill(stream, block, KIB, round);
        assert_ok(weir_free_async(block, stream));
        assert_cuda(cu.cuStreamDestroy_v2(stream));
    }
    take(596 * MIB, WEIR_DEVICE);
    gpu_finish();
}

enum {
    PAIRS = 8,
    BLOCKS_PER_PAIR = 100000 / PAIRS,
    QUEUED = 2 /* Of up to 4 MiB each, so at most 64 MiB are live. */
};

typedef struct {
    void *blocks[QUEUED];
    sem_t filled;
    sem_t empty;
    uint64_t random;
} channel;

static void *produce(void *argument)
{
    channel *to = argument;
    gpu_use_device(0);
    CUstream stream = gpu_registered_stream();
    for (int index = 0; index < BLOCKS_PER_PAIR; index++) {
        sem_wait(&to->empty);
        to->blocks[index % QUEUED] = take_on(random_size(&to->random, 12, 22), WEIR_DEVICE, stream);
        sem_post(&to->filled);
    }
    return NULL;
}

static void *consume(void *argument)
{
    channel *from = argument;
    gpu_use_device(0);
    CUstream stream = gpu_registered_stream();
    for (int index = 0; index < BLOCKS_PER_PAIR; index++) {
        sem_wait(&from->filled);
        assert_ok(weir_free_async(from->blocks[index % QUEUED], stream));
        sem_post(&from->empty);
    }
    return NULL;
}

Test(pressure, s05_blocks_passed_between_threads_do_not_pile_up)
{
    channel channels[PAIRS];
    pthread_t threads[2 * PAIRS];
    start_on_device_of(GIB, NULL);
    for (size_t pair = 0; pair < PAIRS; pair++) {
        channels[pair].random = pair;
        sem_init(&channels[pair].filled, 0, 0);
        sem_init(&channels[pair].empty, 0, QUEUED);
        threads[2 * pair] = start_thread(produce, &channels[pair]);
        threads[2 * pair + 1] = start_thread(consume, &channels[pair]);
    }
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    /* How much depends on the schedule: each producer may grow by up to 16 MiB at once, beside what is pending. */
    cr_assert_leq(stat_of("device.peak_held_bytes"), 256 * MIB);
    cr_assert_lt(stat_of("device.driver_allocations"), 200);
    take(900 * MIB, WEIR_DEVICE);
    gpu_finish();
}

Test(pressure, s06_outgrown_blocks_do_not_pile_up)
{
    start_on_device_of(4 * GIB, NULL);
    for (int has_stream = 0; has_stream < 2; has_stream++) {
        for (size_t bytes = MIB; bytes <= 3 * GIB; bytes += MIB) {
            assert_ok(has_stream ? weir_free_async(take_on(bytes, WEIR_DEVICE, NULL), NULL)
                                 : weir_free(take(bytes, WEIR_DEVICE)));
            assert_that(stat_of("device.held_bytes") <= 2 * bytes + 32 * MIB);
        }
        cr_assert_leq(stat_of("device.held_bytes"), 3 * GIB + 4 * MIB); /* Two segments of 2 MiB may stay. */
        cr_assert_leq(fake_allocation_count(), 5);
        assert_ok(weir_trim());
    }
    gpu_finish();
}

Test(pressure, s07_long_lived_blocks_do_not_strand_the_device)
{
    start_on_device_of(8 * GIB, NULL);
    for (int round = 0; round < 24; round++) {
        assert_ok(weir_free_async(take_on(530 * MIB, WEIR_DEVICE, NULL), NULL));
        take_on(270 * MIB, WEIR_DEVICE, NULL);
    }
    assert_stat("device.live_bytes", 24 * (270 * MIB));
    gpu_finish();
}

/* As in training on batches of varying length. Too little is clear of the peak to share every segment. */
Test(pressure, sizes_that_never_come_back_pile_up_to_a_third_above_the_peak)
{
    static const size_t lengths[] = {8, 13, 11, 17};
    void *blocks[48];
    uint64_t peak = 0;
    start_on_device_of(10 * GIB, NULL);
    for (size_t step = 0; step < COUNT_OF(lengths); step++) {
        for (size_t index = 0; index < COUNT_OF(blocks); index++)
            blocks[index] = take_on(lengths[step] * MIB * (index < 45 ? 1 + index % 4 : 32), WEIR_DEVICE, NULL);
        peak = stat_of("device.live_bytes"); /* The last step is the longest. */
        for (size_t index = 0; index < COUNT_OF(blocks); index++)
            assert_ok(weir_free_async(blocks[index], NULL));
    }
    cr_assert_leq(stat_of("device.peak_held_bytes"), peak + peak / 3 + 32 * MIB);
    gpu_finish();
}

Test(pressure, a_program_with_stranded_memory_still_settles)
{
    start_on_device_of(2 * GIB, NULL);
    assert_ok(weir_free_async(take_on(400 * MIB, WEIR_DEVICE, NULL), NULL));
    take_on(200 * MIB, WEIR_DEVICE, NULL);
    uint64_t when_warm = 0;
    for (int round = 0; round < 100; round++) {
        assert_ok(weir_free_async(take_on(500 * MIB, WEIR_DEVICE, NULL), NULL));
        assert_ok(weir_free_async(take_on(250 * MIB, WEIR_DEVICE, NULL), NULL));
        when_warm = round == 20 ? stat_of("device.driver_allocations") : when_warm;
    }
    assert_stat("device.driver_allocations", when_warm);
    gpu_finish();
}

Test(pressure, s09_a_trim_or_a_cache_limit_leaves_room_for_others)
{
    start_on_device_of(10 * GIB, NULL);
    assert_ok(weir_free(take(9 * GIB, WEIR_DEVICE)));
    assert_ok(weir_trim());
    cr_assert_eq(device_free_bytes(), 10 * GIB);
    gpu_free_foreign(gpu_take_foreign(5 * GIB, WEIR_DEVICE));
    assert_ok(weir_shutdown());

    void *blocks[9];
    assert_ok(weir_init("backend=cuda,device.cache_limit=25%"));
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take_on(GIB, WEIR_DEVICE, NULL);
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        assert_ok(weir_free_async(blocks[index], NULL));
    cr_assert_eq(device_free_bytes(), 8 * GIB);
    gpu_free_foreign(gpu_take_foreign(5 * GIB, WEIR_DEVICE));
    assert_ok(weir_free_async(take_on(9 * GIB, WEIR_DEVICE, NULL), NULL));
    gpu_take_foreign(5 * GIB, WEIR_DEVICE);
    gpu_finish();
}

Test(pressure, a_cache_limit_catches_up_with_streamless_frees_at_the_next_call)
{
    start_on_device_of(10 * GIB, "device.cache_limit=1GiB");
    assert_ok(weir_free(take(9 * GIB, WEIR_DEVICE)));
    take(256, WEIR_DEVICE);
    cr_assert_leq(stat_of("device.held_bytes"), GIB);
    gpu_finish();
}

Test(pressure, another_arenas_idle_memory_is_given_up_before_a_request_fails)
{
    weir_arena *other;
    void *ptr;
    start_on_device_of(GIB, NULL);
    assert_ok(weir_arena_create("other", WEIR_DEVICE, 0, NULL, 0, NULL, &other));
    assert_ok(weir_arena_malloc(other, &ptr, 400 * MIB, 0));
    assert_ok(weir_free(ptr));
    assert_ok(weir_free(take(400 * MIB, WEIR_MANAGED)));
    take(GIB, WEIR_DEVICE);
    assert_stat("arena.other.held_bytes", 0);
    gpu_finish();
}

static sem_t driver_entered;
static sem_t driver_may_return;

static void hold_driver_call(void)
{
    sem_post(&driver_entered);
    sem_wait(&driver_may_return);
}

/* Runs `body` in a thread, and returns once that is inside the driver's function. */
static pthread_t hold_inside(const char *function, void *(*body)(void *), void *argument)
{
    sem_init(&driver_entered, 0, 0);
    sem_init(&driver_may_return, 0, 0);
    fake_set_hook(function, hold_driver_call);
    pthread_t thread = start_thread(body, argument);
    sem_wait(&driver_entered);
    fake_set_hook(NULL, NULL);
    return thread;
}

static void let_return(pthread_t thread)
{
    sem_post(&driver_may_return);
    pthread_join(thread, NULL);
}

static void *take_large_block(void *stream)
{
    return take_on(64 * MIB, WEIR_DEVICE, stream);
}

static void *churn_small_blocks(void *stream)
{
    for (int round = 0; round < 1000; round++)
        assert_ok(weir_free_async(take_on(4 * KIB, WEIR_DEVICE, stream), stream));
    return NULL;
}

/* The slow call returns only after the others have finished, so a lock held across it would hang this test. */
Test(locks, s25_other_threads_run_while_one_is_inside_the_driver)
{
    CUstream streams[15];
    pthread_t threads[15];
    gpu_start(NULL);
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        churn_small_blocks(streams[index] = index % 2 ? gpu_registered_stream() : gpu_stream());
    pthread_t slow = hold_inside("cuMemAlloc_v2", take_large_block, streams[1]);
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(churn_small_blocks, streams[index]);
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    take_large_block(streams[1]);
    let_return(slow);
    assert_stat("device.allocations", 2 * 15 * 1000 + 2);
    gpu_finish();
}

static void *take_without_stream(void *unused)
{
    (void)unused;
    return take(4 * MIB, WEIR_DEVICE);
}

Test(locks, memory_that_another_stream_takes_over_during_a_drain_is_still_found)
{
    gpu_start("device.limit=16MiB");
    CUstream x = gpu_registered_stream();
    CUstream y = gpu_registered_stream();
    void *block = take_on(16 * MIB, WEIR_DEVICE, x);
    gpu_stall(x);
    assert_ok(weir_free_async(block, x));
    pthread_t draining = hold_inside("cuEventSynchronize", take_without_stream, NULL);
    take_on(2 * MIB, WEIR_DEVICE, y);
    let_return(draining);
    assert_stat("device.live_bytes", 6 * MIB);
    gpu_finish();
}

static void *free_on_default_stream(void *block)
{
    assert_ok(weir_free_async(block, NULL));
    return NULL;
}

static void *destroy_arena(void *arena)
{
    assert_ok(weir_arena_destroy(arena));
    return NULL;
}

Test(locks, an_arena_outlives_the_free_of_its_last_block)
{
    weir_arena *arena;
    void *block;
    gpu_start(NULL);
    assert_ok(weir_arena_create("brief", WEIR_DEVICE, 0, "cache_limit=0", 0, NULL, &arena));
    assert_ok(weir_arena_malloc(arena, &block, 4 * MIB, 0));
    pthread_t freeing = hold_inside("cuEventSynchronize", free_on_default_stream, block);
    pthread_t destroying = start_thread(destroy_arena, arena);
    for (weir_arena *found; weir_arena_find("brief", &found) == WEIR_OK;)
        sched_yield();
    let_return(freeing);
    pthread_join(destroying, NULL);
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}
