/* The check of promises. These run on the stand-in and on a real GPU alike. */
#include "test/debug/findings.h"
#include "test/support/gpu.h"

Test(promises, a_registered_stream_must_not_capture)
{
    void *ptr;
    gpu_start("debug.promises=on");
    gpu_require(GPU_CAPTURE);
    findings_watch();
    void *stream = gpu_registered_stream();
    void *block = take_on(100, WEIR_DEVICE, stream);
    gpu_begin_capture(stream);
    assert_fails(weir_malloc_async(&ptr, 100, WEIR_DEVICE, stream), WEIR_ERR_STATE, "is capturing");
    assert_fails(weir_record_use(block, stream), WEIR_ERR_STATE, "is capturing");
    assert_fails(weir_resize_async(block, 50, stream), WEIR_ERR_STATE, "is capturing");
    assert_fails(weir_free_async(block, stream), WEIR_ERR_STATE, "is capturing");
    cr_assert(gpu_end_capture(stream));
    assert_findings(4, "broken promise", "unregister a stream before capturing");
    assert_ok(weir_free_async(block, stream));
    gpu_finish();
}

Test(promises, the_heir_of_a_destroyed_stream_is_refused)
{
    void *ptr;
    gpu_start("debug.promises=on");
    gpu_require(GPU_IDS);
    findings_watch();
    void *stream = gpu_registered_stream();
    gpu_delay(stream, 1000);
    gpu_destroy_stream(stream);
    if (gpu_stream() != stream) {
        gpu_finish();
        cr_skip_test("the driver did not reuse the handle");
    }
    assert_fails(weir_malloc_async(&ptr, 100, WEIR_DEVICE, stream), WEIR_ERR_STATE, "another stream has its handle");
    assert_findings(1, "was destroyed while registered", "called by thread");
    gpu_finish();
}

Test(promises, a_reset_is_no_finding)
{
    void *ptr;
    gpu_start("debug=on");
    gpu_require(GPU_RESET);
    findings_watch();
    void *pinned = take(100, WEIR_PINNED);
    take(100, WEIR_MANAGED);
    assert_ok(weir_free_async(take(100, WEIR_DEVICE), NULL));
    gpu_reset_device();
    assert_ok(weir_free_idle(pinned));
    ptr = take(100, WEIR_DEVICE);
    assert_stat("device.pending_bytes", 0);
    cr_assert(holds_only(ptr, 100, 0xFF));
    assert_ok(weir_free(ptr));
    gpu_finish();
    assert_no_findings();
}
