/* What needs the stand-in's controls: its capacity, devices, call counts and failures. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static pthread_t latecomer;
static void *latecomers_block;

static void *allocate_late(void *unused)
{
    vendor_use_device(0, true);
    latecomers_block = allocate_by(PLAIN, MIB);
    return unused;
}

static void let_another_thread_allocate(void)
{
    fake_set_hook("cuInit", NULL);
    latecomer = start_thread(allocate_late, NULL);
    usleep(50 * 1000);
}

/* As if the start needed a lock that the other thread holds. */
static void wait_for_another_threads_allocation(void)
{
    let_another_thread_allocate();
    pthread_join(latecomer, NULL);
}

static void allocate_first(void (*while_weir_starts)(void))
{
    assert_ok(weir_option_set("backend", vendor_open()));
    vendor_use_device(0, true);
    fake_set_hook("cuInit", while_weir_starts);
    cr_expect(is_pooled(allocate_by(PLAIN, MIB)));
}

Test(preload, a_thread_that_allocates_while_another_starts_weir_is_pooled)
{
    allocate_first(let_another_thread_allocate);
    pthread_join(latecomer, NULL);
    cr_expect(is_pooled(latecomers_block));
}

Test(preload, a_thread_that_holds_up_the_start_goes_to_the_driver)
{
    allocate_first(wait_for_another_threads_allocation);
    cr_expect(latecomers_block && !is_pooled(latecomers_block));
}

static void *use_weir_with_no_context(void *unused)
{
    assert_ok(weir_free(take(MIB, WEIR_DEVICE)));
    return unused;
}

Test(preload, compute_sanitizer_sees_no_call_fail_in_a_new_thread_or_after_a_reset)
{
    setenv("NVTX_INJECTION64_PATH", "/nowhere/libsanitizer-collection.so", true);
    program_start(NULL);
    for (int round = 0; round < 2; round++) {
        pthread_join(start_thread(use_weir_with_no_context, NULL), NULL);
        vendor_use_device(0, true);
        assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, MIB))));
        assert_cuda(cu.cuMemFreeAsync(address_of(allocate_by(ORDERED, MIB)), NULL));
        assert_cuda(cu.cuDevicePrimaryCtxReset_v2(0));
        assert_stat("device.held_bytes", 0);
        assert_cuda(cu.cuDevicePrimaryCtxRelease_v2(0));
    }
    cr_expect_null(fake_last_failed_call(), "%s failed", fake_last_failed_call());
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
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, 900 * MIB))));
    gpu_begin_capture(stream);
    CUdeviceptr of_graph;
    assert_result(cu.cuMemAllocAsync(&of_graph, 200 * MIB, stream), CUDA_SUCCESS);
    assert_cuda(cu.cuMemFreeAsync(of_graph, stream));
    cr_expect(gpu_end_capture(stream));
    gpu_finish();
}

/* All its whole pages can be had, and a tenth more cannot. */
static void expect_free_memory(size_t expected)
{
    size_t free_bytes;
    size_t total_bytes;
    CUdeviceptr address;
    assert_cuda(cu.cuMemGetInfo_v2(&free_bytes, &total_bytes));
    cr_expect_eq(free_bytes, expected, "%zu MiB, not %zu", free_bytes / MIB, expected / MIB);
    assert_result(cu.cuMemAlloc_v2(&address, free_bytes - free_bytes % (2 * MIB)), CUDA_SUCCESS);
    assert_cuda(cu.cuMemFree_v2(address));
    assert_result(cu.cuMemAlloc_v2(&address, free_bytes + free_bytes / 10), CUDA_ERROR_OUT_OF_MEMORY);
}

static void start_with_4_gib(const char *conf)
{
    fake_gpu.capacity = 4 * GIB;
    program_start(conf);
    assert_ok(weir_trim());
}

Test(preload, holes_between_live_blocks_do_not_add_up_to_free_memory)
{
    start_with_4_gib("device.initial=3840MiB");
    size_t others = 4 * GIB;
    size_t free_bytes;
    assert_cuda(cu.cuMemGetInfo_v2(&free_bytes, &others));
    char *parts[60];
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, COUNT_OF(parts) * 64 * MIB))));
    for (size_t index = 0; index < COUNT_OF(parts); index++)
        parts[index] = allocate_by(PLAIN, 64 * MIB);
    for (size_t index = 0; index < COUNT_OF(parts); index += 2)
        assert_cuda(cu.cuMemFree_v2(address_of(parts[index])));
    expect_free_memory(free_bytes - COUNT_OF(parts) * 64 * MIB);
    for (size_t index = 1; index < 20; index += 2)
        assert_cuda(cu.cuMemFree_v2(address_of(parts[index])));
    expect_free_memory(21 * (64 * MIB));
    gpu_finish();
}

Test(preload, free_memory_is_within_the_limit)
{
    start_with_4_gib("device.limit=1GiB");
    allocate_by(PLAIN, 64 * MIB);
    assert_cuda(cu.cuMemFreeAsync(address_of(allocate_by(ORDERED, 256 * MIB)), gpu_stream()));
    expect_free_memory(GIB - 64 * MIB);
    gpu_finish();
}

Test(preload, free_memory_is_within_the_limit_before_the_first_allocation)
{
    size_t free_bytes;
    size_t total_bytes;
    assert_ok(weir_option_set("backend", vendor_open()));
    vendor_use_device(0, true);
    assert_cuda(cu.cuMemGetInfo_v2(&free_bytes, &total_bytes));
    cr_expect_eq(free_bytes, total_bytes);
    assert_ok(weir_init("device.limit=1GiB,device.growth=vmm")); /* The question has fixed no option. */
    expect_free_memory(GIB);
}

Test(preload, free_memory_leaves_the_headroom)
{
    start_with_4_gib("device.headroom=2GiB");
    size_t free_bytes;
    assert_ok(weir_device_memory(0, &free_bytes, NULL));
    expect_free_memory(free_bytes - 2 * GIB);
    gpu_finish();
}

Test(preload, the_advice_of_an_option_outlasts_a_blocks_own)
{
    program_start("managed.advice=prefer_device");
    char *block = allocate_by(MANAGED, MIB);
    assert_cuda(cu.cuMemAdvise(address_of(block), MIB, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    cr_assert_eq(allocate_by(MANAGED, MIB), block);
    cr_expect_eq(gpu_hint_of(block, MIB, GPU_PREFERRED_LOCATION), 0);
    gpu_finish();
}

static CUdeviceptr range_start_seen_by(const char *library, const char *block)
{
    CUdeviceptr (*ask)(__typeof__(cu.cuMemGetAddressRange_v2), CUdeviceptr);
    void *handle = dlopen(library, RTLD_NOW);
    cr_assert_not_null(handle, "%s", dlerror());
    gpu_load(handle, "ask_for_range", &ask);
    return ask(cu.cuMemGetAddressRange_v2, address_of(block));
}

Test(preload, ucx_sees_segments_and_others_see_blocks)
{
    program_start("device.initial=64MiB");
    allocate_by(PLAIN, MIB);
    char *block = allocate_by(PLAIN, MIB);
    cr_assert_gt(info_of(block).offset, 0);
    for (int round = 0; round < 2; round++) {
        cr_expect_eq(range_start_seen_by("test/preload/libuct_asker.so", block), address_of(info_of(block).base));
        cr_expect_eq(range_start_seen_by("test/preload/libucc_asker.so", block), address_of(block));
    }
    gpu_finish();
}

typedef struct {
    char bytes[64];
} ipc_handle;

static ipc_handle handle_seen_by(const char *library, const char *block)
{
    int (*ask)(void *, ipc_handle *, CUdeviceptr);
    void *get_handle;
    ipc_handle seen;
    void *handle = dlopen(library, RTLD_NOW);
    cr_assert_not_null(handle, "%s", dlerror());
    gpu_load(handle, "ask_for_handle", &ask);
    find_wrapped("cuIpcGetMemHandle", &get_handle);
    cr_assert(ask(get_handle, &seen, address_of(block)));
    return seen;
}

static ipc_handle drivers_handle(const char *block)
{
    unsigned (*get_handle)(ipc_handle *, CUdeviceptr);
    ipc_handle handle;
    find_unwrapped("cuIpcGetMemHandle", &get_handle);
    cr_assert_eq(get_handle(&handle, address_of(block)), 0);
    return handle;
}

static bool are_equal(ipc_handle one, ipc_handle other)
{
    return memcmp(&one, &other, sizeof one) == 0;
}

Test(preload, open_mpi_gets_another_handle_for_a_shorter_block_at_a_segments_base)
{
    program_start("device.initial=64MiB");
    char *block = allocate_by(PLAIN, 8 * MIB);
    cr_assert_eq(info_of(block).offset, 0);
    ipc_handle longer = handle_seen_by("test/preload/libmca_asker.so", block);
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    cr_assert_eq(allocate_by(PLAIN, 4 * MIB), block);
    cr_expect_not(are_equal(handle_seen_by("test/preload/libmca_asker.so", block), longer));
    cr_expect(are_equal(handle_seen_by("test/preload/libucc_asker.so", block), drivers_handle(block)));
    gpu_finish();
}

Test(preload, among_ranks_any_caller_may_be_a_static_open_mpi)
{
    ipc_handle handles[2];
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "2", true);
    program_start("device.initial=64MiB");
    for (size_t index = 0; index < COUNT_OF(handles); index++) {
        char *block = allocate_by(PLAIN, (8 * MIB) >> index);
        cr_assert_eq(info_of(block).offset, 0);
        handles[index] = handle_seen_by("test/preload/libucc_asker.so", block);
        cr_expect(are_equal(handle_seen_by("test/preload/libuct_asker.so", block), drivers_handle(block)));
        assert_cuda(cu.cuMemFree_v2(address_of(block)));
    }
    cr_expect_not(are_equal(handles[0], handles[1]));
    gpu_finish();
}

Test(preload, with_pooling_off_open_mpi_gets_the_drivers_handles)
{
    program_start("device.pooling=off");
    for (size_t bytes = 1; bytes < 64 * MIB; bytes *= 7) {
        char *block = allocate_by(PLAIN, bytes);
        cr_expect(are_equal(handle_seen_by("test/preload/libmca_asker.so", block), drivers_handle(block)), "%zu bytes",
                  bytes);
    }
    gpu_finish();
}

Test(preload, beside_a_capture_a_request_gets_the_pending_memory_and_meets_the_limit)
{
    program_start("device.limit=1GiB");
    void *captured = gpu_stream();
    CUdeviceptr address;
    char *blocks[] = {allocate_by(ORDERED, 400 * MIB), allocate_by(ORDERED, 400 * MIB)};
    gpu_stall(NULL);
    gpu_fill(NULL, blocks[1], MIB, 1);
    assert_cuda(cu.cuMemFree_v2(address_of(blocks[0])));
    assert_cuda(cu.cuMemFreeAsync(address_of(blocks[1]), NULL));
    gpu_begin_capture_as(captured, GPU_CAPTURE_RELAXED);
    assert_result(cu.cuMemAlloc_v2(&address, 900 * MIB), CUDA_SUCCESS);
    cr_expect(is_pooled((void *)address));
    assert_result(cu.cuMemAlloc_v2(&address, 200 * MIB), CUDA_ERROR_OUT_OF_MEMORY);
    cr_expect(gpu_end_capture(captured));
    gpu_finish();
}

Test(preload, a_trim_of_a_memory_pool_does_not_wait_for_a_blocked_stream)
{
    program_start(NULL);
    gpu_require(GPU_DEVICE_EVENTS);
    assert_cuda(cu.cuMemFreeAsync(address_of(allocate_by(ORDERED, 64 * MIB)), NULL));
    gpu_gate *gate = gpu_stall(gpu_stream());
    assert_cuda(cu.cuMemPoolTrimTo(default_pool(), 0));
    cr_expect_not(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(preload, a_capture_after_an_unwrapped_reset_is_not_forgotten_with_it)
{
    program_start(NULL);
    gpu_require(GPU_IDS);
    allocate_by(PLAIN, MIB);
    find_unwrapped("cuDevicePrimaryCtxReset_v2", &cu.cuDevicePrimaryCtxReset_v2);
    CUcontext context;
    CUstream stream;
    CUgraph graph;
    assert_cuda(cu.cuDevicePrimaryCtxReset_v2(0));
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_cuda(cu.cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    assert_result(cu.cuMemFree_v2(address_of(allocate_by(PLAIN, MIB))), CUDA_SUCCESS);
    assert_result(cu.cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
    assert_cuda(cu.cuGraphDestroy(graph));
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

Test(preload, a_peer_reaches_the_blocks_of_a_memory_pool_that_is_opened_to_it_late)
{
    fake_gpu.devices = 2;
    program_start(NULL);
    CUcontext owner;
    char *early = allocate_by(ORDERED, MIB);
    CUmemAccessDesc peer = {{CU_MEM_LOCATION_TYPE_DEVICE, 1}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    assert_cuda(cu.cuCtxGetCurrent(&owner));
    assert_cuda(cu.cuMemPoolSetAccess(default_pool(), &peer, 1));
    cr_expect(is_pooled(early) && !is_pooled(allocate_by(ORDERED, MIB)));
    gpu_synchronize();
    gpu_use_device(1);
    gpu_fill(NULL, early, MIB, 1);
    gpu_expect(NULL, early, MIB, 1);
    gpu_synchronize();
    cr_expect_eq(fake_call_count("cuCtxEnablePeerAccess"), 1);
    assert_result(cuCtxEnablePeerAccess(owner, 0), CUDA_SUCCESS);
    gpu_finish();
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
