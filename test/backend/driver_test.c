/* Queries, contexts and resets, and the facts about the driver that the stand-in claims. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "test/support/gpu.h"

static int driver_version(void)
{
    int version;
    assert_cuda(cu.cuDriverGetVersion(&version));
    return version;
}

static char *take_foreign(weir_kind kind, size_t bytes)
{
    CUdeviceptr address = 0;
    void *pinned = NULL;
    if (kind == WEIR_DEVICE)
        assert_cuda(cu.cuMemAlloc_v2(&address, bytes));
    else if (kind == WEIR_MANAGED)
        assert_cuda(cu.cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    else
        assert_cuda(cu.cuMemHostAlloc(&pinned, bytes, 0));
    return pinned ? pinned : (char *)(uintptr_t)address;
}

typedef struct {
    const char *address;
    weir_pointer_attributes answer;
} query;

static void *ask(void *argument)
{
    query *question = argument;
    question->answer = info_of(question->address);
    CUcontext context;
    assert_cuda(cu.cuCtxGetCurrent(&context));
    return context;
}

Test(queries, s33_a_thread_with_no_context_gets_right_answers)
{
    gpu_start(NULL);
    const size_t bytes = 3 * MIB;
    const size_t offsets[] = {0, bytes / 2, bytes - 1};
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        char *blocks[] = {take(bytes, kind), take_foreign(kind, bytes)};
        for (size_t index = 0; index < 2 * COUNT_OF(offsets); index++) {
            query question = {.address = blocks[index % 2] + offsets[index / 2]};
            cr_assert_null(run_in_thread(ask, &question), "the query made a context current");
            cr_assert_eq(question.answer.kind, kind);
            cr_assert_eq(question.answer.device, 0);
            cr_assert_eq(question.answer.memtype, kind == WEIR_PINNED ? WEIR_MEMTYPE_HOST : WEIR_MEMTYPE_CUDA);
            cr_assert_eq(question.answer.owner != NULL, index % 2 == 0);
            cr_assert_eq(question.answer.base, blocks[index % 2]);
            cr_assert_eq(question.answer.offset, offsets[index / 2]);
        }
    }
    gpu_finish();
}

Test(queries, s19_base_and_offset_agree_with_the_driver)
{
    gpu_start("device.initial=8MiB");
    for (size_t index = 0; index < 4; index++) {
        char *block = take(MIB, WEIR_DEVICE);
        CUdeviceptr base = 0;
        CUpointer_attribute name = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
        assert_cuda(cu.cuPointerGetAttributes(1, &name, (void *[]){&base}, (uintptr_t)block));
        cr_assert_eq((uintptr_t)info_of(block).base, base);
        cr_assert_eq(info_of(block).offset, index * MIB);
        cr_assert_eq(info_of(block).base_bytes, 8 * MIB);
    }
    gpu_finish();
}

Test(queries, answers_about_foreign_memory_are_not_cached)
{
    gpu_start(NULL);
    char *foreign = take_foreign(WEIR_DEVICE, 4 * MIB);
    cr_assert_eq(info_of(foreign).kind, WEIR_DEVICE);
    assert_fails(weir_free(foreign), WEIR_ERR_NOT_OWNED, "not in weir's memory");
    assert_cuda(cu.cuMemFree_v2((uintptr_t)foreign));
    cr_assert_eq(info_of(foreign).kind, WEIR_HOST);
    gpu_finish();
}

static void fail_and_query(void)
{
    void *ptr;
    int on_stack = 0;
    void *on_heap = malloc(64);
    weir_kind kinds[] = {info_of(&on_stack).kind, info_of(on_heap).kind, info_of(NULL).kind};
    free(on_heap);
    cr_assert(kinds[0] == WEIR_HOST && kinds[1] == WEIR_HOST && kinds[2] == WEIR_HOST);
    assert_fails(weir_malloc(&ptr, 1024 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "free on the device");
    assert_ok(weir_free(take(MIB, WEIR_DEVICE)));
}

Test(queries, s31_pageable_memory_is_host_memory)
{
    gpu_start(NULL);
    fail_and_query();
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
    fail_and_query();
    cr_assert_eq(get_last_error(), 0);
    int pending = set_device(1000);
    cr_assert_neq(pending, 0);
    fail_and_query();
    cr_assert_eq(get_last_error(), pending);
    gpu_finish();
}

static void *use_every_kind(void *stream)
{
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        assert_ok(weir_free(take(MIB, kind)));
        assert_ok(weir_free_async(take_on(3 * MIB, kind, stream), stream));
    }
    assert_ok(weir_trim());
    CUcontext context;
    assert_cuda(cu.cuCtxGetCurrent(&context));
    return context;
}

Test(driver, a_thread_with_no_context_can_allocate_and_still_has_none)
{
    gpu_start(NULL);
    CUstream streams[] = {NULL, WEIR_STREAM_PER_THREAD, gpu_stream(), gpu_registered_stream()};
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        cr_assert_null(run_in_thread(use_every_kind, streams[index]));
    assert_stat("device.held_bytes", 0);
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

Test(driver, s22_nothing_from_before_a_reset_is_used_after_it)
{
    void *ptr;
    weir_arena *homed;
    gpu_start(NULL);
    CUstream old = gpu_registered_stream();
    CUstream unregistered = gpu_stream();
    assert_ok(weir_arena_create("homed", WEIR_DEVICE, 0, NULL, WEIR_ARENA_HOME_STREAM, old, &homed));
    void *live = take_on(512, WEIR_DEVICE, old);
    assert_ok(weir_record_use(live, unregistered));
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, old), old));
    assert_ok(weir_free_async(take_on(MIB, WEIR_PINNED, unregistered), unregistered));
    gpu_reset_device();

    CUstream stream = gpu_stream();
    if (driver_version() >= 12000) {
        assert_fails(weir_malloc(&ptr, 64 * MIB, WEIR_DEVICE), WEIR_ERR_STATE, "weir_device_forget(0)");
        assert_fails(weir_trim(), WEIR_ERR_STATE, "was reset");
    }
    assert_ok(weir_device_forget(0));
    assert_stat("device.held_bytes", 0);
    assert_stat("pinned.held_bytes", 0);
    assert_stat("device.live_blocks", 0);
    assert_fails(weir_free(live), WEIR_ERR_NOT_OWNED, "");
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        void *block = take_on(MIB, kind, stream);
        gpu_fill(stream, block, MIB, 7);
        gpu_expect(stream, block, MIB, 7);
        assert_ok(weir_free_async(block, stream));
    }
    assert_ok(weir_arena_malloc(homed, &ptr, MIB, 0));
    assert_ok(weir_arena_free(homed, ptr));
    assert_ok(weir_arena_destroy(homed));
    gpu_finish();
}

Test(driver, a_shutdown_after_an_unreported_reset_frees_nothing_stale)
{
    gpu_start(NULL);
    if (driver_version() < 12000) {
        gpu_finish();
        cr_skip_test("a driver older than CUDA 12 does not show a reset");
    }
    CUstream stream = gpu_stream();
    assert_ok(weir_free_async(take_on(4 * MIB, WEIR_DEVICE, stream), stream));
    gpu_reset_device();
    char *foreign = take_foreign(WEIR_DEVICE, 4 * MIB);
    assert_ok(weir_shutdown());
    gpu_fill(NULL, foreign, 4 * MIB, 1);
    gpu_expect(NULL, foreign, 4 * MIB, 1);
    gpu_finish();
}

Test(facts, a_context_event_covers_a_destroyed_stream_and_ruins_captures)
{
    CUcontext context;
    CUevent event;
    gpu_start(NULL);
    if (driver_version() < 12050) {
        gpu_finish();
        cr_skip_test("context events need CUDA 12.5");
    }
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
    char *block = take_foreign(WEIR_DEVICE, 64 * MIB);
    cr_assert_not(gpu_host_waited_for(gate));
    assert_cuda(cu.cuMemFree_v2((uintptr_t)block));
    cr_assert(gpu_host_waited_for(gate));
    gpu_finish();
}
