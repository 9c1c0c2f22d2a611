/* What is particular to HIP, on the stand-in and on a real GPU alike. */
#include <stdlib.h>

#include "test/support/gpu_hip.h"

Test(hip, s32_every_version_gives_the_same_four_answers)
{
    gpu_start(NULL);
    char *heap = malloc(MIB);
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        weir_pointer_attributes found = info_of((kind == WEIR_HOST ? heap : gpu_take_foreign(MIB, kind)) + 100);
        cr_assert_eq(found.kind, kind);
        cr_assert_eq(found.device, kind == WEIR_HOST ? -1 : 0);
        cr_assert_eq(found.memtype, kind == WEIR_DEVICE || kind == WEIR_MANAGED ? WEIR_MEMTYPE_HIP : WEIR_MEMTYPE_HOST);
    }
    free(heap);
    gpu_finish();
}

Test(hip, s30_s31_no_error_is_left_behind)
{
    bool done;
    weir_event *event;
    gpu_start(NULL);
    void *stream = gpu_stream();
    query_host_memory();
    cr_assert_eq(hip.hipGetLastError(), hipSuccess);
    fail_and_recover();
    cr_assert_eq(hip.hipGetLastError(), hipSuccess);
    assert_ok(weir_event_create(0, &event));
    gpu_stall(stream);
    assert_ok(weir_event_record(event, stream));
    assert_ok(weir_event_query(event, &done));
    cr_assert(!done && hip.hipGetLastError() == hipSuccess);
    assert_ok(weir_stream_query(stream, &done));
    cr_assert(!done && hip.hipGetLastError() == hipSuccess);
    gpu_finish();
}

Test(hip, s31_a_query_does_not_hide_the_programs_error)
{
    gpu_start("init=eager");
    char *foreign = gpu_take_foreign(MIB, WEIR_DEVICE);
    cr_assert_eq(hip.hipSetDevice(1000), hipErrorInvalidDevice);
    query_host_memory();
    cr_assert_eq(info_of(foreign).kind, WEIR_DEVICE);
    cr_assert_eq(hip.hipGetLastError(), hipErrorInvalidDevice);
    gpu_finish();
}

Test(hip, from_rocm_7_no_call_hides_the_programs_error)
{
    gpu_start(NULL);
    if (!hip_is_at_least(7, 0)) {
        gpu_finish();
        cr_skip_test("before ROCm 7, any call overwrites the last error");
    }
    void *stream = gpu_stream();
    gpu_stall(stream);
    cr_assert_eq(hip.hipSetDevice(1000), hipErrorInvalidDevice);
    assert_ok(weir_free_async(take_on(MIB, WEIR_PINNED, stream), stream));
    assert_ok(weir_trim());
    cr_assert_eq(hip.hipPeekAtLastError(), hipErrorInvalidDevice);
    fail_and_recover();
    cr_assert_neq(hip.hipGetLastError(), hipSuccess);
    gpu_finish();
}

static bool is_coarse(void *ptr)
{
    unsigned value = 0;
    if (info_of(ptr).kind == WEIR_MANAGED) {
        assert_hip(hip.hipMemRangeGetAttribute(&value, sizeof value, hipMemRangeAttributeCoherencyMode, ptr, MIB));
        return value == hipMemRangeCoherencyModeCoarseGrain;
    }
    assert_hip(hip.hipHostGetFlags(&value, ptr));
    return !(value & hipHostMallocCoherent);
}

Test(hip, memory_is_coherent_unless_an_option_says_otherwise)
{
    gpu_start(NULL);
    for (weir_kind kind = WEIR_MANAGED; kind <= WEIR_PINNED; kind++) {
        weir_arena *arena;
        void *ptr;
        const char *conf = kind == WEIR_MANAGED ? "coarse_grained=on" : "non_coherent=on";
        assert_ok(weir_arena_create("coarse", kind, 0, conf, 0, NULL, &arena));
        assert_ok(weir_arena_malloc(arena, &ptr, MIB, 0));
        cr_assert(is_coarse(ptr) && !is_coarse(take(MIB, kind)));
        assert_ok(weir_free_idle(ptr));
        assert_ok(weir_arena_destroy(arena));
    }
    gpu_finish();
}

/* A program warms up on a stream and then captures on it, while the fences of the warm-up are still pending. */
Test(hip, a_fence_from_before_a_capture_is_awaited_and_leaves_it_valid)
{
    gpu_start("device.limit=4MiB");
    void *warmed = gpu_stream();
    void *other = gpu_stream();
    void *block = take_on(4 * MIB, WEIR_DEVICE, warmed);
    gpu_stall(warmed);
    gpu_fill(warmed, block, 4 * MIB, 1);
    assert_ok(weir_free_async(block, warmed));
    gpu_begin_capture(warmed);
    cr_assert_eq(take_on(4 * MIB, WEIR_DEVICE, other), block);
    gpu_fill(other, block, 4 * MIB, 2);
    cr_assert(gpu_end_capture(warmed));
    gpu_synchronize();
    gpu_expect(other, block, 4 * MIB, 2);
    gpu_finish();
}

Test(hip, a_wait_for_an_event_of_a_destroyed_stream_still_orders)
{
    weir_event *event;
    gpu_start(NULL);
    void *gone = gpu_stream();
    void *follower = gpu_stream();
    void *block = take(MIB, WEIR_DEVICE);
    assert_ok(weir_event_create(0, &event));
    gpu_delay(gone, 2000);
    gpu_fill(gone, block, MIB, 1);
    assert_ok(weir_event_record(event, gone));
    gpu_destroy_stream(gone);
    assert_ok(weir_stream_wait_event(follower, event));
    gpu_expect(follower, block, MIB, 1);
    assert_fails(weir_stream_synchronize(gone), WEIR_ERR_INVALID, "was destroyed");
    gpu_finish();
}

Test(facts, the_elapsed_time_of_one_event_tells_whether_it_is_done)
{
    hipEvent_t event;
    float time;
    gpu_start(NULL);
    void *stream = gpu_stream();
    assert_hip(hip.hipEventCreateWithFlags(&event, 0));
    gpu_gate *gate = gpu_stall(stream);
    assert_hip(hip.hipEventRecord(event, stream));
    cr_assert_eq(hip.hipEventElapsedTime(&time, event, event), hipErrorNotReady);
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_destroy_stream(stream);
    cr_assert(gpu_host_waited_for(gate), "destroying a stream waits for it");
    assert_hip(hip.hipEventElapsedTime(&time, event, event));
    gpu_finish();
}
