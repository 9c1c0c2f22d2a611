/* What ordering must not cost: needless waits, needless growth, or a ruined capture. */
#include <stdatomic.h>

#include "test/support/gpu.h"

Test(streams, a_stream_gets_its_own_block_back_at_once)
{
    gpu_start(NULL);
    void *streams[] = {gpu_registered_stream(), gpu_stream(), NULL, gpu_thread_stream()};
    for (size_t index = 0; index < COUNT_OF(streams); index++) {
        void *block = take_on(4 * MIB, WEIR_DEVICE, streams[index]);
        gpu_gate *gate = gpu_stall(streams[index]);
        assert_ok(weir_free_async(block, streams[index]));
        cr_assert_eq(take_on(4 * MIB, WEIR_DEVICE, streams[index]), block);
        cr_assert_not(gpu_host_waited_for(gate));
        gpu_open(gate);
    }
    gpu_finish();
}

Test(streams, a_late_fence_is_not_waited_for_while_the_arena_can_grow)
{
    gpu_start("device.pending_limit=0");
    void *a = gpu_registered_stream();
    void *b = gpu_registered_stream();
    assert_ok(weir_free_async(take_on(64 * MIB, WEIR_DEVICE, a), a));
    gpu_gate *queued_after_the_free = gpu_stall(a);
    gpu_fill(b, take_on(64 * MIB, WEIR_DEVICE, b), MIB, 1);
    gpu_synchronize_stream(b);
    cr_assert_not(gpu_host_waited_for(queued_after_the_free));
    gpu_finish();
}

static void run_ahead(void *producer, void *consumer, weir_kind kind)
{
    for (uint32_t round = 1; round <= 200; round++) {
        void *block = take_on(16 * MIB, kind, producer);
        gpu_fill(producer, block, MIB, round);
        gpu_follow(consumer, producer);
        gpu_delay(consumer, 500);
        gpu_expect(consumer, block, MIB, round);
        assert_ok(weir_free_async(block, consumer));
    }
    cr_assert_leq(kind_stat(kind, "peak_held_bytes"), 96 * MIB);
}

Test(streams, a_host_that_runs_ahead_does_not_inflate_the_arena)
{
    gpu_start(NULL);
    run_ahead(gpu_registered_stream(), gpu_registered_stream(), WEIR_DEVICE);
    assert_ok(weir_trim());
    run_ahead(gpu_stream(), gpu_stream(), WEIR_DEVICE);
    run_ahead(gpu_registered_stream(), gpu_registered_stream(), WEIR_PINNED);
    gpu_finish();
}

Test(streams, streamless_frees_do_not_inflate_the_arena)
{
    gpu_start(NULL);
    void *stream = gpu_registered_stream();
    for (uint32_t round = 0; round < 200; round++) {
        void *block = round < 100 ? take(16 * MIB, WEIR_DEVICE) : take_on(16 * MIB, WEIR_DEVICE, stream);
        gpu_delay(stream, 200);
        gpu_fill(stream, block, MIB, round);
        assert_ok(weir_free(block));
    }
    cr_assert_leq(stat_of("device.peak_held_bytes"), 96 * MIB);
    gpu_finish();
}

Test(streams, s28_a_steady_loop_calls_no_driver_allocation)
{
    const uint64_t rounds = test_setting("WEIR_TEST_STEPS", 10000);
    gpu_start(NULL);
    void *streams[] = {gpu_registered_stream(), gpu_stream()};
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        for (size_t way = 0; way <= COUNT_OF(streams); way++) {
            uint64_t calls_when_warm = 0;
            for (uint64_t round = 0; round < rounds; round++) {
                if (way < COUNT_OF(streams))
                    assert_ok(weir_free_async(take_on(64 * MIB, kind, streams[way]), streams[way]));
                else
                    assert_ok(weir_free(take(64 * MIB, kind)));
                gpu_synchronize();
                if (round == 10)
                    calls_when_warm = kind_stat(kind, "driver_allocations") + kind_stat(kind, "driver_frees");
            }
            cr_assert_eq(kind_stat(kind, "driver_allocations") + kind_stat(kind, "driver_frees"), calls_when_warm);
        }
    }
    gpu_finish();
}

typedef struct {
    void *blocks[2];
    atomic_int successes;
} callback_job;

static void free_in_callback(void *argument)
{
    callback_job *job = argument;
    job->successes = (weir_free(job->blocks[0]) == WEIR_OK) + (weir_free_idle(job->blocks[1]) == WEIR_OK);
}

Test(streams, s27_a_callback_can_free_while_a_trim_waits_for_it)
{
    gpu_start(NULL);
    gpu_require(GPU_CALLBACKS);
    void *stream = gpu_registered_stream();
    callback_job job = {{take(4 * MIB, WEIR_DEVICE), take_on(512, WEIR_PINNED, stream)}, 0};
    void *idle = take(4 * MIB, WEIR_DEVICE);
    gpu_delay(stream, 100000);
    gpu_call_back(stream, free_in_callback, &job);
    assert_ok(weir_free(idle));
    assert_ok(weir_trim());
    gpu_synchronize();
    cr_assert_eq(job.successes, 2);
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

Test(capture, s42_what_is_refused_leaves_the_capture_valid)
{
    gpu_start(NULL);
    gpu_require(GPU_CAPTURE);
    void *stream = gpu_stream();
    void *ptr = take_on(MIB, WEIR_DEVICE, stream);
    gpu_begin_capture(stream);
    assert_fails(weir_resize_async(ptr, 2 * MIB, stream), WEIR_ERR_UNSUPPORTED, "capturing");
    assert_fails(weir_stream_register(stream), WEIR_ERR_STATE, "capturing");
    cr_assert(gpu_end_capture(stream));
    gpu_finish();
}

Test(capture, s44_blocks_freed_or_used_in_a_capture_outlast_its_graph)
{
    gpu_start(NULL);
    gpu_require(GPU_CAPTURE);
    void *stream = gpu_stream();
    void *freed = take_on(4 * MIB, WEIR_DEVICE, stream);
    void *used = take_on(4 * MIB, WEIR_DEVICE, stream);
    gpu_begin_capture(stream);
    gpu_fill(stream, freed, MIB, 1);
    assert_ok(weir_record_use(used, stream));
    assert_ok(weir_free_async(freed, stream));
    /* Where weir cannot tell when the graph is gone, they outlast it for good. */
    cr_assert(gpu_lack_of(GPU_GRAPH_LIFETIME) ? gpu_end_capture(stream) : gpu_end_capture_as_graph(stream) != NULL);
    assert_ok(weir_free_async(used, stream));
    assert_ok(weir_trim());
    assert_stat("device.captured_bytes", 8 * MIB);
    assert_stat("device.live_bytes", 0);
    void *later = take_on(4 * MIB, WEIR_DEVICE, stream);
    cr_assert(later != freed && later != used);
    gpu_finish();
}

Test(capture, slow_paths_on_other_streams_leave_a_capture_valid)
{
    gpu_start(NULL);
    gpu_require(GPU_CAPTURE);
    void *capturing = gpu_stream();
    void *others[] = {gpu_registered_stream(), gpu_stream()};
    gpu_begin_capture(capturing);
    for (size_t round = 1; round <= 40; round++) {
        void *stream = others[round % 2];
        assert_ok(weir_free_async(take_on(round * MIB, WEIR_DEVICE, stream), stream));
        assert_ok(weir_free_async(take_on(64 * KIB, WEIR_PINNED, stream), stream));
    }
    assert_ok(weir_free(take(MIB, WEIR_DEVICE)));
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    cr_assert(gpu_end_capture(capturing));
    gpu_finish();
}

Test(capture, the_legacy_streams_memory_is_sought_without_harm_while_a_blocking_stream_captures)
{
    gpu_start(NULL);
    gpu_require(GPU_CAPTURE);
    void *other = gpu_stream();
    void *blocking = gpu_blocking_stream();
    void *block = take_on(4 * MIB, WEIR_DEVICE, NULL);
    gpu_delay(NULL, 2000);
    gpu_fill(NULL, block, 4 * MIB, 1);
    assert_ok(weir_free_async(block, NULL));
    gpu_begin_capture(blocking);
    assert_ok(weir_free_async(take_on(4 * MIB, WEIR_DEVICE, other), other));
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    cr_assert(gpu_end_capture(blocking));
    gpu_finish();
}

Test(capture, s43_streamless_frees_leave_a_capture_valid)
{
    gpu_start(NULL);
    gpu_require(GPU_CAPTURE);
    void *capturing = gpu_stream();
    assert_ok(weir_free(take(64 * MIB, WEIR_DEVICE)));
    gpu_begin_capture(capturing);
    assert_ok(weir_free(take(64 * MIB, WEIR_DEVICE)));
    take(128 * MIB, WEIR_DEVICE);
    cr_assert(gpu_end_capture(capturing));
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 128 * MIB);
    gpu_finish();
}

Test(streams, nonblocking_fails_rather_than_wait)
{
    void *ptr;
    gpu_start("nonblocking=true,device.limit=4MiB");
    void *a = gpu_registered_stream();
    void *b = gpu_registered_stream();
    void *block = take_on(4 * MIB, WEIR_DEVICE, a);
    gpu_gate *gate = gpu_stall(a);
    assert_ok(weir_free_async(block, a));
    assert_fails(weir_malloc_async(&ptr, 4 * MIB, WEIR_DEVICE, b), WEIR_ERR_NO_MEMORY, "weir_trim");
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_open(gate);
    gpu_synchronize();
    cr_assert_eq(take_on(4 * MIB, WEIR_DEVICE, b), block);
    gpu_finish();
}
