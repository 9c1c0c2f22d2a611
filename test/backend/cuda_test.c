/* Contexts, the last error, and the facts about the CUDA driver that the stand-in claims. */
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/support/gpu_cuda.h"

static CUcontext current_context(void)
{
    CUcontext context;
    assert_cuda(cu.cuCtxGetCurrent(&context));
    return context;
}

typedef struct {
    weir_kind kind;
    bool has_stream;
    void *stream;
    void *block;
} errand;

static void *allocate(void *argument)
{
    errand *task = argument;
    task->block = task->has_stream ? take_on(MIB, task->kind, task->stream) : take(MIB, task->kind);
    return current_context();
}

static void *query_and_free(void *argument)
{
    static char pageable;
    errand *task = argument;
    info_of(&pageable);
    info_of(task->block);
    assert_ok(task->has_stream ? weir_free_async(task->block, task->stream) : weir_free(task->block));
    return current_context();
}

static void *trim(void *unused)
{
    (void)unused;
    assert_ok(weir_trim());
    return current_context();
}

static void *fill_a_buffer(void *side)
{
    visit(new_buffer(MIB, 0), *(weir_side *)side, WEIR_WRITE, NULL);
    return current_context();
}

static void *set_device_0(void *unused)
{
    (void)unused;
    assert_ok(weir_device_set(0));
    return current_context();
}

Test(driver, s33_a_thread_gets_a_context_by_allocating_and_not_by_a_query_or_a_free)
{
    gpu_start(NULL);
    void *streams[] = {NULL, WEIR_STREAM_PER_THREAD, gpu_stream(), gpu_registered_stream()};
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        for (size_t index = 0; index <= COUNT_OF(streams); index++) {
            errand task = {kind, index < COUNT_OF(streams), streams[index % COUNT_OF(streams)], NULL};
            for (int round = 0; round < 2; round++) { /* Cold, and then warm. */
                cr_assert_eq(run_in_thread(allocate, &task), current_context());
                cr_assert_null(run_in_thread(query_and_free, &task));
            }
            cr_assert_null(run_in_thread(trim, NULL));
        }
    }
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++)
        cr_assert_eq(run_in_thread(fill_a_buffer, &side), current_context());
    cr_assert_null(run_in_thread(allocate, &(errand){.kind = WEIR_HOST}));
    cr_assert_eq(run_in_thread(set_device_0, NULL), current_context());
    gpu_finish();
}

Test(driver, s30_s31_the_runtimes_last_error_is_left_alone)
{
    gpu_start(NULL);
    void *runtime = gpu_is_real() ? dlopen("libcudart.so", RTLD_NOW) : NULL;
    if (!runtime) {
        gpu_finish();
        cr_skip_test("needs a real GPU and libcudart.so, since only the runtime has a last error");
    }
    int (*get_last_error)(void) = (int (*)(void))dlsym(runtime, "cudaGetLastError");
    int (*set_device)(int) = (int (*)(int))dlsym(runtime, "cudaSetDevice");
    cr_assert_eq(set_device(0), 0);
    query_host_memory();
    fail_and_recover();
    cr_assert_eq(get_last_error(), 0);
    int pending = set_device(1000);
    cr_assert_neq(pending, 0);
    query_host_memory();
    fail_and_recover();
    cr_assert_eq(get_last_error(), pending);
    gpu_finish();
}

Test(driver, a_context_that_is_not_primary_is_refused)
{
    void *ptr;
    CUcontext own;
    gpu_start(NULL);
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, NULL), NULL));
    assert_cuda(cu.cuCtxCreate_v2(&own, 0, 0));
    CUstream stream = gpu_stream();
    assert_fails(weir_malloc(&ptr, MIB, WEIR_DEVICE), WEIR_ERR_UNSUPPORTED, "primary");
    assert_fails(weir_malloc_async(&ptr, MIB, WEIR_DEVICE, NULL), WEIR_ERR_UNSUPPORTED, "primary");
    assert_cuda(cu.cuCtxPopCurrent_v2(&own));
    assert_fails(weir_malloc_async(&ptr, MIB, WEIR_DEVICE, stream), WEIR_ERR_UNSUPPORTED, "primary");
    assert_fails(weir_stream_register(stream), WEIR_ERR_UNSUPPORTED, "primary");
    gpu_finish();
}

Test(facts, a_context_event_covers_a_destroyed_stream_and_ruins_captures)
{
    CUcontext context;
    CUevent event;
    gpu_start(NULL);
    gpu_require(GPU_DEVICE_EVENTS);
    CUstream stream = gpu_stream();
    gpu_gate *gate = gpu_stall(stream);
    assert_cuda(cu.cuStreamDestroy_v2(stream));
    assert_cuda(cu.cuCtxGetCurrent(&context));
    assert_cuda(cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    assert_cuda(cu.cuEventQuery(event));
    assert_cuda(cu.cuCtxRecordEvent(context, event));
    cr_assert_eq(cu.cuEventQuery(event), CUDA_ERROR_NOT_READY);
    gpu_open(gate);
    assert_cuda(cu.cuEventSynchronize(event));
    stream = gpu_stream();
    gpu_begin_capture(stream);
    cr_assert_neq(cu.cuCtxRecordEvent(context, event), CUDA_SUCCESS);
    cr_assert_not(gpu_end_capture(stream));
    gpu_finish();
}

Test(facts, a_wait_keeps_the_record_that_it_was_given)
{
    CUevent event;
    gpu_start(NULL);
    CUstream a = gpu_stream();
    CUstream b = gpu_stream();
    assert_cuda(cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    gpu_gate *first = gpu_stall(a);
    assert_cuda(cu.cuEventRecord(event, a));
    assert_cuda(cu.cuStreamWaitEvent(b, event, 0));
    gpu_gate *second = gpu_stall(a);
    assert_cuda(cu.cuEventRecord(event, a));
    gpu_open(first);
    assert_cuda(cu.cuStreamSynchronize(b));
    cr_assert_not(gpu_host_waited_for(second));
    cr_assert_eq(cu.cuEventQuery(event), CUDA_ERROR_NOT_READY);
    gpu_finish();
}

Test(facts, an_allocation_outside_relaxed_mode_ruins_a_capture)
{
    CUdeviceptr address;
    gpu_start(NULL);
    CUstream stream = gpu_stream();
    gpu_begin_capture(stream);
    cr_assert_neq(cu.cuMemAlloc_v2(&address, 4 * MIB), CUDA_SUCCESS);
    cr_assert_not(gpu_end_capture(stream));
    gpu_finish();
}

Test(facts, a_free_waits_for_queued_work_and_an_allocation_does_not)
{
    gpu_start(NULL);
    gpu_gate *gate = gpu_stall(gpu_stream());
    char *block = gpu_take_foreign(64 * MIB, WEIR_DEVICE);
    cr_assert_not(gpu_host_waited_for(gate));
    assert_cuda(cu.cuMemFree_v2((uintptr_t)block));
    cr_assert(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(driver, works_on_a_device_that_was_reset_before_weir_started)
{
    gpu_start(NULL);
    assert_cuda(cu.cuDevicePrimaryCtxReset_v2(0));
    void *block = take(MIB, WEIR_DEVICE);
    assert_ok(weir_memset(block, 1, MIB));
    cr_assert_eq(info_of(block).device, 0);
    assert_ok(weir_shutdown());
}

Test(driver, resets_leave_weir_with_one_reference_to_the_context)
{
    unsigned flags;
    int active;
    gpu_start(NULL);
    for (int round = 0; round < 3; round++) {
        take(MIB, WEIR_DEVICE);
        assert_cuda(cu.cuDevicePrimaryCtxReset_v2(0));
    }
    assert_ok(weir_memset(take(MIB, WEIR_DEVICE), 1, MIB));
    assert_ok(weir_shutdown());
    assert_cuda(cu.cuDevicePrimaryCtxGetState(0, &flags, &active));
    cr_assert(active);
    assert_cuda(cu.cuDevicePrimaryCtxRelease_v2(0));
    assert_cuda(cu.cuDevicePrimaryCtxGetState(0, &flags, &active));
    cr_assert_not(active);
}

Test(driver, a_forked_child_reads_pinned_memory)
{
    int status;
    gpu_start(NULL);
    char *block = memset(take(8 * MIB, WEIR_PINNED), 42, 8 * MIB);
    pid_t child = fork();
    if (child == 0)
        _exit(block[0] != 42 || block[8 * MIB - 1] != 42);
    cr_assert(child > 0 && waitpid(child, &status, 0) == child);
    cr_assert_eq(status, 0);
    gpu_finish();
}

Test(driver, registering_and_unregistering_a_pinned_block_leaves_it_pinned)
{
    gpu_start("pinned.initial=8MiB");
    char *blocks[] = {take(4 * MIB, WEIR_PINNED), take(4 * MIB, WEIR_PINNED)};
    cu.cuMemHostRegister_v2(blocks[0], 4 * MIB, 0);
    cu.cuMemHostUnregister(blocks[0]);
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        assert_cuda(cu.cuMemHostGetDevicePointer_v2(&(CUdeviceptr){0}, blocks[index], 0));
    gpu_finish();
}

Test(driver, a_fault_of_earlier_work_is_reported)
{
    gpu_start(NULL);
    if (!gpu_is_real()) {
        gpu_finish();
        cr_skip_test("only a real GPU faults; the stand-in's tests inject the error instead");
    }
    CUstream stream = gpu_stream();
    gpu_fill(stream, (void *)256, 256, 1);
    cr_assert_neq(cu.cuStreamSynchronize(stream), CUDA_SUCCESS);
    assert_fails(weir_device_check(0), WEIR_ERR_BACKEND, "CUDA_ERROR_ILLEGAL_ADDRESS");
}
