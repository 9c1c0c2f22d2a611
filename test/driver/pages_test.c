/* Mapped pages, where the stand-in's controls are needed. */
#include "test/driver/reports.h"

Test(pages, a_device_that_cannot_map_weirs_pages_is_refused)
{
    void *base;
    start_backend();
    fake_gpu.granularity = 2 * PAGE;
    assert_fails(weir_driver.range_reserve(0, PAGE, &base), WEIR_ERR_UNSUPPORTED, "units of 4194304 bytes");
    fake_gpu.lacks_vmm = true;
    assert_fails(weir_driver.range_reserve(0, PAGE, &base), WEIR_ERR_UNSUPPORTED, "no virtual memory management");
    fake_gpu.lacks_vmm = false;
    fake_gpu.lacks_rdma = true;
    fake_gpu.granularity = 64 * KIB;
    map_new_pages(reserve_pages(1), &(weir_page){0}, 1);
    assert_ok(weir_driver.range_reserve(0, (size_t)1 << 60, &base));
    cr_assert_null(base);
    gpu_finish();
}

Test(pages, thousands_fill_the_device_and_leave_nothing_behind)
{
    static weir_page pages[8192];
    weir_page refused = 1;
    fake_gpu.capacity = COUNT_OF(pages) * PAGE;
    start_backend();
    size_t before = fake_allocation_count();
    char *base = reserve_pages(COUNT_OF(pages));
    map_new_pages(base, pages, COUNT_OF(pages));
    assert_ok(weir_driver.page_create(0, &refused));
    cr_assert(refused == 0 && fake_allocation_count() == before + COUNT_OF(pages) && fake_range_count() == 1);
    drop_pages(base, pages, COUNT_OF(pages));
    assert_ok(weir_driver.range_release(0, base, fake_gpu.capacity));
    cr_assert(fake_allocation_count() == before && fake_range_count() == 0);
    gpu_take_foreign(fake_gpu.capacity, WEIR_DEVICE);
    gpu_finish();
}

Test(pages, a_failed_map_maps_nothing)
{
    weir_page pages[3];
    start_backend();
    char *base = reserve_pages(3);
    map_new_pages(base, pages, 3);
    assert_ok(weir_driver.pages_unmap(0, base, 3));
    for (unsigned nth = 1; nth <= 3; nth++) {
        fake_fail("cuMemMap", nth, 1, CUDA_ERROR_OUT_OF_MEMORY);
        assert_fails(weir_driver.pages_map(0, base, pages, 3, false), WEIR_ERR_NO_MEMORY, "cuMemMap");
    }
    fake_fail("cuMemSetAccess", 1, 1, CUDA_ERROR_UNKNOWN);
    assert_fails(weir_driver.pages_map(0, base, pages, 3, false), WEIR_ERR_BACKEND, "cuMemSetAccess");
    assert_ok(weir_driver.range_release(0, base, 3 * PAGE));
    gpu_finish();
}

Test(pages, another_device_has_access_only_as_a_peer)
{
    weir_page page;
    fake_gpu.devices = 2;
    start_backend();
    char *base = reserve_pages(2);
    map_new_pages(base, &page, 1);
    assert_ok(weir_driver.pages_map(0, base + PAGE, &page, 1, true));
    gpu_use_device(1);
    gpu_fill(NULL, base + PAGE, KIB, 1);
    cr_assert_null(fake_first_violation());
    gpu_fill(NULL, base, KIB, 1);
    assert_reported("device 1 has no access");
    gpu_finish();
}

Test(pages, copies_and_fills_reach_the_pages_of_another_device_in_stream_order)
{
    weir_page page;
    fake_gpu.devices = 2;
    start_backend();
    char *far = reserve_pages(1);
    map_new_pages(far, &page, 1);
    gpu_use_device(1);
    void *stream = gpu_stream();
    char *near = gpu_take_foreign(KIB, WEIR_DEVICE);
    char *pinned = gpu_take_foreign(KIB, WEIR_PINNED);
    gpu_gate *gate = gpu_stall(stream);
    gpu_fill(stream, pinned, KIB, 4);
    assert_ok(weir_driver.copy(1, far, pinned, KIB, stream));
    assert_ok(weir_driver.copy(1, far + KIB, far, KIB, stream));
    assert_ok(weir_driver.copy(1, near, far + KIB, KIB, stream));
    gpu_expect(stream, near, KIB, 4);
    assert_ok(weir_driver.fill(1, far, 1, KIB, stream));
    cr_assert_not(gpu_host_waited_for(gate));
    fake_fail("cuStreamWaitValue64_v2", 2, 1, CUDA_ERROR_UNKNOWN); /* The second wait is the join. */
    assert_ok(weir_driver.copy(1, pinned, far, KIB, stream));
    cr_assert(gpu_host_waited_for(gate), "the host waits if the stream cannot");
    gpu_expect(stream, pinned, KIB, 0x01010101);
    gpu_finish();
}

Test(stand_in, reports_misuse_of_pages)
{
    weir_page pages[2];
    start_backend();
    char *base = reserve_pages(3);
    map_new_pages(base, pages, 2);
    gpu_fill(NULL, base + 2 * PAGE - KIB, 2 * KIB, 1);
    assert_reported("outside any allocation");
    assert_ok(weir_driver.copy(0, base, base + 2 * PAGE, KIB, WEIR_STREAM_LEGACY));
    assert_reported("outside any allocation");
    gpu_synchronize();
    assert_fails(weir_driver.pages_map(0, base, pages + 1, 1, false), WEIR_ERR_BACKEND, "cuMemMap");
    assert_reported("mapped twice");
    cr_assert_eq(cu.cuMemUnmap((uintptr_t)base, PAGE / 2), CUDA_ERROR_INVALID_VALUE);
    assert_reported("whole mappings");
    assert_fails(weir_driver.range_release(0, base, 3 * PAGE), WEIR_ERR_BACKEND, "cuMemAddressFree");
    assert_reported("still mapped");
    cr_assert_neq(cu.cuMemFree_v2((uintptr_t)base), CUDA_SUCCESS);
    assert_reported("was freed");
    drop_pages(base, pages, 2);
    assert_fails(weir_driver.page_destroy(0, pages[0]), WEIR_ERR_BACKEND, "cuMemRelease");
    assert_reported("was released");
    gpu_finish();
}

Test(stand_in, reports_races_with_an_unmap_and_between_two_addresses_of_a_page)
{
    weir_page page;
    start_backend();
    void *a = gpu_stream();
    void *b = gpu_stream();
    char *base = reserve_pages(2);
    map_new_pages(base, &page, 1);
    assert_ok(weir_driver.pages_map(0, base + PAGE, &page, 1, false));
    gpu_fill(a, base, KIB, 1);
    gpu_fill(b, base + PAGE + KIB, KIB, 2);
    cr_assert_null(fake_first_violation());
    gpu_expect(b, base + PAGE, KIB, 1);
    assert_reported("race");
    gpu_synchronize_stream(a);
    assert_ok(weir_driver.pages_unmap(0, base, 1));
    cr_assert_null(fake_first_violation());
    assert_ok(weir_driver.pages_unmap(0, base + PAGE, 1));
    assert_reported("race");
    gpu_finish();
}
