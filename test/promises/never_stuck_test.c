/* A stream-ordered allocation waits for unrelated work only when it would otherwise fail. Any other wait is for one
 * piece of earlier work, is bounded, and ends in growth. */
#include <pthread.h>

#include "test/promises/scene.h"

/* A collective waits for a peer, which waits for this rank's next step. The idle block is too small for that step. */
static void grow_beside_a_blocked_stream(stream_maker *new_stream, weir_kind kind)
{
    block_kind = kind;
    start_device(16 * GIB, NULL);
    void *collective = new_stream(), *compute = new_stream();
    give_block(take_block(64 * MIB, compute), compute);
    gpu_synchronize_stream(compute);
    gpu_gate *peer = gpu_stall(collective);
    take_block(256 * MIB, compute);
    gpu_synchronize_stream(compute);
    cr_assert_not(gpu_host_waited_for(peer), "the step waited for the blocked stream");
    gpu_finish();
}

ON_PLAIN_AND_CREATED_STREAMS(never_stuck, growth_does_not_wait_for_a_blocked_stream)
{
    grow_beside_a_blocked_stream(new_stream, WEIR_DEVICE);
}

Test(never_stuck, pinned_growth_does_not_wait_for_a_blocked_stream)
{
    grow_beside_a_blocked_stream(gpu_stream, WEIR_PINNED);
}

Test(never_stuck, managed_growth_does_not_wait_for_a_blocked_stream)
{
    grow_beside_a_blocked_stream(gpu_stream, WEIR_MANAGED);
}

static uint64_t polls(void)
{
    return fake_call_count("cuEventQuery") + fake_call_count("cuStreamQuery");
}

/* cudaMallocAsync would not wait at all, and one spell of polling shows that the fence is stuck. */
static void grow_beside_a_stuck_free(bool has_stream)
{
    enum {
        ALLOCATIONS = 20,
        POLLS_OF_A_GLANCE = 16,
        MOST_SPELLS = 5
    };
    start_device(80 * GIB, NULL);
    void *busy = created_stream(), *other = created_stream();
    block input = take_block(GIB, busy);
    gpu_gate *kernel = gpu_stall(busy);
    if (has_stream)
        give_block(input, busy);
    else
        give_block_without_stream(input);
    unsigned spells = 0;
    for (unsigned index = 0; index < ALLOCATIONS; index++) {
        uint64_t before = polls();
        take_block(16 * MIB, other);
        spells += polls() - before > POLLS_OF_A_GLANCE;
    }
    cr_assert_leq(spells, MOST_SPELLS, "%u of %d allocations kept polling", spells, ALLOCATIONS);
    gpu_synchronize_stream(other);
    cr_assert_not(gpu_host_waited_for(kernel), "the other stream waited for the long kernel");
    gpu_finish();
}

Test(never_stuck, growth_does_not_keep_polling_a_weir_free_behind_a_long_kernel)
{
    grow_beside_a_stuck_free(false);
}

Test(never_stuck, growth_does_not_keep_polling_another_streams_free_behind_a_long_kernel)
{
    grow_beside_a_stuck_free(true);
}

Test(never_stuck, a_request_that_needs_one_pending_free_does_not_wait_for_another)
{
    start_device(16 * GIB, "device.limit=128MiB");
    void *slow = gpu_stream(), *collective = gpu_stream();
    block first = take_block(64 * MIB, slow), second = take_block(64 * MIB, collective);
    gpu_gate *peer = gpu_stall(collective);
    give_block(second, collective);
    gpu_delay(slow, 200);
    give_block(first, slow);
    take_block(64 * MIB, gpu_stream());
    cr_assert_not(gpu_host_waited_for(peer), "the request waited for the blocked stream");
    gpu_finish();
}

static void *free_as_a_callback_would(void *ptr)
{
    void *note;
    assert_ok(weir_malloc(&note, 4 * MIB, WEIR_HOST));
    uint64_t calls = fake_call_count(NULL);
    assert_ok(weir_free(ptr));
    return fake_call_count(NULL) == calls ? ptr : NULL;
}

/* The loop makes this thread's frees wait, as cudaFree does. A callback's must not. */
Test(never_stuck, a_thread_that_allocates_only_pageable_memory_frees_with_no_driver_call)
{
    pthread_t thread;
    void *result;
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream();
    for (int step = 0; step < 4; step++)
        give_block_without_stream(take_block(256 * MIB, stream));
    pthread_create(&thread, NULL, free_as_a_callback_would, take_block(256 * MIB, stream).ptr);
    pthread_join(thread, &result);
    cr_assert_not_null(result, "the free called the driver");
    gpu_finish();
}

Test(never_stuck, an_older_block_that_a_capture_freed_comes_back_with_no_wait_for_the_device)
{
    start_device(16 * GIB, "device.limit=64MiB");
    void *stream = gpu_stream();
    block input = take_block(64 * MIB, stream);
    gpu_begin_capture(stream);
    use_block(input, stream);
    give_block(input, stream);
    gpu_destroy_executable(end_capture_and_run(stream));
    gpu_synchronize_stream(stream);
    gpu_gate *peer = gpu_stall(gpu_stream());
    take_block(64 * MIB, stream);
    cr_assert_not(gpu_host_waited_for(peer), "the request waited for the blocked stream");
    gpu_finish();
}

Test(never_stuck, a_living_graph_does_not_make_an_unpooled_call_wait_for_the_device)
{
    start_device(16 * GIB, "device.pooling=off");
    void *collective = gpu_stream(), *compute = gpu_stream();
    gpu_begin_capture(compute);
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, compute), compute));
    gpu_graph *graph = gpu_end_capture_as_graph(compute);
    gpu_gate *peer = gpu_stall(collective);
    assert_ok(weir_free_async(take_on(8 * MIB, WEIR_DEVICE, compute), compute));
    cr_assert(stat_of("device.captured_bytes") > 0 && !gpu_host_waited_for(peer));
    gpu_destroy_graph(graph);
    gpu_finish();
}
