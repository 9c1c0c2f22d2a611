/* Leaving room for other ranks and other libraries on one GPU. */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

static size_t free_on_device(void)
{
    size_t free_bytes;
    assert_ok(weir_device_memory(0, &free_bytes, NULL));
    return free_bytes;
}

/* Each process of the stand-in has a device of its own, so the other fifteen appear as the memory that they would hold.
 */
Test(sharing, s08_each_of_sixteen_ranks_takes_about_what_it_needs)
{
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "16", 1);
    for (size_t rank = 0; rank < 16; rank++) {
        gpu_start(NULL);
        size_t before = free_on_device();
        take(10 * MIB, WEIR_DEVICE);
        cr_assert_eq(before - free_on_device(), 10 * MIB);
        assert_ok(weir_shutdown());
        gpu_take_foreign(10 * MIB, WEIR_DEVICE);
    }
}

Test(sharing, s10_growth_past_the_initial_segment_stays_near_the_need_and_matches_the_device)
{
    uint64_t seed = 10;
    size_t live = 0;
    fake_gpu.capacity = 64 * GIB;
    gpu_start("device.initial=4GiB");
    for (size_t bytes; live < 9 * GIB; live += bytes) {
        bytes = random_size(&seed, 10, 28);
        take(bytes, WEIR_DEVICE);
        cr_assert_eq(stat_of("device.held_bytes"), 64 * GIB - free_on_device());
    }
    cr_assert_lt(stat_of("device.held_bytes") - live, 256 * MIB);
    gpu_finish();
}

Test(sharing, s35_pinned_memory_stops_at_its_limit_and_says_so)
{
    static const size_t sizes[] = {9 * MIB, 36 * MIB, 96 * MIB};
    void *ptr;
    size_t count = 0;
    size_t locked = 0;
    gpu_start("pinned.limit=4GiB");
    size_t of_the_harness = fake_pinned_bytes();
    for (; weir_malloc(&ptr, sizes[count % 3], WEIR_PINNED) == WEIR_OK; count++)
        locked += info_of(ptr).offset == 0 ? info_of(ptr).base_bytes : 0;
    assert_fails(weir_malloc(&ptr, sizes[count % 3], WEIR_PINNED), WEIR_ERR_NO_MEMORY, "of pinned host memory");
    assert_stat("pinned.peak_held_bytes", locked);
    assert_stat("pinned.held_bytes", fake_pinned_bytes() - of_the_harness);
    assert_stat("pinned.driver_allocations", fake_allocation_count() - 1); /* The harness has one. */
    cr_assert(locked <= 4 * GIB && locked + sizes[count % 3] > 4 * GIB);
    gpu_finish();
}

Test(sharing, a_percentage_is_divided_among_the_ranks_on_a_device)
{
    const struct {
        const char *variables[5];
        const char *conf;
        size_t gibibytes;
    } cases[] = {
        {{NULL}, NULL, 12},
        {{"OMPI_COMM_WORLD_LOCAL_SIZE=2"}, NULL, 12},
        {{"MPI_LOCALNRANKS=5"}, NULL, 4},
        {{"MPI_LOCALNRANKS=many"}, NULL, 12},
        {{"MPI_LOCALNRANKS=8", "SLURM_GPUS_ON_NODE=4"}, NULL, 6},
        {{"MPI_LOCALNRANKS=8", "SLURM_STEP_TASKS_PER_NODE=1"}, NULL, 3},
        {{"SLURM_STEP_TASKS_PER_NODE=8(x2),4,2", "SLURM_NODEID=1"}, NULL, 3},
        {{"SLURM_STEP_TASKS_PER_NODE=8(x2),4,2", "SLURM_NODEID=2"}, NULL, 6},
        {{"SLURM_STEP_TASKS_PER_NODE=8(x2),4,2", "SLURM_NODEID=4"}, NULL, 12},
        {{"FLUX_JOB_SIZE=15", "FLUX_JOB_NNODES=2", "SLURM_STEP_TASKS_PER_NODE=1"}, NULL, 3},
        {{"FLUX_JOB_SIZE=8", "FLUX_JOB_NNODES=4", "FLUX_TASK_LOCAL_ID=4"}, NULL, 4},
        {{"MPI_LOCALNRANKS=4", "MPI_LOCALRANKID=2", "CUDA_VISIBLE_DEVICES=2"}, NULL, 12},
        {{"MPI_LOCALNRANKS=4", "MPI_LOCALRANKID=2", "CUDA_VISIBLE_DEVICES=0,1", "HIP_VISIBLE_DEVICES=2"}, NULL, 12},
        {{"MPI_LOCALNRANKS=4", "MPI_LOCALRANKID=2", "CUDA_VISIBLE_DEVICES=2,3"}, NULL, 6},
        {{"MPI_LOCALNRANKS=4", "MPI_LOCALRANKID=0", "CUDA_VISIBLE_DEVICES=0"}, NULL, 6},
        {{"MPI_LOCALNRANKS=8", "MPI_LOCALRANKID=2", "CUDA_VISIBLE_DEVICES=2", "SLURM_GPUS_ON_NODE=4"}, NULL, 6},
        {{"MPI_LOCALNRANKS=8"}, "ranks_per_device=1", 12},
    };
    fake_gpu.devices = 2;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        void *ptr;
        clearenv();
        setenv("WEIR_CONF", "device.limit=75%", 1);
        for (const char *const *variable = cases[index].variables; *variable; variable++)
            putenv((char *)*variable);
        gpu_start(cases[index].conf);
        take(cases[index].gibibytes * GIB, WEIR_DEVICE);
        assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_NO_MEMORY,
                     cases[index].gibibytes == 12 ? "raise device.limit" : "ranks divide (see ranks_per_device)");
        assert_ok(weir_shutdown());
    }
}

Test(sharing, headroom_stays_free_whoever_else_takes_memory)
{
    void *ptr;
    setenv("MPI_LOCALNRANKS", "4", 1);
    gpu_start("device.headroom=25%,device.segment_step=8GiB");
    gpu_take_foreign(6 * GIB, WEIR_DEVICE);
    take(5 * GIB, WEIR_DEVICE);
    assert_fails(weir_malloc(&ptr, 2 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "lower the headroom of 4 GiB");
    take(GIB, WEIR_DEVICE);
    cr_assert_eq(free_on_device(), 4 * GIB);
    assert_ok(weir_option_set("device.headroom", "2GiB"));
    take(2 * GIB, WEIR_DEVICE);
    gpu_finish();
}

Test(sharing, a_lower_limit_trims_just_enough_or_changes_nothing)
{
    void *blocks[4];
    void *ptr;
    gpu_start(NULL);
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take(GIB, WEIR_DEVICE);
    assert_ok(weir_free(blocks[0]));
    assert_ok(weir_free(blocks[1]));
    assert_ok(weir_option_set("device.limit", "3GiB"));
    assert_stat("device.held_bytes", 3 * GIB);
    assert_fails(weir_malloc(&ptr, 2 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "limit 3 GiB");

    assert_fails(weir_option_set("device.limit", "1GiB"), WEIR_ERR_STATE,
                 "device.0.limit cannot be lowered to 1 GiB while 1 GiB more than that is held");
    take(4 * MIB, WEIR_PINNED);
    assert_ok(weir_free(take(GIB, WEIR_DEVICE)));
    assert_fails(weir_option_set("device.limit", "1GiB"), WEIR_ERR_STATE, "while 2 GiB more");
    assert_stat("device.held_bytes", 3 * GIB);
    assert_fails(weir_option_set("pinned.limit", "1MiB"), WEIR_ERR_STATE, "limit cannot be lowered");

    assert_ok(weir_option_set("device.limit", "50%"));
    assert_ok(weir_free_idle(take(6 * GIB, WEIR_DEVICE)));
    assert_ok(weir_option_set("device.cache_limit", "0"));
    assert_stat("device.held_bytes", 2 * GIB);
    gpu_finish();
}

static atomic_bool finished;

static void dawdle(void)
{
    atomic_store(&finished, true);
    usleep(20000);
}

static void *trim_all(void *unused)
{
    assert_ok(weir_trim());
    return unused;
}

/* Returns while the thread is in the driver. */
static pthread_t begin_giving_back_a_segment(void)
{
    assert_ok(weir_free_idle(take(GIB, WEIR_DEVICE)));
    atomic_store(&finished, false);
    fake_set_hook("cuMemFree_v2", dawdle);
    pthread_t trimmer = start_thread(trim_all, NULL);
    while (!atomic_load(&finished))
        usleep(100);
    return trimmer;
}

Test(sharing, a_lower_limit_waits_for_a_segment_that_another_thread_is_giving_back)
{
    gpu_start(NULL);
    pthread_t trimmer = begin_giving_back_a_segment();
    assert_ok(weir_option_set("device.limit", "1MiB"));
    pthread_join(trimmer, NULL);
    gpu_finish();
}

Test(sharing, a_trim_waits_for_a_segment_that_another_thread_is_giving_back)
{
    weir_arena *arena;
    gpu_start(NULL);
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    for (int of_one_arena = 0; of_one_arena < 2; of_one_arena++) {
        pthread_t trimmer = begin_giving_back_a_segment();
        assert_ok(of_one_arena ? weir_arena_trim(arena, 0, NULL) : weir_trim());
        assert_stat("device.held_bytes", 0);
        pthread_join(trimmer, NULL);
    }
    gpu_finish();
}

static void *allocate_a_little(void *stream)
{
    gpu_use_device(0);
    gpu_synchronize();
    return take_on(KIB, WEIR_DEVICE, stream);
}

static void *home_stream;
static void *little;

/* The miss sends the pending block home, to a cache that the trim has passed. */
static void let_another_thread_miss(void)
{
    fake_set_hook("cuEventSynchronize", NULL);
    pthread_join(start_thread(allocate_a_little, home_stream), &little);
}

Test(sharing, a_trim_finds_a_block_that_another_thread_sends_home_meanwhile)
{
    gpu_start(NULL);
    void *user = gpu_stream();
    home_stream = gpu_stream();
    assert_ok(weir_free_async(take_on(4 * MIB, WEIR_DEVICE, user), user)); /* A trim visits the older stream later. */
    void *block = take_on(GIB, WEIR_DEVICE, home_stream);
    gpu_synchronize();
    gpu_fill(user, block, KIB, 1);
    assert_ok(weir_free_async(block, user));
    fake_set_hook("cuEventSynchronize", let_another_thread_miss);
    assert_ok(weir_trim());
    cr_assert_not_null(little);
    assert_stat("device.held_bytes", 2 * MIB);
    gpu_finish();
}

static void *churn(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    gpu_use_device(0);
    void *stream = gpu_registered_stream();
    while (!atomic_load(&finished)) {
        void *ptr;
        size_t bytes = random_size(&state, 8, 22);
        if (weir_malloc_async(&ptr, bytes, WEIR_DEVICE, stream) != WEIR_OK)
            continue;
        gpu_fill(stream, ptr, 256, (uint32_t)bytes);
        gpu_expect(stream, ptr, 256, (uint32_t)bytes);
        assert_ok(weir_free_async(ptr, stream));
        usleep((unsigned)random_below(&state, 8) == 0 ? 3000 : 0);
    }
    return NULL;
}

Test(sharing, limits_change_and_idle_memory_goes_while_other_threads_allocate)
{
    weir_arena *arena;
    gpu_start("device.release_after=1ms");
    pthread_t threads[] = {start_thread(churn, (void *)1), start_thread(churn, (void *)2)};
    for (unsigned round = 0; round < 60; round++) {
        if (weir_option_set("device.limit", "6MiB") == WEIR_OK) {
            usleep(500);
            cr_assert_leq(stat_of("device.held_bytes"), 6 * MIB);
        }
        assert_ok(weir_arena_create("passing", WEIR_DEVICE, 0, NULL, 0, NULL, &arena));
        assert_ok(weir_option_set("device.limit", "unlimited"));
        assert_ok(weir_option_set("device.cache_limit", round % 2 ? "2MiB" : "unlimited"));
        assert_ok(weir_arena_destroy(arena));
        usleep(1000);
    }
    atomic_store(&finished, true);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    gpu_finish();
}

Test(sharing, an_arena_that_never_releases_frees_nothing_before_its_end)
{
    weir_arena *arena;
    void *ptr;
    gpu_start("device.cache_limit=0,device.release_after=1ms");
    assert_ok(weir_arena_create("halo", WEIR_DEVICE, 0, "release=off", 0, NULL, &arena));
    for (size_t bytes = GIB; bytes <= 4 * GIB; bytes *= 2) {
        assert_ok(weir_arena_malloc_async(arena, &ptr, bytes, 0, NULL));
        assert_ok(weir_free_async(ptr, NULL));
    }
    assert_ok(weir_trim());
    usleep(10000);
    assert_fails(weir_malloc(&ptr, 10 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "make room on the device");
    assert_fails(weir_arena_malloc(arena, &ptr, 10 * GIB, 0), WEIR_ERR_NO_MEMORY, "release=off keeps segments");
    assert_fails(weir_option_set("arena.halo.limit", "1GiB"), WEIR_ERR_STATE, "arena.halo.limit cannot be lowered");
    cr_assert_eq(fake_call_count("cuMemFree_v2"), 0);
    assert_ok(weir_arena_destroy(arena));
    cr_assert_eq(free_on_device(), 16 * GIB);
    gpu_finish();
}

typedef struct {
    void *blocks[3];
    size_t count;
    unsigned calls;
} other_pool;

static bool flush_one(weir_kind kind, int device, size_t bytes, void *context)
{
    void *ptr;
    other_pool *pool = context;
    cr_assert(kind == WEIR_DEVICE && device == 0 && bytes >= 10 * GIB);
    assert_fails(weir_malloc(&ptr, bytes, kind), WEIR_ERR_NO_MEMORY, "cannot allocate");
    pool->calls++;
    if (pool->count == 0)
        return false;
    gpu_free_foreign(pool->blocks[--pool->count]);
    return true;
}

Test(handlers, another_pool_is_flushed_only_as_far_as_a_request_needs)
{
    void *ptr;
    gpu_start(NULL);
    other_pool pool = {.count = COUNT_OF(pool.blocks)};
    for (size_t index = 0; index < pool.count; index++)
        pool.blocks[index] = gpu_take_foreign(4 * GIB, WEIR_DEVICE);
    assert_ok(weir_out_of_memory_handler_add(flush_one, &pool));
    assert_fails(weir_out_of_memory_handler_add(flush_one, &pool), WEIR_ERR_INVALID, "already");
    assert_ok(weir_free(take(3 * GIB, WEIR_DEVICE)));
    assert_ok(weir_free(take(4 * GIB, WEIR_DEVICE)));
    cr_assert_eq(pool.calls, 0);
    assert_ok(weir_free(take(10 * GIB, WEIR_DEVICE)));
    cr_assert_eq(pool.calls, 2);
    assert_fails(weir_malloc(&ptr, 17 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "(17 GiB)");
    cr_assert_eq(pool.calls, 4);
    assert_ok(weir_out_of_memory_handler_remove(flush_one, &pool));
    assert_fails(weir_out_of_memory_handler_remove(flush_one, &pool), WEIR_ERR_INVALID, "has not been added");
    assert_fails(weir_malloc(&ptr, 17 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "(17 GiB)");
    cr_assert_eq(pool.calls, 4);
    gpu_finish();
}

static bool boast(weir_kind kind, int device, size_t bytes, void *calls)
{
    (void)kind, (void)device, (void)bytes;
    ++*(unsigned *)calls;
    return true;
}

static bool raise_limit_once(weir_kind kind, int device, size_t bytes, void *context)
{
    (void)kind, (void)device, (void)bytes;
    assert_ok(weir_out_of_memory_handler_remove(raise_limit_once, context));
    return weir_option_set("device.limit", "2GiB") == WEIR_OK;
}

Test(handlers, one_may_raise_the_limit_and_remove_itself_and_a_useless_one_is_given_up_on)
{
    void *ptr;
    unsigned calls = 0;
    gpu_start("device.limit=1GiB,nonblocking=true");
    assert_ok(weir_out_of_memory_handler_add(raise_limit_once, NULL));
    take(2 * GIB, WEIR_DEVICE);
    assert_ok(weir_out_of_memory_handler_add(boast, &calls));
    assert_fails(weir_malloc(&ptr, GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "limit 2 GiB");
    cr_assert_eq(calls, 16);
    gpu_finish();
}

static atomic_int phase;

static bool linger(weir_kind kind, int device, size_t bytes, void *context)
{
    (void)kind, (void)device, (void)bytes, (void)context;
    atomic_store(&phase, 1);
    usleep(30000);
    atomic_store(&phase, 2);
    return false;
}

static void *ask_too_much(void *ptr)
{
    assert_fails(weir_malloc(&ptr, 17 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "(17 GiB)");
    return NULL;
}

Test(handlers, removal_waits_for_a_call_in_another_thread)
{
    gpu_start(NULL);
    assert_ok(weir_out_of_memory_handler_add(linger, NULL));
    pthread_t asker = start_thread(ask_too_much, NULL);
    while (atomic_load(&phase) == 0)
        usleep(100);
    assert_ok(weir_out_of_memory_handler_remove(linger, NULL));
    cr_assert_eq(atomic_load(&phase), 2);
    pthread_join(asker, NULL);
    gpu_finish();
}
