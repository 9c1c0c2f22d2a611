/* The calls that ask the driver nothing, and each event after which one must ask again. */
#include "test/fake/fake.h"
#include "test/preload/program.h"

enum {
    /* Enough that weir leaves the frees with no fence. */
    WARMING_PAIRS = 200
};

static char *take_block(void *stream)
{
    CUdeviceptr address;
    assert_cuda(cu.cuMemAllocAsync(&address, 64 * KIB, stream));
    return (char *)(uintptr_t)address;
}

static void give_block(char *block, void *stream)
{
    assert_cuda(cu.cuMemFreeAsync(address_of(block), stream));
}

static uint64_t driver_calls_of_a_warm_pair(void *stream)
{
    for (int pair = 0; pair < WARMING_PAIRS; pair++)
        give_block(take_block(stream), stream);
    uint64_t before = fake_call_count(NULL);
    give_block(take_block(stream), stream);
    return fake_call_count(NULL) - before;
}

static void *warm_stream(void)
{
    void *stream = gpu_stream();
    cr_assert_eq(driver_calls_of_a_warm_pair(stream), 0);
    return stream;
}

static void start(void)
{
    program_start(NULL);
    gpu_require(GPU_IDS);
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("weir tells AddressSanitizer of every block, so no call is quick");
#endif
}

static uint64_t figure_of(CUmemoryPool pool, CUmemPool_attribute name)
{
    uint64_t value;
    assert_cuda(cu.cuMemPoolGetAttribute(pool, name, &value));
    return value;
}

/* Leaves the stream's idle block with a write still to come. */
static char *free_under_a_late_write(void *stream)
{
    char *block = take_block(stream);
    gpu_stall(stream);
    gpu_fill(stream, block, 64 * KIB, 1);
    give_block(block, stream);
    return block;
}

static void expect_another_block(void *stream, const char *busy)
{
    char *block = take_block(stream);
    cr_expect_neq(block, busy);
    gpu_fill(stream, block, 64 * KIB, 2);
    gpu_expect(stream, block, 64 * KIB, 2);
}

Test(quick, a_warm_call_asks_only_for_the_context_of_a_default_stream)
{
    start();
    warm_stream();
    cr_expect_eq(driver_calls_of_a_warm_pair(NULL), 2);
    cr_expect_eq(driver_calls_of_a_warm_pair(WEIR_STREAM_PER_THREAD), 2);
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, MIB))));
    uint64_t before = fake_call_count(NULL);
    uint64_t waits = fake_call_count("cuCtxSynchronize");
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, MIB))));
    cr_expect_eq(fake_call_count(NULL) - before, 3);
    cr_expect_eq(fake_call_count("cuCtxSynchronize") - waits, 1);
    gpu_finish();
}

Test(quick, the_forms_that_a_runtime_looks_up_are_quick_too)
{
    start();
    look_up("cuMemAllocAsync", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &cu.cuMemAllocAsync);
    look_up("cuMemFreeAsync", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &cu.cuMemFreeAsync);
    warm_stream();
    cr_expect_eq(driver_calls_of_a_warm_pair(NULL), 2);
    char *block = take_block(NULL);
    give_block(block, NULL);
    cr_expect_eq(take_block(WEIR_STREAM_PER_THREAD), block);
    gpu_finish();
}

static void reuse_a_handle(bool seen_ending, bool seen_starting)
{
    CUstream first;
    CUstream second;
    start();
    look_up("cuStreamCreate", 13000, 0, &cu.cuStreamCreate);
    look_up("cuStreamDestroy", 13000, 0, &cu.cuStreamDestroy_v2);
    __typeof__(cu) other = cu;
    if (!seen_ending)
        find_unwrapped("cuStreamDestroy_v2", &other.cuStreamDestroy_v2);
    if (!seen_starting)
        find_unwrapped("cuStreamCreate", &other.cuStreamCreate);
    assert_cuda(cu.cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
    cr_assert_eq(driver_calls_of_a_warm_pair(first), 0);
    char *busy = free_under_a_late_write(first);
    assert_cuda(other.cuStreamDestroy_v2(first));
    assert_cuda(other.cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
    cr_assert_eq(second, first);
    expect_another_block(second, busy);
    cr_expect_eq(driver_calls_of_a_warm_pair(second) == 0, seen_starting);
    gpu_finish();
}

Test(quick, a_new_stream_with_an_old_handle_gets_no_block_of_the_old_one)
{
    reuse_a_handle(true, true);
}

Test(quick, nor_does_it_if_the_old_one_ended_unseen)
{
    reuse_a_handle(false, true);
}

Test(quick, a_stream_that_was_created_unseen_is_always_asked_about)
{
    reuse_a_handle(true, false);
}

static void *allocate_on_own_stream(void *busy)
{
    gpu_use_device(0);
    expect_another_block(WEIR_STREAM_PER_THREAD, busy);
    cr_expect_eq(driver_calls_of_a_warm_pair(WEIR_STREAM_PER_THREAD), 2);
    return NULL;
}

Test(quick, each_thread_has_its_own_default_stream)
{
    start();
    driver_calls_of_a_warm_pair(WEIR_STREAM_PER_THREAD);
    pthread_join(start_thread(allocate_on_own_stream, free_under_a_late_write(WEIR_STREAM_PER_THREAD)), NULL);
    gpu_finish();
}

Test(quick, a_default_stream_is_that_of_the_threads_context)
{
    fake_gpu.devices = 2;
    start();
    void *streams[] = {NULL, WEIR_STREAM_PER_THREAD};
    CUcontext own;
    for (int turn = 0; turn < 8; turn++) {
        gpu_use_device(turn % 2);
        cr_expect_eq(info_of(take_block(streams[turn / 4])).device, turn % 2);
        cr_expect_eq(driver_calls_of_a_warm_pair(streams[turn / 4]), 2);
    }
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, MIB))));
    assert_cuda(cu.cuCtxCreate_v2(&own, 0, 1));
    cr_expect_not(is_pooled(take_block(NULL)) || is_pooled(take_block(WEIR_STREAM_PER_THREAD)));
    cr_expect_not(is_pooled(allocate_by(PLAIN, MIB)));
    assert_cuda(cu.cuCtxPopCurrent_v2(&own));
    gpu_finish();
}

Test(quick, a_block_that_is_freed_on_another_stream_waits_for_that_one)
{
    start();
    void *streams[] = {warm_stream(), warm_stream(), NULL};
    for (size_t from = 0; from < COUNT_OF(streams); from++) {
        void *to = streams[(from + 1) % COUNT_OF(streams)];
        char *block = take_block(streams[from]);
        gpu_follow(to, streams[from]);
        gpu_gate *gate = gpu_stall(to);
        gpu_fill(to, block, 64 * KIB, 1);
        give_block(block, to);
        expect_another_block(streams[from], block);
        gpu_open(gate);
    }
    gpu_finish();
}

Test(quick, a_stream_that_captures_or_has_joined_a_capture_gets_the_graphs_memory)
{
    start();
    void *streams[] = {warm_stream(), warm_stream()};
    char *earlier = take_block(streams[1]);
    gpu_begin_capture(streams[0]);
    gpu_follow(streams[1], streams[0]);
    assert_result(cu.cuMemFreeAsync(address_of(earlier), streams[1]), CUDA_ERROR_INVALID_VALUE);
    for (size_t index = 0; index < COUNT_OF(streams); index++) {
        char *block = take_block(streams[index]);
        cr_expect_not(is_pooled(block));
        give_block(block, streams[index]);
    }
    gpu_follow(streams[0], streams[1]);
    cr_expect(gpu_end_capture(streams[0]));
    cr_expect_eq(driver_calls_of_a_warm_pair(streams[0]) + driver_calls_of_a_warm_pair(streams[1]), 0);
    gpu_finish();
}

/* Each stream lasts long enough for its calls to become quick, and its handle passes from thread to thread. */
static void *churn_on_passing_streams(void *number)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    gpu_use_device(0);
    assert_cuda(cu.cuThreadExchangeStreamCaptureMode(&mode));
    for (uint32_t life = 0; life < 4; life++) {
        CUstream stream;
        assert_cuda(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        for (uint32_t step = 0; step < WARMING_PAIRS / 2; step++) {
            uint32_t value = (uint32_t)(uintptr_t)number << 16 | life << 8 | step;
            char *block = take_block(stream);
            gpu_delay(stream, 3);
            gpu_fill(stream, block, KIB, value);
            gpu_expect(stream, block, KIB, value);
            give_block(block, stream);
        }
        assert_cuda(cu.cuStreamDestroy_v2(stream));
    }
    return NULL;
}

Test(quick, threads_keep_their_data_while_streams_and_captures_come_and_go)
{
    start();
    void *stream = warm_stream();
    pthread_t threads[3];
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(churn_on_passing_streams, (void *)index);
    for (size_t index = 0; index < COUNT_OF(threads); index++) {
        while (pthread_tryjoin_np(threads[index], NULL) != 0) {
            gpu_begin_capture(stream);
            cr_assert(gpu_end_capture(stream));
            nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        }
    }
    assert_stat("device.live_bytes", 0);
    cr_expect_eq(figure_of(default_pool(), CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
    gpu_finish();
}

static void allocate_after_a_reset(bool wrapped)
{
    CUstream stream;
    start();
    if (!wrapped)
        find_unwrapped("cuDevicePrimaryCtxReset_v2", &cu.cuDevicePrimaryCtxReset_v2);
    for (int life = 0; life < 3; life++) {
        assert_cuda(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        void *streams[] = {stream, NULL, WEIR_STREAM_PER_THREAD};
        for (size_t index = 0; index < COUNT_OF(streams); index++) {
            void *each = streams[(index + (size_t)life) % COUNT_OF(streams)];
            gpu_fill(each, take_block(each), 64 * KIB, 1);
            cr_expect_eq(driver_calls_of_a_warm_pair(each), each == stream ? 0 : 2);
        }
        assert_stat("device.live_bytes", COUNT_OF(streams) * 64 * KIB);
        cr_expect_eq(figure_of(default_pool(), CU_MEMPOOL_ATTR_USED_MEM_CURRENT), COUNT_OF(streams) * 64 * KIB);
        gpu_reset_device();
    }
    gpu_finish();
}

Test(quick, no_block_outlives_a_reset)
{
    allocate_after_a_reset(true);
}

Test(quick, no_block_outlives_an_unwrapped_reset)
{
    allocate_after_a_reset(false);
}

Test(quick, a_block_is_its_memory_pools_like_any_other)
{
    start();
    void *stream = warm_stream();
    char *block = take_block(stream);
    CUmemoryPool pool = NULL;
    assert_cuda(cu.cuPointerGetAttribute(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address_of(block)));
    cr_expect_eq(pool, default_pool());
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 64 * KIB);
    give_block(block, stream);
    assert_result(cu.cuMemFreeAsync(address_of(block), stream), CUDA_ERROR_INVALID_VALUE);
    gpu_gate *gate = gpu_stall(stream);
    assert_cuda(cu.cuMemFree_v2(address_of(take_block(stream))));
    cr_expect_not(gpu_host_waited_for(gate));
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH), 64 * KIB);
    gpu_finish();
}

Test(quick, a_change_of_the_devices_memory_pool_is_followed)
{
    start();
    void *stream = warm_stream();
    CUmemoryPool plain = create_pool(0);
    assert_cuda(cu.cuDeviceSetMemPool(0, create_pool(GIB)));
    cr_expect_not(is_pooled(take_block(stream)));
    assert_cuda(cu.cuDeviceSetMemPool(0, plain));
    driver_calls_of_a_warm_pair(stream);
    cr_expect(is_pooled(take_block(stream)));
    cr_expect_eq(figure_of(plain, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 64 * KIB);
    cr_expect_eq(figure_of(default_pool(), CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
    gpu_finish();
}

Test(quick, each_life_of_an_address_has_its_own_buffer_id)
{
    start();
    void *stream = warm_stream();
    char *blocks[2];
    uint64_t ids[2];
    for (size_t life = 0; life < 2; life++) {
        blocks[life] = take_block(stream);
        assert_cuda(cu.cuPointerGetAttribute(&ids[life], CU_POINTER_ATTRIBUTE_BUFFER_ID, address_of(blocks[life])));
        give_block(blocks[life], stream);
    }
    cr_expect(blocks[0] == blocks[1] && ids[0] != ids[1]);
    gpu_finish();
}

Test(quick, an_idle_block_of_weirs_own_callers_is_not_handed_out_misaligned)
{
    start();
    void *stream = warm_stream();
    void *blocks[2];
    assert_ok(weir_malloc_async(&blocks[0], 64 * KIB + 256, WEIR_DEVICE, stream));
    assert_ok(weir_malloc_async(&blocks[1], 64 * KIB, WEIR_DEVICE, stream));
    cr_assert_eq((uintptr_t)blocks[1] % 512, 256);
    assert_ok(weir_free_async(blocks[1], stream));
    cr_expect_eq((uintptr_t)take_block(stream) % 512, 0);
    gpu_finish();
}
