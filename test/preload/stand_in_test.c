/* What needs the stand-in's controls: its capacity, devices, call counts and failures. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "test/fake/fake.h"
#include "test/preload/program.h"
#include "test/support/gpu_vendor.h"

#include <criterion/redirect.h>

Test(preload, s37_memory_from_before_goes_back_to_the_driver_once)
{
    __typeof__(cu.cuMemAlloc_v2) allocate;
    CUdeviceptr foreign;
    vendor_open();
    vendor_use_device(0, true);
    find_unwrapped("cuMemAlloc_v2", &allocate);
    assert_cuda(allocate(&foreign, MIB));
    assert_stat("pinned.driver_allocations", 0); /* weir has yet to start. */
    program_start(NULL);
    allocate_by(PLAIN, MIB);
    cr_expect_eq(info_of((void *)foreign).kind, WEIR_DEVICE);
    cr_expect_eq(gpu_base_of((char *)foreign + KIB), (void *)foreign);
    size_t allocations = fake_allocation_count();
    assert_cuda(cu.cuMemFree_v2(foreign));
    cr_expect_eq(fake_call_count("cuMemFree_v2"), 1);
    cr_expect_eq(fake_allocation_count(), allocations - 1);
    gpu_finish();
}

Test(preload, s20_a_peer_that_keeps_every_export_does_not_fill_the_device)
{
    fake_gpu.capacity = 4 * GIB;
    fake_gpu.peer_keeps_exports = true;
    program_start(NULL);
    for (int round = 0; round < 1000; round++) {
        CUipcMemHandle handle;
        CUdeviceptr block = address_of(allocate_by(PLAIN, 256 * MIB));
        assert_cuda(cu.cuIpcGetMemHandle(&handle, block));
        assert_cuda(cu.cuMemFree_v2(block));
    }
    assert_stat("device.driver_allocations", 1);
    assert_stat("device.peak_held_bytes", 256 * MIB);
    gpu_finish();
}

Test(preload, a_handle_with_no_room_is_a_clear_failure, .init = cr_redirect_stderr)
{
    fake_gpu.fills_ipc_handles = true;
    program_start(NULL);
    CUipcMemHandle handle;
    char *blocks[] = {allocate_by(PLAIN, MIB), allocate_by(PLAIN, MIB)};
    bool second_is_base = info_of(blocks[1]).offset == 0;
    assert_result(cu.cuIpcGetMemHandle(&handle, address_of(blocks[second_is_base])), CUDA_SUCCESS);
    assert_result(cu.cuIpcGetMemHandle(&handle, address_of(blocks[!second_is_base])), CUDA_ERROR_NOT_SUPPORTED);
    cr_expect_stderr_eq_str(
        "weir: this driver's IPC handles leave no room for a block's offset; set device.pooling=off\n");
    gpu_finish();
}

Test(preload, a_call_that_is_not_pooled_gets_the_idle_memory)
{
    fake_gpu.capacity = GIB;
    program_start(NULL);
    CUdeviceptr address;
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 900 * MIB))));
    assert_result(cu.cuMemAllocManaged(&address, 900 * MIB, CU_MEM_ATTACH_HOST), CUDA_SUCCESS);
    assert_result(cu.cuMemAllocManaged(&address, 900 * MIB, CU_MEM_ATTACH_HOST), CUDA_ERROR_OUT_OF_MEMORY);
    gpu_finish();
}

Test(preload, an_allocation_during_a_capture_gets_the_idle_memory)
{
    fake_gpu.capacity = GIB;
    program_start(NULL);
    void *stream = gpu_stream();
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 900 * MIB))));
    gpu_begin_capture(stream);
    assert_cuda(cu.cuThreadExchangeStreamCaptureMode(&mode));
    cr_expect_not(is_pooled(allocate_by(PLAIN, 200 * MIB)));
    cr_expect(gpu_end_capture(stream));
    gpu_finish();
}

static atomic_bool free_is_waiting;
static atomic_bool capture_has_ended;

static void wait_as_if_for_the_capturing_thread(void)
{
    atomic_store(&free_is_waiting, true);
    while (!atomic_load(&capture_has_ended))
        sched_yield();
}

static void *free_block(void *block)
{
    gpu_use_device(0);
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    return NULL;
}

Test(preload, a_capture_begins_although_a_free_is_waiting_for_its_thread)
{
    program_start(NULL);
    void *stream = gpu_stream();
    char *block = allocate_by(PLAIN, MIB);
    fake_set_hook("cuCtxSynchronize", wait_as_if_for_the_capturing_thread);
    pthread_t thread = start_thread(free_block, block);
    while (!atomic_load(&free_is_waiting))
        sched_yield();
    gpu_begin_capture(stream);
    cr_expect(gpu_end_capture(stream));
    atomic_store(&capture_has_ended, true);
    pthread_join(thread, NULL);
    gpu_finish();
}

Test(preload, a_launch_that_runs_out_of_memory_is_tried_again_after_a_trim)
{
    program_start(NULL);
    char *kept = allocate_by(PLAIN, 2 * MIB);
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 64 * MIB))));
    fake_fail("cuLaunchKernel", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    gpu_fill(NULL, kept, MIB, 3);
    gpu_expect(NULL, kept, MIB, 3);
    assert_stat("device.held_bytes", 2 * MIB);
    gpu_finish();
}

Test(preload, a_nonblocking_pool_is_trimmed_before_a_request_fails)
{
    program_start("nonblocking=true,preload.wait=off,device.limit=16MiB");
    for (int round = 0; round < 10; round++)
        assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 10 * MIB))));
    assert_stat("device.allocations", 10);
    gpu_finish();
}

Test(preload, a_limit_is_not_passed_by_going_to_the_driver)
{
    program_start("device.limit=16MiB");
    CUdeviceptr address = 1;
    assert_result(cu.cuMemAlloc_v2(&address, 32 * MIB), CUDA_ERROR_OUT_OF_MEMORY);
    cr_expect_eq(fake_call_count("cuMemAlloc_v2"), gpu_lack_of(GPU_IDS) ? 1 : 0); /* The canary. */
    gpu_finish();
}

Test(preload, a_fault_of_the_device_comes_back_as_the_drivers_code)
{
    program_start(NULL);
    CUdeviceptr block = address_of(allocate_by(PLAIN, MIB));
    CUdeviceptr other;
    void *stream = gpu_stream();
    fake_fail(NULL, 1, 1000, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_result(cu.cuMemFree_v2(block), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_result(cu.cuMemFreeAsync(block, stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    fake_fail("cuMemAlloc_v2", 1, 1000, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_result(cu.cuMemAlloc_v2(&other, GIB), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_result(cu.cuMemFree_v2(block), CUDA_SUCCESS);
    gpu_finish();
}

Test(preload, a_reset_by_an_unwrapped_route_is_noticed)
{
    program_start(NULL);
    gpu_require(GPU_IDS);
    allocate_by(PLAIN, MIB);
    find_unwrapped("cuDevicePrimaryCtxReset_v2", &cu.cuDevicePrimaryCtxReset_v2);
    gpu_reset_device();
    gpu_fill(NULL, allocate_by(PLAIN, MIB), MIB, 1);
    assert_stat("device.live_bytes", MIB);
    gpu_finish();
}

CUresult cuCtxEnablePeerAccess(CUcontext, unsigned);

/* Device 1 writes a block of device 0's, late. The next owner's bytes must survive. */
static void free_under_another_devices_write(const char *conf, allocation_call call, bool ordered)
{
    fake_gpu.devices = 2;
    program_start(conf);
    char *first = allocate_by(call, 2 * MIB);
    CUcontext owner;
    assert_cuda(cu.cuCtxGetCurrent(&owner));
    gpu_use_device(1);
    if (call == PLAIN && !ordered)
        cuCtxEnablePeerAccess(owner, 0);
    gpu_stall(NULL);
    gpu_fill(NULL, first, MIB, 1);
    if (!ordered)
        gpu_use_device(0);
    assert_cuda(ordered          ? cu.cuMemFreeAsync(address_of(first), NULL)
                : call == PINNED ? cu.cuMemFreeHost(first)
                                 : cu.cuMemFree_v2(address_of(first)));
    gpu_use_device(0);
    char *second = allocate_by(call, 2 * MIB);
    gpu_fill(NULL, second, MIB, 2);
    gpu_expect(NULL, second, MIB, 2);
    gpu_finish();
}

Test(preload, a_free_waits_for_peers)
{
    free_under_another_devices_write(NULL, PLAIN, false);
}

Test(preload, a_block_waits_for_peers_even_if_the_free_does_not)
{
    free_under_another_devices_write("preload.wait=off", PLAIN, false);
}

Test(preload, a_free_waits_for_the_peers_that_an_option_enabled)
{
    free_under_another_devices_write("device.peer_access=on", LOOKED_UP, false);
}

Test(preload, a_free_of_pinned_memory_waits_for_every_device)
{
    free_under_another_devices_write(NULL, PINNED, false);
}

Test(preload, a_null_stream_in_a_free_is_the_current_devices)
{
    free_under_another_devices_write(NULL, PLAIN, true);
}

Test(preload, creates_no_context_on_a_device_that_the_program_left_alone)
{
    fake_gpu.devices = 3;
    program_start(NULL);
    CUcontext own;
    assert_cuda(cu.cuMemFreeHost(allocate_by(PINNED, MIB)));
    assert_cuda(cu.cuCtxCreate_v2(&own, 0, 1));
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, MIB))));
    assert_cuda(cu.cuCtxPopCurrent_v2(&own));
    for (int device = 1; device < 3; device++) {
        unsigned flags;
        int active;
        assert_cuda(cu.cuDevicePrimaryCtxGetState(device, &flags, &active));
        cr_expect_not(active, "device %d", device);
    }
    gpu_finish();
}

Test(preload, a_free_that_is_too_new_to_wrap_ends_pooling, .init = cr_redirect_stderr)
{
    program_start(NULL);
    void *function;
    look_up("cuMemAlloc", FAKE_FUTURE_VERSION, 0, &function);
    cr_expect(is_pooled(allocate_by(PLAIN, MIB)));
    look_up("cuMemFree", FAKE_FUTURE_VERSION, 0, &function);
    cr_expect_not(is_pooled(allocate_by(PLAIN, MIB)));
    cr_expect_stderr_eq_str("weir: allocations are not being pooled: the program uses a form of cuMemFree from CUDA "
                            "99.0 that is too new; update weir\n");
    gpu_finish();
}

/* The preload is the program's first library, so it is what comes next after the program, but not after itself. */
Test(preload, dlsym_keeps_its_callers_scope_and_its_errors)
{
    cr_expect_not_null(dlsym(RTLD_NEXT, "weir_preload_dlsym"));
    cr_expect_null(dlerror());
    cr_expect_not_null(dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
    cr_expect_null(dlerror());
    cr_expect_null(dlsym(RTLD_DEFAULT, "cuTexObjectDestroy"), "the stand-in has no such function");
    cr_expect_not_null(dlerror());
}
