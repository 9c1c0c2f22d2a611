/* A plain stream that has its memory to itself stops fencing its frees. The promises hold all the same. */
#include "test/promises/scene.h"

static void earn_tolerance(void *stream, size_t bytes)
{
    for (int step = 0; step < 200; step++)
        give_block(take_block(bytes, stream), stream);
    gpu_synchronize_stream(stream);
}

/* Leaves a free behind the gate, with no fence after it. */
static gpu_gate *free_unfenced(void *stream, size_t bytes)
{
    earn_tolerance(stream, bytes);
    gpu_gate *gate = gpu_stall(stream);
    uint64_t fences = fake_call_count("cuEventRecord");
    give_block(take_block(bytes, stream), stream);
    cr_assert_eq(fake_call_count("cuEventRecord"), fences, "the free was fenced");
    return gate;
}

Test(unfenced, another_stream_neither_gets_the_block_nor_waits_for_it)
{
    start_device(16 * GIB, NULL);
    void *other = gpu_stream();
    gpu_gate *kernel = free_unfenced(gpu_stream(), 8 * MIB);
    take_block(8 * MIB, other);
    gpu_synchronize_stream(other);
    cr_assert_not(gpu_host_waited_for(kernel));
    gpu_finish();
}

Test(unfenced, a_new_stream_does_not_inherit_the_block_of_a_destroyed_one)
{
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream();
    free_unfenced(stream, 8 * MIB);
    gpu_destroy_stream(stream);
    for (int count = 0; count < 300; count++) { /* Enough that lanes are taken over. */
        stream = gpu_stream();
        give_block(take_block(8 * MIB, stream), stream);
        gpu_synchronize_stream(stream);
        gpu_destroy_stream(stream);
    }
    gpu_finish();
}

/* The block's second owner never uses it, so nothing orders the other stream after the first owner's work. */
Test(unfenced, the_dependency_outlives_a_free_on_another_stream)
{
    void *unused;
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream(), *other = gpu_stream();
    free_unfenced(stream, 8 * MIB);
    assert_ok(weir_malloc_async(&unused, 8 * MIB, WEIR_DEVICE, stream));
    assert_ok(weir_free_async(unused, other));
    gpu_synchronize_stream(other);
    for (int count = 0; count < 4; count++)
        take_block(8 * MIB, other);
    gpu_finish();
}

Test(unfenced, a_trim_gives_back_what_a_silent_stream_freed)
{
    start_device(16 * GIB, NULL);
    free_unfenced(gpu_stream(), 8 * MIB);
    assert_ok(weir_trim());
    cr_assert_eq(held_bytes(), 0);
    gpu_finish();
}

Test(unfenced, a_request_that_would_fail_gets_what_a_silent_stream_freed)
{
    start_device(16 * GIB, "device.limit=64MiB");
    free_unfenced(gpu_stream(), 16 * MIB);
    take_block(64 * MIB, gpu_stream());
    gpu_finish();
}

Test(unfenced, a_crowded_device_has_every_free_fenced)
{
    start_device(16 * GIB, "device.limit=64MiB");
    void *stream = gpu_stream();
    take_block(24 * MIB, stream);
    earn_tolerance(stream, 24 * MIB);
    gpu_gate *peer = gpu_stall(gpu_stream());
    take_block(24 * MIB, gpu_stream());
    cr_assert_not(gpu_host_waited_for(peer), "the request waited for the whole device");
    gpu_finish();
}

Test(unfenced, a_large_rise_in_idle_memory_is_fenced)
{
    block blocks[16];
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream();
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take_block(64 * MIB, stream);
    earn_tolerance(stream, MIB);
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        give_block(blocks[index], stream);
    gpu_synchronize_stream(stream);
    void *other = gpu_stream();
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        take_block(64 * MIB, other);
    assert_peak_held_within(peak_live_bytes() * 5 / 4);
    gpu_finish();
}

Test(unfenced, what_silent_streams_keep_does_not_follow_their_number)
{
    start_device(80 * GIB, NULL);
    for (int count = 0; count < 100; count++)
        earn_tolerance(gpu_stream(), 16 * MIB);
    assert_peak_held_within(64 * MIB);
    gpu_finish();
}

Test(unfenced, blocks_that_come_home_to_a_silent_stream_serve_others)
{
    block blocks[64];
    start_device(80 * GIB, NULL);
    void *loader = gpu_stream(), *other = gpu_stream();
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take_block(64 * MIB, loader);
    earn_tolerance(loader, KIB);
    for (size_t index = 0; index < COUNT_OF(blocks); index++) {
        give_block(blocks[index], other);
        gpu_synchronize_stream(other);
        take_block(64 * MIB, other);
    }
    assert_peak_held_within(peak_live_bytes() * 5 / 4);
    gpu_finish();
}

Test(unfenced, streams_that_end_with_an_empty_cache_do_not_pile_up_events)
{
    start_device(80 * GIB, NULL);
    for (int count = 0; count < 400; count++) {
        void *stream = gpu_stream();
        for (int step = 0; step < 70; step++)
            give_block(take_block(4 * MIB, stream), stream);
        block result = take_block(4 * MIB, stream);
        gpu_synchronize_stream(stream);
        gpu_destroy_stream(stream);
        give_block_without_stream(result);
        assert_ok(weir_device_synchronize(0));
    }
    cr_assert_leq(fake_event_count(), (size_t)200 * 16, "%zu events", fake_event_count());
    gpu_finish();
}

Test(unfenced, a_tolerance_ends_when_the_device_becomes_crowded)
{
    start_device(GIB, NULL);
    void *stream = gpu_stream(), *other = gpu_stream();
    earn_tolerance(stream, 32 * MIB);
    block last = take_block(32 * MIB, stream);
    take_block(970 * MIB, other);
    give_block(last, stream);
    gpu_synchronize_stream(stream);
    gpu_gate *peer = gpu_stall(gpu_stream());
    take_block(32 * MIB, other);
    cr_assert_not(gpu_host_waited_for(peer), "the request waited for the whole device");
    gpu_finish();
}
