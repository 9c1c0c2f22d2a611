/* Mapped pages. */
#include "test/driver/shared.h"

Test(facts, work_spans_mappings_and_contents_follow_their_page)
{
    weir_page pages[3];
    start_backend();
    char *base = reserve_pages(8);
    char *pinned = gpu_take_foreign(2 * PAGE, WEIR_PINNED);
    map_new_pages(base, pages, 3);
    gpu_fill(NULL, base, 3 * PAGE, 1);
    gpu_fill(NULL, base + PAGE / 2, PAGE, 2);
    assert_ok(weir_driver.fill(0, base + 2 * PAGE - KIB, 3, 2 * KIB, WEIR_STREAM_LEGACY));
    gpu_synchronize();
    assert_ok(weir_driver.pages_unmap(0, base, 3));
    assert_ok(weir_driver.pages_map(0, base + 4 * PAGE, (weir_page[]){pages[2], pages[1], pages[0]}, 3, false));
    gpu_expect(NULL, base + 4 * PAGE, KIB, 0x03030303);
    assert_ok(weir_driver.copy(0, pinned, base + 5 * PAGE, 2 * PAGE, WEIR_STREAM_LEGACY));
    gpu_synchronize();
    host_expect(pinned, PAGE / 2, 2);
    host_expect(pinned + PAGE - KIB, KIB, 0x03030303);
    host_expect(pinned + PAGE, PAGE / 2, 1);
    host_expect(pinned + PAGE + PAGE / 2, PAGE / 2, 2);
    drop_pages(base + 4 * PAGE, pages, 3);
    assert_ok(weir_driver.range_release(0, base, 8 * PAGE));
    gpu_finish();
}

Test(facts, a_mapped_page_is_device_memory_of_its_range_with_no_legacy_ipc)
{
    weir_page pages[2];
    weir_allocation answer;
    CUipcMemHandle handle;
    CUdeviceptr start;
    size_t bytes;
    start_backend();
    char *base = reserve_pages(4);
    map_new_pages(base + PAGE, pages, 2);
    assert_ok(weir_driver.query_pointer(base + 2 * PAGE + 5, &answer));
    cr_assert(answer.kind == WEIR_DEVICE && answer.device == 0 && answer.base == base && answer.bytes == 4 * PAGE);
    assert_cuda(cu.cuMemGetAddressRange_v2(&start, &bytes, (uintptr_t)base + 2 * PAGE + 5));
    cr_assert(start == (uintptr_t)base + 2 * PAGE && bytes == PAGE);
    assert_ok(weir_driver.query_pointer(base, &answer));
    cr_assert_eq(answer.kind, WEIR_HOST);
    cr_assert_eq(cu.cuIpcGetMemHandle(&handle, (uintptr_t)base + PAGE), CUDA_ERROR_INVALID_VALUE);
    drop_pages(base + PAGE, pages, 2);
    gpu_finish();
}

Test(facts, no_call_on_pages_waits_or_harms_a_capture)
{
    weir_page pages[2];
    start_backend();
    gpu_gate *gate = gpu_stall(gpu_stream());
    void *capturing = gpu_stream();
    gpu_begin_capture(capturing);
    char *base = reserve_pages(2);
    map_new_pages(base, pages, 2);
    drop_pages(base, pages, 2);
    assert_ok(weir_driver.range_release(0, base, 2 * PAGE));
    cr_assert(gpu_end_capture(capturing));
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(facts, pages_outlast_a_reset_and_can_be_given_up_before_the_context_is_back)
{
    weir_page pages[2];
    start_backend();
    char *base = reserve_pages(2);
    map_new_pages(base, pages, 2);
    gpu_fill(NULL, base, 2 * PAGE, 5);
    gpu_reset_device();
    gpu_expect(NULL, base, 2 * PAGE, 5);
    gpu_synchronize();
    drop_pages(base, pages, 1);
    gpu_reset_device();
    assert_cuda(cu.cuDevicePrimaryCtxReset_v2(0));
    drop_pages(base + PAGE, pages + 1, 1);
    assert_ok(weir_driver.range_release(0, base, 2 * PAGE));
}

static void *record_with_no_context(void *event_and_stream)
{
    void **pair = event_and_stream;
    assert_ok(weir_driver.event_record_own(pair[0], pair[1]));
    return NULL;
}

Test(facts, a_record_on_a_real_stream_needs_no_context)
{
    bool done;
    start_backend();
    void *pair[] = {NULL, gpu_stream()};
    assert_ok(weir_driver.event_create(0, &pair[0]));
    gpu_stall(pair[1]);
    run_in_thread(record_with_no_context, pair);
    assert_ok(weir_driver.event_query(0, pair[0], &done));
    cr_assert_not(done);
    gpu_finish();
}
