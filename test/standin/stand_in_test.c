/* The stand-in's own checks must be able to fail. */
#include <string.h>
#include <unistd.h>

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

static void assert_reported(const char *words)
{
    const char *violation = fake_first_violation();
    cr_assert(violation && strstr(violation, words), "expected '%s', got '%s'", words, violation ? violation : "");
    fake_clear_violations();
}

Test(stand_in, reports_unordered_accesses_even_if_they_did_not_collide)
{
    gpu_start(NULL);
    CUstream a = gpu_stream();
    CUstream b = gpu_stream();
    char *block = take(MIB, WEIR_PINNED);
    gpu_fill(a, block, 1024, 1);
    gpu_fill(b, block + 1024, 1024, 1);
    cr_assert_null(fake_first_violation());
    gpu_expect(b, block + 768, 256, 1);
    assert_reported("race");
    gpu_follow(b, a);
    gpu_fill(b, block, 1024, 2);
    cr_assert_null(fake_first_violation());
    host_expect(block, 1024, 2);
    assert_reported("race");
    assert_cuda(cu.cuStreamSynchronize(b));
    host_fill(block, MIB, 3);
    gpu_finish();
}

Test(stand_in, reports_stale_handles)
{
    CUevent event;
    gpu_start(NULL);
    CUstream stream = gpu_stream();
    assert_cuda(cu.cuEventCreate(&event, 0));
    assert_cuda(cu.cuStreamDestroy_v2(stream));
    cr_assert_neq(cu.cuEventRecord(event, stream), CUDA_SUCCESS);
    assert_reported("destroyed stream");
    gpu_reset_device();
    cr_assert_neq(cu.cuEventQuery(event), CUDA_SUCCESS);
    assert_reported("destroyed event");
    gpu_finish();
}

static void call_driver(void *context)
{
    cu.cuCtxGetCurrent(context);
}

Test(stand_in, reports_a_call_from_a_callback)
{
    CUcontext context;
    gpu_start(NULL);
    assert_cuda(cu.cuLaunchHostFunc(gpu_stream(), call_driver, &context));
    assert_reported("from a stream callback");
    gpu_finish();
}

Test(stand_in, device_memory_cannot_be_read_by_the_host)
{
    int pipe_ends[2];
    gpu_start(NULL);
    cr_assert_eq(pipe(pipe_ends), 0);
    cr_assert_eq(write(pipe_ends[1], take(256, WEIR_MANAGED), 1), 1);
    cr_assert_eq(write(pipe_ends[1], take(256, WEIR_DEVICE), 1), -1);
    gpu_finish();
}
