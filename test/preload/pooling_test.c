/* What the preload pools, and that it does so safely. The test links weir statically, and so sees the same arenas. */
#include "test/preload/program.h"

typedef enum {
    FREE,
    FREE_LOOKED_UP,
    FREE_ORDERED,
    FREE_PER_THREAD,
    FREE_HOST,
    FREE_CALLS
} free_call;

static void free_by(free_call call, void *ptr)
{
    __typeof__(cu.cuMemFree_v2) plain = cu.cuMemFree_v2;
    __typeof__(cu.cuMemFreeAsync) ordered = cu.cuMemFreeAsync;
    if (call == FREE_LOOKED_UP)
        look_up("cuMemFree", 12000, 0, &plain);
    if (call == FREE_PER_THREAD)
        look_up("cuMemFreeAsync", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &ordered);
    assert_cuda(call == FREE_HOST     ? cu.cuMemFreeHost(ptr)
                : call < FREE_ORDERED ? plain(address_of(ptr))
                                      : ordered(address_of(ptr), NULL));
}

static weir_kind kind_from(allocation_call call)
{
    return call >= PINNED ? WEIR_PINNED : call == MANAGED ? WEIR_MANAGED : WEIR_DEVICE;
}

static bool may_free(free_call call, weir_kind kind)
{
    return kind == WEIR_PINNED ? call == FREE_HOST : call < (kind == WEIR_MANAGED ? FREE_ORDERED : FREE_HOST);
}

/* A static runtime has no symbol to interpose, and finds the driver so. runtime_program.cu links a real one. */
Test(pooling, s36_what_a_static_runtime_allocates_is_pooled_and_is_device_memory)
{
    program_start(NULL);
    unsigned type = 0;
    char *block = allocate_by(LOOKED_UP, MIB);
    assert_cuda(cu.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(block)));
    cr_expect(is_pooled(block) && info_of(block).kind == WEIR_DEVICE && type == CU_MEMORYTYPE_DEVICE);
    gpu_finish();
}

Test(pooling, s38_every_allowed_pairing_goes_through_the_pool)
{
    program_start(NULL);
    for (allocation_call allocation = PLAIN; allocation < ALLOCATION_CALLS; allocation++) {
        weir_kind kind = kind_from(allocation);
        for (free_call release = FREE; release < FREE_CALLS; release++) {
            if (!may_free(release, kind))
                continue;
            uint64_t live = kind_stat(kind, "live_bytes");
            char *block = allocate_by(allocation, 100 * KIB);
            cr_assert_eq(kind_stat(kind, "live_bytes"), live + 100 * KIB, "call %d", allocation);
            gpu_fill(NULL, block, 100 * KIB, release);
            gpu_expect(NULL, block, 100 * KIB, release);
            free_by(release, block);
            cr_assert_eq(kind_stat(kind, "live_bytes"), live, "calls %d and %d", allocation, release);
        }
    }
    cr_expect_eq(stat_of("device.driver_allocations"), 1);
    gpu_finish();
}

Test(pooling, s38_what_weir_cannot_honour_is_the_drivers)
{
    program_start(NULL);
    void *combined;
    CUdeviceptr on_host;
    CUdeviceptr from_pool;
    CUmemoryPool pool = create_pool(GIB);
    assert_cuda(cu.cuMemHostAlloc(&combined, MIB, CU_MEMHOSTALLOC_WRITECOMBINED));
    assert_cuda(cu.cuMemAllocManaged(&on_host, MIB, CU_MEM_ATTACH_HOST));
    assert_cuda(cu.cuMemAllocFromPoolAsync(&from_pool, MIB, pool, NULL));
    assert_cuda(cu.cuDeviceSetMemPool(0, pool));
    char *ordered = allocate_by(ORDERED, MIB);
    cr_expect_not(is_pooled(combined) || is_pooled((void *)on_host) || is_pooled((void *)from_pool) ||
                  is_pooled(ordered));
    assert_cuda(cu.cuMemFreeHost(combined));
    assert_cuda(cu.cuMemFree_v2(on_host));
    assert_cuda(cu.cuMemFreeAsync(from_pool, NULL));
    assert_cuda(cu.cuMemFreeAsync(address_of(ordered), NULL));
    cr_expect(is_pooled(allocate_by(PLAIN, MIB)));
    gpu_finish();
}

Test(pooling, another_context_keeps_its_own_memory_and_may_free_the_pools)
{
    program_start(NULL);
    char *pooled[] = {allocate_by(PLAIN, MIB), allocate_by(PLAIN, MIB)};
    CUcontext own;
    assert_cuda(cu.cuCtxCreate_v2(&own, 0, 0));
    for (allocation_call call = PLAIN; call < ALLOCATION_CALLS; call++) {
        char *block = allocate_by(call, MIB);
        cr_expect_not(is_pooled(block), "call %d", call);
        free_by(call >= PINNED ? FREE_HOST : call == ORDERED ? FREE_ORDERED : FREE, block);
    }
    free_by(FREE, pooled[0]);
    free_by(FREE_ORDERED, pooled[1]);
    assert_stat("device.live_bytes", 0);
    assert_cuda(cu.cuCtxPopCurrent_v2(&own));
    gpu_finish();
}

Test(pooling, without_the_wait_a_block_is_still_not_reused_early)
{
    program_start("preload.wait=off");
    void *slow = gpu_stream();
    void *fast = gpu_stream();
    char *first = allocate_by(PLAIN, MIB);
    gpu_gate *gate = gpu_stall(slow);
    gpu_fill(slow, first, MIB, 1);
    free_by(FREE, first);
    char *second = allocate_by(PLAIN, MIB);
    gpu_fill(fast, second, MIB, 2);
    gpu_synchronize_stream(fast);
    cr_expect_not(gpu_host_waited_for(gate));
    gpu_open(gate);
    gpu_synchronize();
    gpu_expect(fast, second, MIB, 2);
    gpu_finish();
}

static void *allocate_and_write_on_own_stream(void *unused)
{
    (void)unused;
    CUdeviceptr address;
    gpu_use_device(0);
    assert_cuda(cu.cuMemAllocAsync_ptsz(&address, MIB, NULL));
    gpu_fill(WEIR_STREAM_PER_THREAD, (void *)address, MIB, 2);
    gpu_synchronize_stream(WEIR_STREAM_PER_THREAD);
    return (void *)address;
}

Test(pooling, a_null_stream_is_the_threads_own_in_the_per_thread_forms)
{
    program_start(NULL);
    char *first = allocate_by(PLAIN, MIB);
    gpu_gate *gate = gpu_stall(WEIR_STREAM_PER_THREAD);
    gpu_fill(WEIR_STREAM_PER_THREAD, first, MIB, 1);
    free_by(FREE_PER_THREAD, first);
    char *second = run_in_thread(allocate_and_write_on_own_stream, NULL);
    gpu_open(gate);
    gpu_synchronize();
    gpu_expect(NULL, second, MIB, 2);
    gpu_finish();
}

Test(pooling, a_graph_gets_the_drivers_memory_and_pooling_resumes_after_it)
{
    program_start("preload.wait=off,device.cache_limit=0");
    void *captured = gpu_stream();
    void *other = gpu_stream();
    char *blocks[] = {allocate_by(PLAIN, 8 * MIB), allocate_by(PLAIN, 8 * MIB)};
    gpu_begin_capture(captured);
    free_by(FREE, blocks[0]);
    assert_cuda(cu.cuMemFreeAsync(address_of(blocks[1]), other));
    CUdeviceptr temporary;
    assert_cuda(cu.cuMemAllocAsync(&temporary, 8 * MIB, captured));
    cr_expect_not(is_pooled((void *)temporary));
    assert_cuda(cu.cuMemFreeAsync(temporary, captured));
    cr_expect(gpu_end_capture(captured));
    cr_expect(is_pooled(allocate_by(PLAIN, 8 * MIB)));
    assert_stat("device.live_bytes", 8 * MIB);
    assert_stat("device.captured_bytes", 0);
    gpu_finish();
}

Test(pooling, resumes_after_a_ruined_capture_and_after_calls_that_began_or_ended_none)
{
    program_start(NULL);
    void *stream = gpu_stream();
    gpu_begin_capture(stream);
    cr_expect_neq(cu.cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    cr_expect_not(gpu_end_capture(gpu_stream()));
    CUdeviceptr address;
    assert_result(cu.cuMemAlloc_v2(&address, MIB), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    cr_expect_not(gpu_end_capture(stream));
    cr_expect(is_pooled(allocate_by(PLAIN, MIB)));
    gpu_finish();
}

typedef enum {
    DESTROYED,
    ON_THREADS_OWN_STREAM,
    RUINED,
    LEFT_OPEN
} abandonment;

static void *abandon_a_capture(void *argument)
{
    abandonment way = *(abandonment *)argument;
    gpu_use_device(0);
    void *stream = way == ON_THREADS_OWN_STREAM ? WEIR_STREAM_PER_THREAD : gpu_stream();
    gpu_begin_capture_as(stream, way >= RUINED ? GPU_CAPTURE_THREAD_LOCAL : GPU_CAPTURE_GLOBAL);
    if (way == RUINED)
        gpu_ruin_capture(stream);
    if (way == DESTROYED)
        gpu_destroy_stream(stream);
    return stream;
}

/* The limit shows that the blocks come back, and each one's late reader that they do not come back early. */
static void pool_after(abandonment way)
{
    program_start("device.limit=16MiB");
    void *streams[] = {gpu_stream(), gpu_stream()};
    void *abandoned = run_in_thread(abandon_a_capture, &way);
    for (uint32_t round = 0; round < 40; round++) {
        void *stream = streams[round % 2];
        bool ordered = round % 4 >= 2;
        CUdeviceptr block;
        assert_cuda(ordered ? cu.cuMemAllocAsync(&block, 4 * MIB, stream) : cu.cuMemAlloc_v2(&block, 4 * MIB));
        cr_assert(is_pooled((void *)block), "round %u", round);
        gpu_fill(stream, (void *)block, 4 * MIB, round);
        gpu_delay(stream, 50);
        gpu_expect(stream, (void *)block, 4 * MIB, round);
        assert_cuda(ordered && round % 8 >= 4 ? cu.cuMemFreeAsync(block, stream) : cu.cuMemFree_v2(block));
    }
    if (way >= RUINED) {
        CUstreamCaptureStatus status;
        assert_cuda(cu.cuStreamIsCapturing(abandoned, &status));
        cr_expect_eq(status == CU_STREAM_CAPTURE_STATUS_INVALIDATED, way == RUINED);
        gpu_destroy_stream(abandoned);
    }
    gpu_finish();
}

Test(pooling, goes_on_after_a_capturing_stream_is_destroyed)
{
    pool_after(DESTROYED);
}

Test(pooling, goes_on_after_a_thread_ends_with_its_own_stream_capturing)
{
    pool_after(ON_THREADS_OWN_STREAM);
}

Test(pooling, goes_on_beside_a_ruined_capture_that_nobody_ends)
{
    pool_after(RUINED);
}

Test(pooling, goes_on_beside_an_open_capture_and_leaves_it_valid)
{
    pool_after(LEFT_OPEN);
}

Test(pooling, plain_memory_pools_are_served_and_trimmed)
{
    program_start(NULL);
    void *stream = gpu_stream();
    CUmemoryPool pools[] = {default_pool(), create_pool(0)};
    for (size_t index = 0; index < COUNT_OF(pools); index++) {
        CUdeviceptr blocks[2];
        CUmemAccessDesc own = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        assert_cuda(cu.cuMemPoolSetAccess(pools[index], &own, 1));
        assert_cuda(cu.cuMemAllocFromPoolAsync(&blocks[0], 64 * MIB, pools[index], stream));
        assert_cuda(cu.cuDeviceSetMemPool(0, pools[index]));
        assert_cuda(cu.cuMemAllocAsync(&blocks[1], 64 * MIB, stream));
        cr_expect(is_pooled((void *)blocks[0]) && is_pooled((void *)blocks[1]));
        assert_cuda(cu.cuMemFreeAsync(blocks[0], stream));
        assert_cuda(cu.cuMemFreeAsync(blocks[1], stream));
        gpu_synchronize_stream(stream);
        assert_cuda(cu.cuMemPoolTrimTo(pools[index], GIB));
        cr_expect_geq(stat_of("device.held_bytes"), 128 * MIB);
        assert_cuda(cu.cuMemPoolTrimTo(pools[index], 0));
        assert_stat("device.held_bytes", 0);
    }
    gpu_finish();
}

Test(pooling, a_trim_of_a_memory_pool_gives_back_frees_that_had_no_fence)
{
    program_start(NULL);
    gpu_require(GPU_DEVICE_EVENTS);
    void *stream = gpu_stream();
    CUdeviceptr block;
    for (int round = 0; round < 200; round++) {
        assert_cuda(cu.cuMemAllocAsync(&block, 16 * MIB, stream));
        assert_cuda(cu.cuMemFreeAsync(block, stream));
    }
    gpu_synchronize_stream(stream);
    assert_cuda(cu.cuMemPoolTrimTo(default_pool(), 0));
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

Test(pooling, a_program_that_links_weir_shares_its_arenas_and_cannot_shut_them_down)
{
    program_start(NULL);
    char *block = allocate_by(PLAIN, MIB + 1);
    assert_stat("device.live_bytes", MIB + 1);
    gpu_fill(NULL, block, MIB, 5);
    free_by(FREE, take(8 * MIB, WEIR_DEVICE));
    for (int count = 0; count < 5; count++)
        assert_ok(weir_shutdown());
    gpu_expect(NULL, block, MIB, 5);
    assert_ok(weir_free(block));
    assert_stat("device.live_bytes", 0);
    assert_stat("device.allocations", 2);
    gpu_finish();
}

Test(pooling, off_leaves_everything_to_the_driver)
{
    program_start("preload.pooling=off");
    for (allocation_call call = PLAIN; call < ALLOCATION_CALLS; call++)
        cr_expect_not(is_pooled(allocate_by(call, MIB)));
    free_by(FREE, take(MIB, WEIR_DEVICE));
    assert_stat("device.live_bytes", 0);
    gpu_finish();
}

static void *churn(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    gpu_use_device(0);
    assert_cuda(cu.cuThreadExchangeStreamCaptureMode(&mode));
    void *stream = gpu_stream();
    for (uint32_t step = 0; step < 300; step++) {
        size_t bytes = random_size(&state, 8, 21);
        char *block = allocate_by(PLAIN, bytes);
        gpu_delay(stream, 3);
        gpu_fill(stream, block, bytes, step);
        gpu_expect(stream, block, bytes, step);
        if (!is_pooled(block)) /* The stand-in's own frees promise no order. */
            gpu_synchronize_stream(stream);
        assert_cuda(is_pooled(block) && step % 2 ? cu.cuMemFreeAsync(address_of(block), stream)
                                                 : cu.cuMemFree_v2(address_of(block)));
    }
    return NULL;
}

static void churn_beside_captures(const char *conf)
{
    program_start(conf);
    void *stream = gpu_stream();
    pthread_t threads[3];
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(churn, (void *)(index + 1));
    for (size_t index = 0; index < COUNT_OF(threads); index++) {
        while (pthread_tryjoin_np(threads[index], NULL) != 0) {
            gpu_begin_capture(stream);
            sched_yield();
            cr_assert(gpu_end_capture(stream));
            nanosleep(&(struct timespec){.tv_nsec = 300000}, NULL);
        }
    }
    assert_stat("device.live_bytes", 0);
    cr_expect_gt(stat_of("device.allocations"), 0);
    gpu_finish();
}

Test(pooling, threads_keep_their_data_and_ruin_no_capture)
{
    churn_beside_captures(NULL);
}

Test(pooling, threads_keep_their_data_and_ruin_no_capture_without_the_wait)
{
    churn_beside_captures("preload.wait=off");
}
