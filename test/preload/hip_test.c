/* The preload on the stand-in HIP runtime. The handlers are those of CUDA, so this covers what HIP does differently. */
#include "test/fake/fake.h"
#include "test/preload/any_program.h"
#include "test/support/gpu_hip.h"

Test(preload_hip, s38_any_free_takes_any_block)
{
    program_start(NULL);
    void *stream = gpu_stream();
    for (int call = 0; call < 3; call++) {
        void *blocks[5];
        size_t pitch;
        assert_hip(hip.hipMalloc(&blocks[0], MIB));
        assert_hip(hip.hipMallocPitch(&blocks[1], &pitch, 1000, KIB));
        assert_hip(hip.hipMallocAsync(&blocks[2], MIB, stream));
        assert_hip(hip.hipMallocManaged(&blocks[3], MIB, hipMemAttachGlobal));
        assert_hip(hip.hipHostMalloc(&blocks[4], MIB, 0));
        cr_expect_eq(pitch, KIB);
        for (uint32_t index = 0; index < COUNT_OF(blocks); index++) {
            void *block = blocks[index];
            cr_assert(is_pooled(block));
            gpu_delay(stream, 20);
            gpu_fill(stream, block, MIB, index);
            gpu_expect(stream, block, MIB, index);
            assert_hip(call == 0   ? hip.hipFree(block)
                       : call == 1 ? hip.hipHostFree(block)
                                   : hip.hipFreeAsync(block, stream));
            cr_assert_not(is_pooled(block));
        }
    }
    gpu_finish();
}

Test(preload_hip, a_free_waits_on_the_blocks_device_and_leaves_the_current_one)
{
    fake_gpu.devices = 2;
    program_start(NULL);
    char *block = gpu_take_foreign(MIB, WEIR_DEVICE);
    cr_assert(is_pooled(block));
    gpu_gate *gate = gpu_stall(gpu_stream());
    gpu_use_device(1);
    assert_hip(hip.hipFree(block));
    cr_expect(gpu_host_waited_for(gate));
    int device;
    assert_hip(hip.hipGetDevice(&device));
    cr_expect_eq(device, 1);
    gpu_finish();
}

static void expect_failure(hipError_t result, hipError_t expected)
{
    cr_expect_eq(result, expected);
    cr_expect_eq(hip.hipGetLastError(), expected);
}

Test(preload_hip, a_failure_becomes_the_last_error)
{
    program_start("device.limit=16MiB");
    void *ptr;
    size_t bytes;
    char *block = gpu_take_foreign(MIB, WEIR_DEVICE);
    expect_failure(hip.hipMalloc(&ptr, 32 * MIB), hipErrorOutOfMemory);
    expect_failure(hip.hipFree(block + KIB), hipErrorInvalidValue);
    assert_hip(hip.hipMemGetAddressRange(&ptr, &bytes, block + KIB));
    cr_expect(ptr == block && bytes == MIB);
    assert_hip(hip.hipFree(block));
    cr_expect_eq(hip.hipGetLastError(), hipSuccess);
    expect_failure(hip.hipMemGetAddressRange(&ptr, &bytes, block), hipErrorNotFound);
    gpu_finish();
}

Test(preload_hip, a_success_treats_an_earlier_error_as_the_runtime_would)
{
    program_start(NULL);
    cr_assert_eq(hip.hipSetDevice(99), hipErrorInvalidDevice);
    gpu_free_foreign(gpu_take_foreign(MIB, WEIR_DEVICE));
    cr_expect_eq(hip.hipGetLastError(), hip_is_at_least(7, 0) ? hipErrorInvalidDevice : hipSuccess);
    gpu_finish();
}

Test(preload_hip, a_retry_that_succeeds_leaves_no_error)
{
    fake_gpu.capacity = GIB;
    program_start(NULL);
    void *ptr;
    size_t free_bytes;
    size_t total_bytes;
    gpu_free_foreign(gpu_take_foreign(900 * MIB, WEIR_DEVICE));
    assert_hip(hip.hipMemGetInfo(&free_bytes, &total_bytes));
    cr_expect_eq(free_bytes, GIB - 1); /* The canary. */
    assert_hip(hip.hipMallocManaged(&ptr, 900 * MIB, 2));
    cr_expect_eq(hip.hipGetLastError(), hipSuccess);
    cr_expect_not(is_pooled(ptr));
    gpu_finish();
}

Test(preload_hip, coarse_grained_pages_reach_no_other_block)
{
    program_start(NULL);
    char *coarse = gpu_take_foreign(8, WEIR_MANAGED);
    char *neighbour = gpu_take_foreign(8, WEIR_MANAGED);
    cr_assert(is_pooled(coarse) && is_pooled(neighbour));
    cr_expect_neq((uintptr_t)coarse / 4096, (uintptr_t)neighbour / 4096);
    assert_hip(hip.hipMemAdvise(coarse, 8, hipMemAdviseSetCoarseGrain, 0));
    gpu_free_foreign(coarse);
    cr_expect_not(is_pooled(gpu_take_foreign(8, WEIR_MANAGED)));
    gpu_finish();
}

Test(preload_hip, attributes_are_the_blocks_and_as_wide_as_the_runtime_makes_them)
{
    program_start(NULL);
    hipMemPool_t pool;
    void *block;
    void *start;
    uint32_t size[2] = {0, 7};
    uint32_t ids[3] = {0, 0, 7};
    char *neighbour = gpu_take_foreign(100 * KIB, WEIR_DEVICE);
    assert_hip(hip.hipDeviceGetDefaultMemPool(&pool, 0));
    assert_hip(hip.hipMallocFromPoolAsync(&block, 200 * KIB, pool, NULL));
    cr_assert(is_pooled(block) && info_of(block).base == info_of(neighbour).base);
    assert_hip(hip.hipPointerGetAttribute(&start, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, (char *)block + KIB));
    assert_hip(hip.hipPointerGetAttribute(size, HIP_POINTER_ATTRIBUTE_RANGE_SIZE, block));
    assert_hip(hip.hipPointerGetAttribute(&ids[1], HIP_POINTER_ATTRIBUTE_BUFFER_ID, block));
    assert_hip(hip.hipPointerGetAttribute(&ids[0], HIP_POINTER_ATTRIBUTE_BUFFER_ID, neighbour));
    cr_expect(start == block && size[0] == 200 * KIB && size[1] == (hip_is_at_least(7, 0) ? 0 : 7));
    cr_expect(ids[0] != ids[1] && ids[1] != 0 && ids[2] == 7);
    gpu_finish();
}

static gpu_gate *gate_of_doomed_stream;

static void expect_no_work_left(void)
{
    cr_expect(gpu_host_waited_for(gate_of_doomed_stream));
}

Test(preload_hip, a_stream_has_no_work_left_when_the_runtime_begins_to_destroy_it)
{
    program_start("preload.wait=off");
    cr_assert(is_pooled(gpu_take_foreign(MIB, WEIR_DEVICE)));
    void *streams[2] = {gpu_stream()};
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 0, &streams[1]));
    fake_set_hook("hipStreamDestroy", expect_no_work_left);
    gate_of_doomed_stream = gpu_stall(streams[0]);
    gpu_destroy_stream(streams[0]);
    gate_of_doomed_stream = gpu_stall(streams[1]);
    assert_ok(weir_stream_destroy(streams[1]));
    cr_expect_eq(fake_call_count("hipStreamDestroy"), 2);
    gpu_finish();
}

Test(preload_hip, a_capture_and_a_reset_are_handled)
{
    program_start(NULL);
    void *stream = gpu_stream();
    char *block = gpu_take_foreign(MIB, WEIR_DEVICE);
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    gpu_begin_capture(stream);
    assert_hip(hip.hipThreadExchangeStreamCaptureMode(&mode));
    gpu_free_foreign(block);
    cr_expect_eq(gpu_take_foreign(MIB, WEIR_DEVICE), block);
    cr_expect(is_pooled(block) && gpu_end_capture(stream));
    gpu_reset_device();
    gpu_fill(NULL, gpu_take_foreign(MIB, WEIR_DEVICE), MIB, 1);
    assert_stat("device.live_bytes", MIB);
    gpu_finish();
}
