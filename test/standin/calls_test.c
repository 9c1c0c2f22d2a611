/* Which driver calls each path makes, and what happens when they fail. */
#include <string.h>

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

static uint64_t calls_for_pairs(CUstream stream, size_t bytes, const char *function)
{
    assert_ok(weir_free_async(take_on(bytes, WEIR_DEVICE, stream), stream));
    uint64_t before = fake_call_count(function);
    for (int round = 0; round < 1000; round++)
        assert_ok(weir_free_async(take_on(bytes, WEIR_DEVICE, stream), stream));
    return fake_call_count(function) - before;
}

Test(calls, a_registered_stream_asks_the_driver_only_for_the_contexts_id)
{
    gpu_start(NULL);
    CUstream stream = gpu_registered_stream();
#ifdef __SANITIZE_ADDRESS__
    const uint64_t ids = 2000; /* Its frees poison the block, off the fast path, and so look for a reset too. */
#else
    const uint64_t ids = 1000;
#endif
    calls_for_pairs(stream, 512, NULL); /* A free leaves the fast path when the lock gets its bias. */
    calls_for_pairs(NULL, 512, NULL);
    cr_assert_eq(calls_for_pairs(stream, 512, NULL), ids);
    cr_assert_eq(calls_for_pairs(stream, 8 * MIB, NULL), ids);
    cr_assert_eq(calls_for_pairs(NULL, 8 * MIB, NULL), ids);
    cr_assert_eq(calls_for_pairs(NULL, 8 * MIB, "cuCtxGetId"), ids);
    gpu_finish();
}

Test(calls, an_unregistered_stream_that_has_its_memory_to_itself_stops_recording)
{
    gpu_start(NULL);
    CUstream stream = gpu_stream();
    cr_assert_leq(calls_for_pairs(stream, MIB, "cuEventRecord"), 100);
    cr_assert_eq(calls_for_pairs(stream, MIB, "cuEventRecord"), 0);
    gpu_finish();
}

Test(calls, an_unregistered_stream_that_may_strand_nothing_records_for_each_free_and_seldom_polls)
{
    gpu_start("nonblocking=true");
    CUstream stream = gpu_stream();
    cr_assert_eq(calls_for_pairs(stream, MIB, "cuEventRecord"), 1000);
    cr_assert_leq(calls_for_pairs(stream, MIB, "cuEventQuery"), 50);
    gpu_stall(stream);
    cr_assert_leq(calls_for_pairs(stream, MIB, "cuEventQuery"), 150);
    cr_assert_leq(fake_event_count(), 16);
    gpu_finish();
}

Test(calls, a_streamless_loop_shares_its_waits_and_records_no_event_for_the_context)
{
    gpu_start("device.initial=64MiB");
    for (int round = 0; round < 1000; round++)
        assert_ok(weir_free(take(2 * MIB, WEIR_DEVICE)));
    cr_assert_leq(fake_call_count("cuMemFree_v2"), 1000 / 16);
    cr_assert_eq(fake_call_count("cuCtxRecordEvent"), 0);
    cr_assert_leq(stat_of("device.held_bytes"), 66 * MIB);
    gpu_finish();
}

Test(calls, registration_is_counted)
{
    gpu_start(NULL);
    CUstream stream = gpu_registered_stream();
    assert_ok(weir_stream_register(stream));
    assert_ok(weir_stream_unregister(stream));
    cr_assert_leq(calls_for_pairs(stream, MIB, "cuStreamGetId"), 2); /* Only as the lock gets its bias. */
    assert_ok(weir_stream_unregister(stream));
    cr_assert_geq(calls_for_pairs(stream, MIB, "cuStreamGetId"), 2000);
    assert_fails(weir_stream_unregister(stream), WEIR_ERR_INVALID, "not registered");
    assert_fails(weir_stream_register(WEIR_STREAM_PER_THREAD), WEIR_ERR_INVALID, "per-thread");
    assert_ok(weir_stream_register(NULL));
    assert_ok(weir_stream_unregister(NULL));
    gpu_finish();
}

Test(calls, streamless_frees_and_pooled_queries_need_no_driver)
{
    gpu_start("device.cache_limit=0,pinned.pooling=off");
    CUstream stream = gpu_stream();
    char *blocks[] = {take_on(100, WEIR_DEVICE, stream), take(MIB, WEIR_PINNED), take(MIB, WEIR_MANAGED),
                      take(5 * MIB, WEIR_DEVICE)};
    assert_ok(weir_record_use(blocks[3], stream));
    uint64_t before = fake_call_count(NULL);
    for (size_t index = 0; index < COUNT_OF(blocks); index++) {
        cr_assert_not_null(info_of(blocks[index] + 77).owner);
        assert_ok(index == 2 ? weir_free_idle(blocks[index]) : weir_free(blocks[index]));
        cr_assert_not_null(info_of(blocks[index] + 77).owner);
    }
    cr_assert_eq(fake_call_count(NULL), before);
    gpu_finish();
}

Test(calls, s29_the_smallest_segments_settle)
{
    gpu_start("device.segment_step=64KiB");
    uint64_t when_warm = 0;
    for (int round = 0; round < 1000; round++) {
        void *first = take(MIB + 8, WEIR_DEVICE);
        void *second = take(MIB + 8, WEIR_DEVICE);
        assert_ok(weir_free(first));
        assert_ok(weir_free(second));
        when_warm = round == 20 ? stat_of("device.driver_allocations") + stat_of("device.driver_frees") : when_warm;
    }
    cr_assert_eq(stat_of("device.driver_allocations") + stat_of("device.driver_frees"), when_warm);
    gpu_finish();
}

Test(calls, s30_a_refusal_that_a_retry_overcomes_is_no_error)
{
    void *ptr;
    gpu_start(NULL);
    fake_fail("cuMemAlloc_v2", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    take(4 * MIB, WEIR_DEVICE);
    cr_assert_eq(fake_failures_injected(), 1);
    cr_assert_str_empty(weir_last_error());
    fake_fail("cuMemAlloc_v2", 1, 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_fails(weir_malloc(&ptr, 4 * MIB, WEIR_DEVICE), WEIR_ERR_BACKEND, "CUDA_ERROR_ILLEGAL_ADDRESS");
    gpu_finish();
}

Test(calls, s31_s33_only_an_unknown_address_is_read_as_host_memory)
{
    int on_stack = 0;
    weir_kind kind = WEIR_DEVICE;
    fake_gpu.rejects_host_queries = true;
    gpu_start(NULL);
    cr_assert_eq(info_of(&on_stack).kind, WEIR_HOST);
    cr_assert_str_empty(weir_last_error());
    fake_fail("cuPointerGetAttributes", 1, 1, CUDA_ERROR_UNKNOWN);
    assert_fails(weir_pointer_kind(&on_stack, &kind), WEIR_ERR_BACKEND, "cuPointerGetAttributes");
    cr_assert_eq(kind, WEIR_DEVICE);
    gpu_finish();
}

Test(calls, s50_alignment_holds_on_segments_that_are_only_256_byte_aligned)
{
    const size_t sizes[] = {1, 2048, 60000, 2 * MIB};
    const size_t alignments[] = {0, 512, 4 * KIB, 64 * KIB, 4 * MIB};
    weir_arena *arena;
    fake_gpu.packs_allocations = true;
    gpu_start("device.segment_step=64KiB");
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    for (size_t index = 0; index < 3 * COUNT_OF(sizes) * COUNT_OF(alignments); index++) {
        void *ptr;
        size_t bytes = sizes[index % COUNT_OF(sizes)];
        size_t alignment = alignments[index % COUNT_OF(alignments)];
        assert_ok(weir_arena_malloc(arena, &ptr, bytes, alignment));
        cr_assert_eq((uintptr_t)ptr % (alignment ? alignment : 256), 0);
        cr_assert_neq((uintptr_t)info_of(ptr).base % 512, 0);
        cr_assert_leq(info_of(ptr).offset + bytes, info_of(ptr).base_bytes);
        gpu_fill(NULL, ptr, bytes, 1);
    }
    gpu_finish();
}

Test(calls, foreign_memory_in_the_same_granule_is_not_taken_for_weirs)
{
    CUdeviceptr before;
    CUdeviceptr after;
    fake_gpu.packs_allocations = true;
    gpu_start("device.segment_step=64KiB");
    assert_cuda(cu.cuMemAlloc_v2(&before, 512));
    char *first = take(64 * KIB, WEIR_DEVICE);
    char *second = take(64 * KIB, WEIR_DEVICE);
    assert_cuda(cu.cuMemAlloc_v2(&after, 512));
    cr_assert((uintptr_t)first == before + 512 && second == first + 64 * KIB && after == (uintptr_t)second + 64 * KIB);
    cr_assert_null(info_of(first - 1).owner);
    cr_assert_eq(info_of(second - 1).base, first);
    cr_assert_eq(info_of(second).base, second);
    cr_assert_null(info_of(second + 64 * KIB).owner);
    assert_fails(weir_free(second + 64 * KIB), WEIR_ERR_NOT_OWNED, "not in weir's memory");
    gpu_finish();
}

Test(calls, s21_frees_and_shutdown_survive_a_driver_that_is_unloading)
{
    gpu_start(NULL);
    CUstream stream = gpu_stream();
    void *block = take_on(MIB, WEIR_DEVICE, stream);
    fake_fail(NULL, 1, UINT32_MAX, CUDA_ERROR_DEINITIALIZED);
    assert_fails(weir_free_async(block, stream), WEIR_ERR_BACKEND, "(4)");
    assert_ok(weir_free(block));
    assert_ok(weir_shutdown());
    fake_fail(NULL, 0, 0, 0);
    gpu_finish();
}
