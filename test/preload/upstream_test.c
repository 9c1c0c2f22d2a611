/* A program's upstream works under the preload, although it makes the very calls that the preload pools. */
#include "test/preload/program.h"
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

Test(upstream, its_calls_go_to_the_driver_even_with_idle_blocks_at_hand)
{
    program_start(NULL);
    allocation_call calls[] = {PLAIN, ORDERED};
    for (size_t index = 0; index < COUNT_OF(calls); index++) {
        weir_arena *arena;
        void *blocks[2];
        size_t bytes = 0;
        weir_upstream upstream = {sizeof upstream, &calls[index], allocate, release, NULL, NULL, 0};
        for (int warming = 0; warming < 2; warming++)
            assert_cuda(cu.cuMemFreeAsync(address_of(allocate_by(calls[index], 2 * MIB)), NULL));
        gpu_synchronize();
        assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 2 * MIB))));
        assert_ok(weir_arena_create_over("over", WEIR_DEVICE, 0, NULL, 0, NULL, &upstream, &arena));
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
