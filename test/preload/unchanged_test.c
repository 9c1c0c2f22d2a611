/* What a program can observe of the driver. On a GPU this suite also runs without the preload, which shows that the
 * answers expected here are the driver's own. */
#include <sys/wait.h>
#include <unistd.h>

#include "test/preload/program.h"

Test(unchanged, a_free_waits_for_every_stream)
{
    program_start(NULL);
    void *stream = gpu_stream();
    static const allocation_call calls[] = {PLAIN, MANAGED, PINNED};
    for (size_t index = 0; index < COUNT_OF(calls); index++) {
        allocation_call call = calls[index];
        char *block = allocate_by(call, MIB);
        gpu_gate *gate = gpu_stall(stream);
        assert_cuda(call < PINNED ? cu.cuMemFree_v2(address_of(block)) : cu.cuMemFreeHost(block));
        cr_expect(gpu_host_waited_for(gate), "call %d", call);
    }
    gpu_finish();
}

Test(unchanged, a_stream_ordered_free_does_not_wait)
{
    program_start(NULL);
    void *stream = gpu_stream();
    char *blocks[] = {allocate_by(ORDERED, MIB), allocate_by(PLAIN, MIB)};
    gpu_synchronize();
    for (size_t index = 0; index < COUNT_OF(blocks); index++) {
        gpu_gate *gate = gpu_stall(stream);
        assert_cuda(cu.cuMemFreeAsync(address_of(blocks[index]), stream));
        cr_expect_not(gpu_host_waited_for(gate), "block %zu", index);
        gpu_open(gate);
    }
    gpu_finish();
}

Test(unchanged, a_free_of_a_block_from_a_memory_pool_does_not_wait)
{
    program_start(NULL);
    char *block = allocate_by(ORDERED, MIB);
    gpu_synchronize();
    gpu_gate *gate = gpu_stall(gpu_stream());
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    cr_expect_not(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(unchanged, a_free_beside_a_capture_waits_too)
{
    program_start(NULL);
    void *captured = gpu_stream();
    char *block = allocate_by(PLAIN, MIB);
    gpu_gate *gate = gpu_stall(gpu_stream());
    gpu_begin_capture_as(captured, GPU_CAPTURE_RELAXED);
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    cr_expect(gpu_host_waited_for(gate));
    cr_expect(gpu_end_capture(captured));
    gpu_finish();
}

Test(unchanged, blocks_are_aligned_for_textures_and_rows_are_padded)
{
    program_start(NULL);
    static const size_t sizes[] = {1, 200, 700, 5000, 65 * KIB + 1, 65 * KIB + 300, MIB + 8, 3 * MIB + 100};
    for (size_t index = 0; index < 2 * COUNT_OF(sizes); index++) {
        size_t bytes = sizes[index / 2];
        take(bytes, WEIR_DEVICE); /* A neighbour that is only 256-byte aligned. */
        cr_expect_eq(address_of(allocate_by(PLAIN, bytes)) % (bytes > 2 * MIB ? 4096 : 512), 0, "%zu bytes", bytes);
        cr_expect_eq(address_of(allocate_by(ORDERED, bytes)) % 512, 0, "%zu bytes", bytes);
        cr_expect_eq(address_of(allocate_by(PINNED, bytes)) % (bytes > 2 * MIB ? 4096 : 512), 0, "%zu bytes", bytes);
        CUdeviceptr rows;
        size_t pitch;
        assert_cuda(cu.cuMemAllocPitch_v2(&rows, &pitch, bytes, 3, 8));
        cr_expect_eq(pitch, (bytes + 511) / 512 * 512);
    }
    gpu_finish();
}

Test(unchanged, bad_requests_get_the_drivers_codes)
{
    program_start(NULL);
    CUdeviceptr address;
    size_t pitch;
    size_t free_bytes;
    size_t total_bytes;
    assert_cuda(cu.cuMemGetInfo_v2(&free_bytes, &total_bytes));
    assert_result(cu.cuMemAlloc_v2(&address, 2 * total_bytes), CUDA_ERROR_OUT_OF_MEMORY);
    assert_result(cu.cuMemAlloc_v2(&address, (size_t)1 << 60), CUDA_ERROR_OUT_OF_MEMORY);
    assert_result(cu.cuMemAlloc_v2(&address, 0), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemAllocManaged(&address, KIB, 64), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemAllocPitch_v2(&address, &pitch, KIB, 2, 3), CUDA_ERROR_INVALID_VALUE);
    assert_cuda(cu.cuCtxSetCurrent(NULL));
    assert_result(cu.cuMemAlloc_v2(&address, KIB), CUDA_ERROR_INVALID_CONTEXT);
    gpu_finish();
}

Test(unchanged, bad_frees_get_the_drivers_codes_and_free_nothing)
{
    program_start(NULL);
    char *device = allocate_by(PLAIN, 4 * MIB);
    char *managed = allocate_by(MANAGED, MIB);
    char *pinned = allocate_by(PINNED, MIB);
    gpu_fill(NULL, device, 4 * MIB, 7);
    assert_result(cu.cuMemFree_v2(address_of(device + 512)), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemFreeAsync(address_of(device + 512), NULL), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemFreeHost(device), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemFreeHost(managed), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemFreeAsync(address_of(managed), NULL), CUDA_ERROR_NOT_SUPPORTED);
    assert_result(cu.cuMemFree_v2(address_of(pinned)), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemFreeAsync(address_of(pinned), NULL), CUDA_ERROR_INVALID_VALUE);
    gpu_expect(NULL, device, 4 * MIB, 7);
    assert_result(cu.cuMemFree_v2(address_of(device)), CUDA_SUCCESS);
    assert_result(cu.cuMemFree_v2(address_of(device)), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemFree_v2(address_of(managed)), CUDA_SUCCESS);
    assert_result(cu.cuMemFreeHost(pinned), CUDA_SUCCESS);
    gpu_finish();
}

Test(unchanged, pinned_memory_is_the_drivers_own_and_cannot_be_registered_or_unregistered)
{
    program_start(NULL);
    static char pageable[2 * 4096];
    unsigned flags;
    unsigned type;
    char *block = allocate_by(PINNED, 8 * MIB);
    assert_result(cu.cuMemHostRegister_v2(block, MIB, 0), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemHostUnregister(block), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemHostUnregister(block + MIB), CUDA_ERROR_INVALID_VALUE);
    assert_cuda(cu.cuMemHostGetFlags(&flags, block + MIB));
    assert_cuda(cu.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(block)));
    cr_expect(type == CU_MEMORYTYPE_HOST && !(flags & CU_MEMHOSTALLOC_WRITECOMBINED));
    assert_cuda(cu.cuMemHostRegister_v2(pageable, sizeof pageable, 0));
    assert_cuda(cu.cuMemHostUnregister(pageable));
    gpu_finish();
}

Test(unchanged, a_child_of_fork_can_read_pinned_memory)
{
    program_start(NULL);
    int status;
    volatile char *block = allocate_by(PINNED, 8 * MIB);
    *block = 5;
    pid_t child = fork();
    if (child == 0)
        _exit(*block);
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 5);
    gpu_finish();
}

Test(unchanged, freed_memory_counts_as_free)
{
    program_start(NULL);
    size_t before;
    size_t during;
    size_t after;
    size_t total;
    assert_cuda(cu.cuMemGetInfo_v2(&before, &total));
    char *block = allocate_by(PLAIN, GIB);
    assert_cuda(cu.cuMemGetInfo_v2(&during, &total));
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    assert_cuda(cu.cuMemGetInfo_v2(&after, &total));
    cr_expect_eq(before - during, GIB);
    cr_expect_eq(after, before);
    gpu_finish();
}

Test(unchanged, memory_is_good_after_a_reset)
{
    program_start(NULL);
    for (uint32_t round = 0; round < 3; round++) {
        for (allocation_call call = PLAIN; call < ALLOCATION_CALLS; call++) {
            char *block = allocate_by(call, MIB);
            gpu_fill(NULL, block, MIB, round);
            gpu_expect(NULL, block, MIB, round);
            if (call == PLAIN)
                assert_cuda(cu.cuMemFree_v2(address_of(block)));
        }
        gpu_reset_device();
    }
    gpu_finish();
}

static void *replace_block_in_relaxed_mode(void *block)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    gpu_use_device(0);
    assert_cuda(cu.cuThreadExchangeStreamCaptureMode(&mode));
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    return allocate_by(PLAIN, 8 * MIB);
}

Test(unchanged, a_relaxed_thread_leaves_a_capture_valid)
{
    program_start(NULL);
    void *stream = gpu_stream();
    char *block = allocate_by(PLAIN, 8 * MIB);
    gpu_begin_capture(stream);
    block = run_in_thread(replace_block_in_relaxed_mode, block);
    cr_expect(gpu_end_capture(stream));
    assert_result(cu.cuMemFree_v2(address_of(block)), CUDA_SUCCESS);
    gpu_finish();
}

Test(unchanged, calls_that_a_capture_forbids_fail_and_lose_nothing)
{
    program_start(NULL);
    void *stream = gpu_stream();
    CUdeviceptr block = address_of(allocate_by(PLAIN, MIB));
    CUdeviceptr other;
    gpu_begin_capture(stream);
    assert_result(cu.cuMemAlloc_v2(&other, MIB), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    cr_expect_not(gpu_end_capture(stream));
    gpu_begin_capture(stream);
    assert_result(cu.cuMemFree_v2(block), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    cr_expect_not(gpu_end_capture(stream));
    gpu_begin_capture(stream);
    assert_result(cu.cuMemFreeAsync(block, stream), CUDA_ERROR_INVALID_VALUE);
    gpu_end_capture(stream);
    assert_result(cu.cuMemFree_v2(block), CUDA_SUCCESS);
    gpu_finish();
}
