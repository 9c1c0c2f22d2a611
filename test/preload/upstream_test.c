/* A program's upstream works under the preload, although it makes the very calls that the preload pools. */
#include "test/preload/program.h"
#include "test/support/gpu_vendor.h"
#include "weir/segments.h"

static int allocate(void **ptr, size_t bytes, void *context)
{
    *ptr = allocate_by(*(allocation_call *)context, bytes);
    assert_cuda(cu.cuCtxSynchronize());
    return 0;
}

static int release(void *ptr, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    return (int)cu.cuMemFree_v2(address_of(ptr));
}

static weir_arena *arena_over(int (*supply)(void **, size_t, void *), allocation_call *call)
{
    weir_upstream upstream = {sizeof upstream, call, supply, release, NULL, NULL, 0};
    weir_arena *arena;
    assert_ok(weir_arena_create_over("over", WEIR_DEVICE, 0, NULL, 0, NULL, &upstream, &arena));
    return arena;
}

Test(upstream, its_calls_go_to_the_driver_even_with_idle_blocks_at_hand)
{
    program_start(NULL);
    allocation_call calls[] = {PLAIN, ORDERED};
    for (size_t index = 0; index < COUNT_OF(calls); index++) {
        void *blocks[2];
        size_t bytes = 0;
        for (int warming = 0; warming < 2; warming++)
            assert_cuda(cu.cuMemFreeAsync(address_of(allocate_by(calls[index], 2 * MIB)), NULL));
        gpu_synchronize();
        assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 2 * MIB))));
        weir_arena *arena = arena_over(allocate, &calls[index]);
        assert_ok(weir_arena_malloc(arena, &blocks[0], KIB, 0));
        assert_ok(weir_arena_malloc(arena, &blocks[1], KIB, 0));
        /* NCCL registers the range that the driver reports. */
        assert_cuda(cu.cuMemGetAddressRange_v2(NULL, &bytes, address_of(blocks[1])));
        cr_expect_eq(bytes, 2 * MIB);
        assert_ok(weir_free(blocks[0]));
        assert_ok(weir_free(blocks[1]));
        assert_ok(weir_arena_destroy(arena));
    }
    gpu_finish();
}

static char *pooled[3];
static int removals;

static int accept(void *base, size_t bytes, void **token, void *context)
{
    (void)base, (void)bytes, (void)token, (void)context;
    return 0;
}

static void use_scratch(void *base, size_t bytes, void *token, void *context)
{
    (void)base, (void)bytes, (void)token, (void)context;
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&(CUcontext){0}, 0)); /* As the runtime does after a reset. */
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, KIB))));
    removals++;
}

/* The blocks may be dead by now, so the results do not count. */
static void free_pooled(void *base, size_t bytes, void *token, void *context)
{
    (void)base, (void)bytes, (void)token, (void)context;
    for (size_t index = 0; removals == 0 && index < COUNT_OF(pooled); index++)
        cu.cuMemFree_v2(address_of(pooled[index]));
    removals++;
}

static weir_arena *default_arena(void)
{
    weir_arena *arena;
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    return arena;
}

static weir_arena *arena_with_a_segment(weir_segment_removed *removed)
{
    static allocation_call call = PLAIN;
    void *ptr;
    weir_arena *arena = arena_over(allocate, &call);
    assert_ok(weir_arena_watch(arena, accept, removed, NULL));
    assert_ok(weir_arena_malloc(arena, &ptr, KIB, 0));
    return arena;
}

Test(upstream, a_watcher_can_allocate_as_it_hears_of_a_reset)
{
    program_start(NULL);
    gpu_require(GPU_RESET);
    arena_with_a_segment(use_scratch);
    gpu_reset_device();
    cr_expect(is_pooled(allocate_by(PLAIN, KIB)) && removals == 1);
    gpu_finish();
}

static void ask_and_free(void *base, size_t bytes, void *token, void *context)
{
    assert_cuda(cu.cuMemGetInfo_v2(&(size_t){0}, &(size_t){0}));
    free_pooled(base, bytes, token, context);
}

Test(upstream, the_preload_does_not_start_inside_a_shutdown)
{
    assert_ok(weir_option_set("backend", vendor_open()));
    pooled[0] = take(KIB, WEIR_DEVICE);
    arena_with_a_segment(ask_and_free);
    assert_ok(weir_shutdown());
    cr_expect_eq(removals, 1);
}

static int expect_the_segment(void *base, size_t bytes, void **token, void *context)
{
    size_t reported = 0;
    (void)token, (void)context;
    assert_result(cu.cuMemGetAddressRange_v2(NULL, &reported, address_of(base)), CUDA_SUCCESS);
    cr_expect_eq(reported, bytes);
    return 0;
}

static void expect_it_still(void *base, size_t bytes, void *token, void *context)
{
    expect_the_segment(base, bytes, &token, context);
    removals++;
}

Test(upstream, the_driver_describes_a_segment_to_a_late_watcher)
{
    program_start(NULL);
    allocate_by(PLAIN, KIB);
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 4 * MIB))));
    assert_ok(weir_arena_watch(default_arena(), expect_the_segment, expect_it_still, NULL));
    assert_ok(weir_arena_unwatch(default_arena(), NULL));
    cr_expect_eq(removals, 2);
    gpu_finish();
}

/* The arena's newest segment goes first, so the blocks' own is still there. */
static void free_as_the_device_is_forgotten(const char *conf)
{
    program_start(conf);
    for (size_t index = 0; index < COUNT_OF(pooled); index++)
        pooled[index] = allocate_by(PLAIN, 128 * KIB);
    allocate_by(PLAIN, 4 * MIB);
    assert_ok(weir_arena_watch(default_arena(), accept, free_pooled, NULL));
    if (conf)
        arena_with_a_segment(free_pooled);
    assert_ok(weir_device_forget(0));
    assert_that(removals > 0);
    assert_stat("device.reusable_bytes", 0);
    assert_stat("device.pending_bytes", 0);
    assert_stat("device.live_bytes", 0);
    assert_that(is_pooled(allocate_by(PLAIN, 128 * KIB))); /* No gpu_finish, whose own memory went too. */
}

Test(upstream, a_block_that_a_watcher_frees_does_not_outlive_its_segment)
{
    free_as_the_device_is_forgotten(NULL);
}

Test(upstream, nor_does_it_in_the_quarantine)
{
    free_as_the_device_is_forgotten("debug=on");
}

static int allocate_too_much(void **ptr, size_t bytes, void *context)
{
    (void)ptr, (void)bytes, (void)context;
    return (int)cu.cuMemAlloc_v2(&(CUdeviceptr){0}, (size_t)1 << 45);
}

Test(upstream, running_out_inside_it_waits_for_nothing)
{
    void *ptr;
    program_start("nonblocking=true");
    void *stream = gpu_stream();
    weir_arena *arena = arena_over(allocate_too_much, NULL);
    ptr = take_on(4 * MIB, WEIR_DEVICE, stream);
    gpu_gate *gate = gpu_stall(stream);
    assert_ok(weir_free_async(ptr, stream));
    assert_fails(weir_arena_malloc(arena, &ptr, MIB, 0), WEIR_ERR_NO_MEMORY, "");
    cr_expect(!gpu_host_waited_for(gate));
    gpu_finish();
}

Test(upstream, its_idle_memory_does_not_count_as_free)
{
    allocation_call call = PLAIN;
    void *block;
    size_t before, after;
    program_start(NULL);
    weir_arena *arena = arena_over(allocate, &call);
    assert_ok(weir_arena_malloc(arena, &block, 64 * MIB, 0));
    assert_cuda(cu.cuMemGetInfo_v2(&before, &(size_t){0}));
    assert_ok(weir_free_idle(block));
    assert_cuda(cu.cuMemGetInfo_v2(&after, &(size_t){0}));
    cr_expect(after < before + 64 * MIB);
    gpu_finish();
}
