/* What fits on a device with cudaMalloc fits with weir. In each test, the assertion is that no request is refused. */
#include "test/promises/scene.h"

enum {
    LOOP_STEPS = 1000
};

/* cudaMalloc would hold 2 MiB for the result, and so have room. */
static void keep_a_result_between_problems(void *stream)
{
    for (size_t step = 0; step < LOOP_STEPS; step++)
        give_block(take_block(9 * GIB, stream), stream);
    take_block(8, stream);
    take_block(10 * GIB, stream);
    gpu_finish();
}

ON_PLAIN_AND_CREATED_STREAMS(fits, eight_bytes_do_not_keep_a_large_segment)
{
    start_device(16 * GIB, NULL);
    keep_a_result_between_problems(new_stream());
}

Test(fits, eight_bytes_do_not_keep_a_large_segment_after_weir_free)
{
    start_device(16 * GIB, NULL);
    for (size_t step = 0; step < LOOP_STEPS; step++)
        assert_ok(weir_free(take(9 * GIB, WEIR_DEVICE)));
    take(8, WEIR_DEVICE);
    take(10 * GIB, WEIR_DEVICE);
    gpu_finish();
}

/* cudaFree would have left the device empty, so the warm-up's memory must serve. */
static void capture_the_step(void *stream)
{
    gpu_synchronize();
    gpu_begin_capture(stream);
    give_block(take_block(10 * GIB, stream), stream);
    end_capture_and_run(stream);
    gpu_finish();
}

Test(fits, a_capture_has_the_memory_of_a_warm_up_on_the_default_stream)
{
    start_device(16 * GIB, NULL);
    void *stream = gpu_blocking_stream();
    give_block(take_block(10 * GIB, NULL), NULL);
    capture_the_step(stream);
}

ON_PLAIN_AND_CREATED_STREAMS(fits, a_capture_has_the_memory_of_a_warm_up_that_used_weir_free)
{
    start_device(16 * GIB, NULL);
    void *stream = new_stream();
    give_block_without_stream(take_block(10 * GIB, stream));
    capture_the_step(stream);
}

Test(fits, a_capture_has_the_memory_of_a_warm_up_on_a_registered_stream)
{
    start_device(16 * GIB, NULL);
    void *warming = gpu_registered_stream();
    give_block(take_block(10 * GIB, warming), warming);
    capture_the_step(gpu_stream());
}

/* The arena is one segment, so any end that the buffer gives back can serve. */
static void fill_the_arena_around_a_grown_buffer(weir_kind kind, weir_side side, unsigned flags)
{
    weir_buffer *buffer = new_buffer(64 * MIB, flags);
    assert_ok(weir_buffer_resize(buffer, 80 * MIB, NULL));
    visit(buffer, side, WEIR_WRITE, NULL);
    cr_assert_gt(kind_stat(kind, "live_bytes"), 82 * MIB, "the buffer took no spare capacity");
    gpu_synchronize();
    take(47 * MIB, kind);
    gpu_finish();
}

Test(fits, a_buffers_spare_capacity_gives_way_on_the_device)
{
    start_device(16 * GIB, "device.limit=128MiB,device.initial=128MiB");
    fill_the_arena_around_a_grown_buffer(WEIR_DEVICE, WEIR_SIDE_DEVICE, 0);
}

Test(fits, a_buffers_spare_capacity_gives_way_in_pinned_memory)
{
    start_device(16 * GIB, "pinned.limit=128MiB,pinned.initial=128MiB");
    fill_the_arena_around_a_grown_buffer(WEIR_PINNED, WEIR_SIDE_HOST, 0);
}

Test(fits, a_buffers_spare_capacity_gives_way_in_managed_memory)
{
    start_device(16 * GIB, "managed.limit=128MiB,managed.initial=128MiB");
    fill_the_arena_around_a_grown_buffer(WEIR_MANAGED, WEIR_SIDE_DEVICE, WEIR_BUFFER_MANAGED);
}
