/* What the preload must imitate: contexts, pools, pointer attributes, advice, and what a capture forbids. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/driver/shared.h"

#define expect_result(call, result) cr_expect_eq((call), (result), "%s", #call)
#define expect_invalid(call) expect_result(call, CUDA_ERROR_INVALID_VALUE)
#define expect_forbidden(call) expect_result(call, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)

static CUdeviceptr foreign(size_t bytes, weir_kind kind)
{
    return (uintptr_t)gpu_take_foreign(bytes, kind);
}

static uint64_t attribute_of(CUdeviceptr address, CUpointer_attribute name)
{
    uint64_t value = 0;
    assert_cuda(cu.cuPointerGetAttributes(1, &name, (void *[]){&value}, address));
    return value;
}

static uint64_t figure_of(CUmemoryPool pool, CUmemPool_attribute name)
{
    uint64_t value;
    assert_cuda(cu.cuMemPoolGetAttribute(pool, name, &value));
    return value;
}

static CUmemoryPool new_pool(void)
{
    CUmemoryPool pool;
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    assert_cuda(cu.cuMemPoolCreate(&pool, &properties));
    return pool;
}

Test(facts, the_current_context_has_a_new_id_after_a_reset_or_its_last_release)
{
    unsigned long long ids[3];
    CUcontext context;
    gpu_start("");
    gpu_require(GPU_IDS);
    assert_cuda(cu.cuCtxGetId(NULL, &ids[0]));
    assert_cuda(cu.cuCtxPopCurrent_v2(&context));
    expect_result(cu.cuCtxGetId(NULL, &ids[1]), CUDA_ERROR_INVALID_CONTEXT);
    assert_cuda(cu.cuCtxPushCurrent_v2(context));
    gpu_finish();
    assert_cuda(cu.cuDevicePrimaryCtxReset_v2(0));
    expect_result(cu.cuCtxGetId(NULL, &ids[1]), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cu.cuDevicePrimaryCtxRelease_v2(0));
    assert_cuda(cu.cuCtxGetId(NULL, &ids[1])); /* The reset left the first retain in place. */
    CUdeviceptr block = foreign(MIB, WEIR_DEVICE);
    assert_cuda(cu.cuDevicePrimaryCtxRelease_v2(0));
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cu.cuCtxGetId(NULL, &ids[2]));
    cr_expect(ids[0] != ids[1] && ids[1] != ids[2]);
    cr_expect_eq(attribute_of(block, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), 0);
}

Test(facts, a_pool_counts_requested_bytes_and_its_peaks_can_only_be_reset)
{
    CUdeviceptr blocks[2];
    gpu_start("");
    CUmemoryPool pool = new_pool();
    assert_cuda(cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(uint64_t){UINT64_MAX}));
    assert_cuda(cu.cuDeviceSetMemPool(0, pool));
    assert_cuda(cu.cuMemAllocAsync(&blocks[0], 1000, NULL));
    assert_cuda(cu.cuMemAllocFromPoolAsync(&blocks[1], MIB, pool, NULL));
    assert_cuda(cu.cuMemFreeAsync(blocks[1], NULL));
    gpu_synchronize();
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 1000);
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH), MIB + 1000);
    expect_invalid(cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &(uint64_t){1}));
    assert_cuda(cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &(uint64_t){0}));
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH), 1000);
    assert_cuda(cu.cuMemFreeAsync(blocks[0], NULL));
    gpu_synchronize();
    cr_expect_gt(figure_of(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), MIB);
    assert_cuda(cu.cuMemPoolTrimTo(pool, 0));
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
    assert_cuda(cu.cuMemPoolDestroy(pool));
    gpu_finish();
}

Test(facts, a_pools_block_has_no_context_outlives_a_reset_and_is_freed_without_a_wait)
{
    CUdeviceptr block;
    CUipcMemHandle handle;
    gpu_start("");
    CUmemoryPool pool = new_pool();
    assert_cuda(cu.cuMemAllocFromPoolAsync(&block, MIB, pool, NULL));
    gpu_fill(NULL, (void *)(uintptr_t)block, MIB, 5);
    gpu_synchronize();
    cr_expect_eq(attribute_of(block, CU_POINTER_ATTRIBUTE_CONTEXT), 0);
    cr_expect_eq(attribute_of(block, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE), 0);
    expect_invalid(cu.cuIpcGetMemHandle(&handle, block));
    gpu_reset_device();
    cr_expect_eq(attribute_of(block, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE), (uintptr_t)pool);
    gpu_expect(NULL, (void *)(uintptr_t)block, MIB, 5);
    gpu_synchronize();
    gpu_gate *gate = gpu_stall(gpu_stream());
    assert_cuda(cu.cuMemFree_v2(block));
    cr_expect_not(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(facts, an_address_past_the_requested_size_is_unknown_and_sync_memops_is_for_the_whole)
{
    gpu_start("");
    CUdeviceptr block = foreign(1000, WEIR_DEVICE);
    cr_expect_eq(attribute_of(block, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS), 0);
    assert_cuda(cu.cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, block + 999));
    cr_expect_eq(attribute_of(block, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS), 1);
    cr_expect_eq(attribute_of(foreign(MIB, WEIR_MANAGED), CU_POINTER_ATTRIBUTE_SYNC_MEMOPS), 1);

    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_BUFFER_ID, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    uint64_t values[] = {7, 7, 7};
    int ordinal;
    expect_invalid(cu.cuPointerGetAttribute(values, names[0], block + 1000));
    assert_cuda(
        cu.cuPointerGetAttributes(4, names, (void *[]){values, values + 1, values + 2, &ordinal}, block + 1000));
    cr_expect(values[0] == 0 && values[1] == block + 1000 && values[2] == 7 && ordinal == CU_DEVICE_INVALID);
    gpu_finish();
}

static CUipcMemHandle new_handle(CUdeviceptr *block)
{
    CUipcMemHandle handle;
    *block = foreign(4 * MIB, WEIR_DEVICE);
    assert_cuda(cu.cuIpcGetMemHandle(&handle, *block));
    return handle;
}

Test(facts, an_ipc_handle_is_mostly_zeros)
{
    CUdeviceptr block;
    size_t nonzero = 0;
    gpu_start("");
    CUipcMemHandle handle = new_handle(&block);
    for (size_t at = 0; at < sizeof handle; at++)
        nonzero += handle.reserved[at] != 0;
    cr_expect(nonzero >= 16 && nonzero <= 24, "%zu bytes", nonzero);
    gpu_finish();
}

/* Sends a stale handle and a good one, and keeps the memory until the socket closes. */
static void export_until_closed(int socket)
{
    CUdeviceptr block;
    CUipcMemHandle handles[2];
    alarm(20); /* An assertion that fails here waits for ever to be heard. */
    gpu_start("");
    handles[0] = new_handle(&block);
    assert_cuda(cu.cuMemFree_v2(block));
    handles[1] = new_handle(&block);
    _exit(write(socket, handles, sizeof handles) != sizeof handles || read(socket, handles, 1) != 0);
}

Test(facts, only_the_newer_form_opens_an_ipc_handle_twice)
{
    int ends[2];
    int status;
    CUipcMemHandle handles[2];
    CUdeviceptr opened[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    pid_t peer = fork();
    close(ends[peer ? 1 : 0]);
    if (peer == 0)
        export_until_closed(ends[1]);
    gpu_start("");
    cr_assert_eq(read(ends[0], handles, sizeof handles), sizeof handles);
    if (!gpu_is_real()) /* For the driver this is undefined. */
        expect_invalid(cu.cuIpcOpenMemHandle_v2(&opened[0], handles[0], CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    assert_cuda(cu.cuIpcOpenMemHandle(&opened[0], handles[1], CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    expect_result(cu.cuIpcOpenMemHandle(&opened[1], handles[1], CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
                  CUDA_ERROR_ALREADY_MAPPED);
    assert_cuda(cu.cuIpcCloseMemHandle(opened[0]));
    for (size_t index = 0; index < 2; index++)
        assert_cuda(cu.cuIpcOpenMemHandle_v2(&opened[index], handles[1], CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    cr_expect_eq(opened[0], opened[1]);
    for (size_t index = 0; index < 2; index++)
        assert_cuda(cu.cuIpcCloseMemHandle(opened[0]));
    expect_invalid(cu.cuIpcCloseMemHandle(opened[0]));
    close(ends[0]);
    cr_assert(waitpid(peer, &status, 0) == peer && status == 0);
    gpu_finish();
}

Test(facts, advice_holds_for_pages_and_attachment_for_whole_allocations)
{
    gpu_start("");
    char *ptr = gpu_take_foreign(16 * KIB, WEIR_MANAGED);
    CUdeviceptr block = (uintptr_t)ptr;
    int accessors[2];
    assert_cuda(cu.cuMemAdvise(block + 5 * KIB, 1, CU_MEM_ADVISE_SET_READ_MOSTLY, 0));
    cr_expect_eq(gpu_hint_of(ptr + 4 * KIB, 4 * KIB, GPU_READ_MOSTLY), 1);
    cr_expect_eq(gpu_hint_of(ptr + 4 * KIB, 4 * KIB + 1, GPU_READ_MOSTLY), 0);
    assert_cuda(cu.cuMemAdvise(block, 16 * KIB, CU_MEM_ADVISE_UNSET_ACCESSED_BY, 0));
    assert_cuda(cu.cuMemAdvise(block, 16 * KIB, CU_MEM_ADVISE_SET_ACCESSED_BY, 0));
    assert_cuda(cu.cuMemRangeGetAttributes((void *[]){accessors}, &(size_t){sizeof accessors},
                                           &(unsigned){CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY}, 1, block, KIB));
    cr_expect(accessors[0] == 0 && accessors[1] == CU_DEVICE_INVALID);
    expect_invalid(cu.cuMemAdvise(block + 1, 16 * KIB, CU_MEM_ADVISE_SET_READ_MOSTLY, 0));
    expect_invalid(cu.cuMemPrefetchAsync(block + 1, 16 * KIB, 0, NULL));
    expect_invalid(cu.cuMemRangeGetAttribute(accessors, 4, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, block + 1, 16 * KIB));

    void *stream = gpu_stream();
    expect_invalid(cu.cuStreamAttachMemAsync(stream, block + 4 * KIB, 0, CU_MEM_ATTACH_SINGLE));
    expect_invalid(cu.cuStreamAttachMemAsync(stream, block, 4 * KIB, CU_MEM_ATTACH_SINGLE));
    expect_invalid(cu.cuStreamAttachMemAsync(stream, block, 0, 8));
    expect_invalid(cu.cuStreamAttachMemAsync(NULL, block, 0, CU_MEM_ATTACH_SINGLE));
    assert_cuda(cu.cuStreamAttachMemAsync(stream, block, 16 * KIB, CU_MEM_ATTACH_SINGLE));
    gpu_finish();
}

Test(facts, a_global_capture_forbids_other_streams_to_allocate_until_its_stream_is_destroyed)
{
    CUdeviceptr block;
    CUmemoryPool pool;
    size_t bytes[2];
    gpu_start("");
    CUdeviceptr managed = foreign(MIB, WEIR_MANAGED);
    void *streams[] = {gpu_stream(), gpu_stream()};
    gpu_begin_capture(streams[0]);
    assert_cuda(cu.cuMemGetInfo_v2(&bytes[0], &bytes[1]));
    assert_cuda(cu.cuDeviceGetMemPool(&pool, 0));
    assert_cuda(cu.cuMemAllocAsync(&block, MIB, streams[0]));
    assert_cuda(cu.cuMemFreeAsync(block, streams[0]));
    cr_expect(gpu_end_capture(streams[0]));
    gpu_begin_capture(streams[0]);
    expect_forbidden(cu.cuMemPoolTrimTo(pool, 0));
    cr_expect_not(gpu_end_capture(streams[0]));
    gpu_begin_capture(streams[0]);
    expect_forbidden(cu.cuMemAdvise(managed, MIB, CU_MEM_ADVISE_SET_READ_MOSTLY, 0));
    expect_forbidden(cu.cuMemAllocAsync(&block, MIB, streams[1]));
    gpu_destroy_stream(streams[0]);
    assert_cuda(cu.cuMemAllocAsync(&block, MIB, streams[1]));
    gpu_finish();
}

static void *capture_and_exit(void *context)
{
    bool began = cu.cuCtxSetCurrent(context) == CUDA_SUCCESS &&
                 cu.cuStreamBeginCapture_v2(gpu_thread_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS;
    return began ? context : NULL;
}

Test(facts, a_threads_exit_ends_the_capture_of_its_own_stream)
{
    CUcontext context;
    gpu_start("");
    assert_cuda(cu.cuCtxGetCurrent(&context));
    cr_assert_not_null(run_in_thread(capture_and_exit, context));
    assert_cuda(cu.cuCtxSynchronize());
    gpu_finish();
}
