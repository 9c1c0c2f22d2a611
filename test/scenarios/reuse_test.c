/* Memory that changes hands while work on it is still queued. */
#include <stdatomic.h>
#include <string.h>

#include "test/support/gpu.h"

Test(reuse, s15_a_stalled_copy_from_freed_pinned_memory_delivers_the_original_bytes)
{
    gpu_start(NULL);
    void *streams[] = {gpu_registered_stream(), gpu_stream()};
    for (uint32_t index = 0; index < COUNT_OF(streams); index++) {
        void *stream = streams[index];
        void *target = take(MIB, WEIR_DEVICE);
        void *source = take_on(MIB, WEIR_PINNED, stream);
        host_fill(source, MIB, 1 + index);
        gpu_gate *gate = gpu_stall(stream);
        assert_ok(weir_memcpy_async(target, source, MIB, WEIR_COPY_HOST_TO_DEVICE, stream));
        assert_ok(weir_free_async(source, stream));
        host_fill(take_on(MIB, WEIR_PINNED, stream), MIB, 9);
        gpu_open(gate);
        gpu_expect(stream, target, MIB, 1 + index);
    }
    gpu_finish();
}

static void *trim(void *unused)
{
    assert_ok(weir_trim());
    return unused;
}

Test(reuse, s16_a_streamless_free_reaches_the_driver_only_after_all_queued_work)
{
    gpu_start(NULL);
    void *stream = gpu_stream();
    void *block = take(4 * MIB, WEIR_DEVICE);
    gpu_gate *gate = gpu_stall(stream);
    gpu_fill(stream, block, 4 * MIB, 1);
    assert_ok(weir_free(block));
    assert_stat("device.driver_frees", 0);
    run_in_thread(trim, NULL);
    cr_assert(gpu_host_waited_for(gate));
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

static atomic_int status_in_callback = -1;

static void free_in_callback(void *block)
{
    status_in_callback = (int)weir_free(block);
}

/* With no free pending, the trim's first wait is inside the driver's free. */
Test(reuse, s27_a_callback_can_free_while_the_drivers_free_waits_for_it)
{
    gpu_start(NULL);
    void *stream = gpu_stream();
    void *kept = take(4 * MIB, WEIR_DEVICE);
    assert_ok(weir_free_idle(take(8 * MIB, WEIR_DEVICE)));
    gpu_delay(stream, 100000);
    gpu_call_back(stream, free_in_callback, kept);
    assert_ok(weir_trim());
    assert_stat("device.driver_frees", 1);
    cr_assert(status_in_callback == WEIR_OK || gpu_is_real(), "the stand-in's free must wait");
    gpu_synchronize();
    cr_assert_eq(status_in_callback, WEIR_OK);
    gpu_finish();
}

Test(reuse, s41_a_buffer_of_another_kind_at_an_old_address_starts_afresh)
{
    weir_buffer *old;
    weir_buffer *fresh;
    gpu_start(NULL);
    char *memory = take(512, WEIR_MANAGED);
    memset(memory, 1, 512);
    assert_ok(weir_buffer_wrap(memory, NULL, 256, WEIR_OFFLOAD_CPU, 0, &old));
    weir_buffer *old_view = new_view(old, 16, 16);
    assert_ok(weir_buffer_destroy(old));
    assert_ok(weir_buffer_wrap(NULL, memory, 512, WEIR_OFFLOAD_UNALLOCATED, WEIR_BUFFER_MANAGED, &fresh));
    assert_mask(fresh, WEIR_OFFLOAD_UNALLOCATED);
    host_fill(visit(fresh, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 512, 3);
    gpu_fill(NULL, acquire(old_view, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL), 16, 9);
    assert_ok(weir_buffer_release(old_view, WEIR_SIDE_DEVICE, NULL));
    assert_ok(weir_buffer_destroy(old_view));
    assert_mask(fresh, WEIR_OFFLOAD_CPU);
    gpu_expect(NULL, acquire(fresh, WEIR_SIDE_DEVICE, WEIR_READ, NULL), 512, 3);
    gpu_finish();
}
