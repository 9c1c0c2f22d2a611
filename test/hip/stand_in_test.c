/* What needs the stand-in's controls: starting the runtime, its versions and its failures. */
#include "lib/backend/backend.h"
#include "test/fake/fake.h"
#include "test/support/gpu_hip.h"

Test(starting, auto_takes_hip_if_it_has_a_device)
{
    const char *name;
    assert_backend("hip");
    fake_gpu.devices = 0;
    fake_gpu.version = WEIR_HIP_VERSION(4, 5);
    assert_ok(weir_backend_name(&name));
    cr_assert_str_neq(name, "hip");
    assert_ok(weir_shutdown());
    fake_gpu.version = WEIR_HIP_VERSION(6, 3) + 42134;
    assert_fails(weir_init("backend=hip,init=eager"), WEIR_ERR_BACKEND, "libamdhip64.so (HIP 6.3) finds no device");
}

Test(starting, a_broken_old_or_unknown_runtime_is_an_error_and_not_a_fallback)
{
    fake_fail("hipGetDeviceCount", 1, 1, hipErrorUnknown);
    assert_fails(weir_init("init=eager"), WEIR_ERR_BACKEND, "libamdhip64.so is installed but does not work");
    fake_fail("hipInit", 1, 1, hipErrorUnknown);
    assert_fails(weir_init("init=eager"), WEIR_ERR_BACKEND, "hipInit failed with hipErrorUnknown");
    fake_gpu.version = WEIR_HIP_VERSION(5, 1);
    assert_fails(weir_init("init=eager"), WEIR_ERR_BACKEND, "is HIP 5.1 and weir needs 5.2 to 7; update ROCm");
    fake_gpu.version = WEIR_HIP_VERSION(8, 0);
    assert_fails(weir_init("init=eager"), WEIR_ERR_BACKEND, "is HIP 8.0 and weir needs 5.2 to 7; update weir");
    assert_ok(weir_init("backend=host"));
    assert_backend("host");
}

Test(versions, s32_rocm_5_2_calls_managed_memory_host_memory)
{
    fake_gpu.version = WEIR_HIP_VERSION(5, 2);
    gpu_start(NULL);
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        cr_assert_eq(info_of(gpu_take_foreign(MIB, kind)).kind, kind);
    gpu_finish();
}

Test(versions, rocm_6_0_refuses_to_query_a_stream_during_any_capture)
{
    bool done;
    fake_gpu.version = WEIR_HIP_VERSION(6, 0);
    gpu_start(NULL);
    void *capturing = gpu_stream();
    gpu_begin_capture(capturing);
    assert_fails(weir_stream_query(gpu_stream(), &done), WEIR_ERR_UNSUPPORTED, "query an event instead");
    cr_assert(gpu_end_capture(capturing));
    gpu_finish();
}

Test(versions, rocm_7_0_has_no_stream_ids)
{
    fake_gpu.version = WEIR_HIP_VERSION(7, 0);
    gpu_start(NULL);
    void *stream = gpu_stream();
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, stream), stream));
    cr_assert_eq(fake_call_count("hipStreamGetId"), 0);
    gpu_finish();
}

Test(failures, s33_a_failed_query_is_never_read_as_host_memory)
{
    weir_kind kind;
    gpu_start("init=eager");
    fake_fail("hipPointerGetAttributes", 1, 1, hipErrorInvalidValue);
    assert_fails(weir_pointer_kind(gpu_take_foreign(1, WEIR_DEVICE), &kind), WEIR_ERR_BACKEND,
                 "hipPointerGetAttributes");
    fake_fail("hipStreamQuery", 1, 1, hipErrorIllegalAddress);
    assert_fails(weir_device_check(0), WEIR_ERR_BACKEND, "hipErrorIllegalAddress");
    gpu_finish();
}

Test(failures, a_segment_that_cannot_be_made_coarse_goes_back)
{
    void *ptr;
    gpu_start("managed.coarse_grained=on");
    take(MIB, WEIR_DEVICE);
    size_t before = fake_allocation_count();
    fake_fail("hipMemAdvise", 1, 1, hipErrorInvalidValue);
    assert_fails(weir_malloc(&ptr, MIB, WEIR_MANAGED), WEIR_ERR_BACKEND, "hipMemAdvise");
    cr_assert_eq(fake_allocation_count(), before);
    gpu_finish();
}

Test(resets, events_survive_one_and_are_still_destroyed)
{
    weir_event *event;
    gpu_start(NULL);
    void *stream = gpu_stream();
    assert_ok(weir_event_create(0, &event));
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, stream), stream));
    gpu_reset_device();
    assert_ok(weir_device_forget(0));
    cr_assert_eq(fake_event_count(), 0);
    gpu_finish();
}

static void *leaving;

static void destroy_leaving_stream(void)
{
    fake_set_hook(NULL, NULL);
    gpu_destroy_stream(leaving);
}

Test(races, a_stream_that_goes_just_before_the_wait_is_still_followed)
{
    gpu_start(NULL);
    void *follower = gpu_stream();
    void *block = take(MIB, WEIR_DEVICE);
    leaving = gpu_stream();
    gpu_stall(leaving);
    gpu_fill(leaving, block, MIB, 1);
    fake_set_hook("hipStreamWaitEvent", destroy_leaving_stream);
    assert_ok(weir_stream_wait(follower, leaving));
    gpu_expect(follower, block, MIB, 1);
    gpu_finish();
}

Test(prefetch, to_another_device_keeps_the_order_of_the_default_stream)
{
    fake_gpu.devices = 2;
    gpu_start(NULL);
    char *block = take(MIB, WEIR_MANAGED);
    for (int stalled = 0; stalled < 2; stalled++) {
        gpu_use_device(stalled);
        gpu_gate *gate = gpu_stall(NULL);
        gpu_use_device(0);
        assert_ok(weir_prefetch(block, MIB, 1, NULL));
        gpu_use_device(1 - stalled);
        cr_assert_eq(hip.hipStreamQuery(NULL), hipErrorNotReady);
        gpu_open(gate);
    }
    cr_assert_eq(gpu_hint_of(block, MIB, GPU_LAST_PREFETCH), 1);
    gpu_finish();
}

static uint64_t capture_of(void *stream)
{
    uint64_t id = UINT64_MAX;
    assert_ok(weir_driver.capture_identify(0, stream, &id));
    return id;
}

Test(captures, each_has_an_id_of_its_own_and_stays_valid)
{
    uint64_t previous = 0;
    gpu_start("init=eager");
    cr_assert(!weir_driver.capture_watch && !weir_driver.capture_tips && !weir_driver.node_parents);
    void *blocking = gpu_blocking_stream();
    void *streams[] = {blocking, blocking, gpu_stream(), WEIR_STREAM_PER_THREAD};
    for (size_t index = 0; index < COUNT_OF(streams); index++) {
        gpu_begin_capture(streams[index]);
        uint64_t id = capture_of(streams[index]);
        cr_assert(id > previous && capture_of(streams[index]) == id);
        cr_assert(capture_of(WEIR_STREAM_LEGACY) == 0 && capture_of(gpu_stream()) == 0);
        cr_assert_eq(hip.hipGetLastError(), hipSuccess);
        cr_assert(gpu_end_capture(streams[index]));
        cr_assert_eq(capture_of(streams[index]), 0);
        previous = id;
    }
    gpu_finish();
}

Test(captures, a_failed_one_has_no_id_and_asking_leaves_the_last_error_alone)
{
    uint64_t id;
    fake_gpu.version = WEIR_HIP_VERSION(7, 0);
    gpu_start("init=eager");
    void *stream = gpu_stream();
    gpu_begin_capture(stream);
    fake_fail("hipStreamGetCaptureInfo", 1, 1, hipErrorUnknown);
    assert_fails(weir_driver.capture_identify(0, stream, &id), WEIR_ERR_BACKEND, "hipStreamGetCaptureInfo");
    cr_assert_eq(hip.hipGetLastError(), hipSuccess);
    cr_assert_eq(hip.hipStreamSynchronize(stream), hipErrorStreamCaptureUnsupported);
    cr_assert_eq(capture_of(stream), 0);
    cr_assert_eq(hip.hipGetLastError(), hipErrorStreamCaptureUnsupported);
    cr_assert_not(gpu_end_capture(stream));
    gpu_finish();
}
