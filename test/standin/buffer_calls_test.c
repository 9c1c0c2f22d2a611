/* Which driver calls buffers make, and what is left when one fails. */
#include <string.h>

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

Test(buffer_calls, an_up_to_date_side_on_the_same_registered_stream_asks_the_driver_only_for_the_contexts_id)
{
    gpu_start("device.spill=on");
    CUstream streams[] = {gpu_registered_stream(), NULL};
    for (size_t index = 0; index < COUNT_OF(streams); index++) {
        weir_buffer *buffer = new_buffer(MIB, 0);
        CUstream elsewhere = gpu_stream();
        gpu_stall(elsewhere);
        visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, elsewhere);
        visit(buffer, WEIR_SIDE_DEVICE, WEIR_READ, streams[index]);
        uint64_t before = fake_call_count(NULL) - fake_call_count("cuCtxGetId");
        for (size_t round = 0; round < 300; round++) {
            weir_buffer *view = new_view(buffer, round * 1000, 500);
            visit(round % 7 ? view : buffer, WEIR_SIDE_DEVICE, (weir_access)(1 + round % 3), streams[index]);
            assert_ok(weir_buffer_destroy(view));
        }
        assert_ok(weir_buffer_destroy(buffer));
        cr_assert_eq(fake_call_count(NULL) - fake_call_count("cuCtxGetId"), before);
    }
    gpu_finish();
}

static weir_buffer *stripes[32];
static CUstream busy_stream;
static unsigned host_waits;

/* Stands for another thread that keeps queueing copies to the neighbours, which merge over the waiter's range. */
static void queue_more_copies(void)
{
    host_waits++;
    for (size_t index = 0; index < COUNT_OF(stripes) && host_waits < 50; index++) {
        if (index == 20)
            continue;
        gpu_delay(busy_stream, 1000);
        visit(stripes[index], WEIR_SIDE_DEVICE, WEIR_WRITE, busy_stream);
        assert_ok(weir_buffer_prefetch(stripes[index], WEIR_SIDE_HOST, busy_stream));
    }
}

Test(buffer_calls, a_host_access_is_not_starved_by_work_on_other_ranges)
{
    gpu_start(NULL);
    busy_stream = gpu_registered_stream();
    weir_buffer *buffer = new_buffer(COUNT_OF(stripes) * KIB, 0);
    for (size_t index = 0; index < COUNT_OF(stripes); index++)
        stripes[index] = new_view(buffer, index * KIB, KIB);
    queue_more_copies();
    fake_set_hook("cuEventSynchronize", queue_more_copies);
    visit(stripes[20], WEIR_SIDE_HOST, WEIR_WRITE, NULL);
    fake_set_hook(NULL, NULL);
    cr_assert_eq(host_waits, 2);
    gpu_finish();
}

Test(buffer_calls, sides_and_events_keep_to_their_device)
{
    weir_event *event;
    void *stream_of_1;
    int current;
    fake_gpu.devices = 2;
    gpu_start(NULL);
    weir_buffer *buffer = new_buffer(MIB, 0);
    assert_ok(weir_event_create(0, &event));
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 1, &stream_of_1));
    assert_ok(weir_device_set(1));
    cr_assert_eq(info_of(visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL)).device, 0);
    cr_assert_eq(info_of(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, stream_of_1)).device, 0);
    assert_fails(weir_event_record(event, stream_of_1), WEIR_ERR_INVALID, "stream of device 1");
    assert_ok(weir_event_record(event, NULL));
    assert_ok(weir_stream_wait_event(stream_of_1, event));
    assert_ok(weir_device_get(&current));
    cr_assert_eq(current, 1);
    assert_ok(weir_device_forget(0));
    assert_fails(weir_event_synchronize(event), WEIR_ERR_STATE, "was forgotten");
    gpu_finish();
    cr_assert_eq(fake_event_count(), 0);
}

Test(buffer_calls, a_failed_fork_leaves_no_stream_and_a_fault_is_reported)
{
    void *children[3];
    gpu_start(NULL);
    CUstream first_free_handle = gpu_stream();
    assert_cuda(cu.cuStreamDestroy_v2(first_free_handle));
    fake_fail("cuStreamCreate", 3, 1, CUDA_ERROR_UNKNOWN);
    assert_fails(weir_stream_fork(NULL, WEIR_STREAM_NONBLOCKING, 3, children), WEIR_ERR_BACKEND, "cuStreamCreate");
    cr_assert(!children[0] && !children[1] && gpu_stream() == first_free_handle);
    fake_fail("cuStreamQuery", 1, 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_fails(weir_device_check(0), WEIR_ERR_BACKEND, "CUDA_ERROR_ILLEGAL_ADDRESS");
    gpu_finish();
}

Test(buffer_calls, memory_of_the_wrong_kind_cannot_be_wrapped)
{
    weir_buffer *buffer;
    char on_stack[16] = "";
    gpu_start(NULL);
    void *device = take(16, WEIR_DEVICE);
    assert_fails(weir_buffer_wrap(device, on_stack, 16, WEIR_OFFLOAD_CPU, 0, &buffer), WEIR_ERR_INVALID, "swapped");
    assert_fails(weir_buffer_wrap(NULL, on_stack, 16, WEIR_OFFLOAD_GPU, 0, &buffer), WEIR_ERR_INVALID,
                 "is host memory");
    assert_fails(weir_buffer_wrap(NULL, device, 16, WEIR_OFFLOAD_GPU, WEIR_BUFFER_MANAGED, &buffer), WEIR_ERR_INVALID,
                 "is device memory");
    gpu_finish();
}
