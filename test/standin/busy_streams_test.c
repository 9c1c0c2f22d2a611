/* Streams that share an arena neither interleave their blocks nor wait for more of each other's work than they must. */
#include "test/support/gpu.h"

enum {
    KEPT_BLOCKS = 32
};

static void *start_busy_stream(const char *conf)
{
    gpu_start(conf);
    void *stream = gpu_registered_stream();
    for (int index = 0; index < KEPT_BLOCKS; index++)
        take_on(2 * MIB, WEIR_DEVICE, stream);
    return stream;
}

Test(busy_streams, each_keeps_its_blocks_together)
{
    enum {
        STREAMS = 4,
        BLOCKS = 4000
    };
    static void *blocks[BLOCKS];
    void *streams[STREAMS];
    uint64_t seed = 1;
    gpu_start(NULL);
    for (size_t index = 0; index < STREAMS; index++)
        streams[index] = gpu_registered_stream();
    for (size_t step = 0; step < (size_t)10 * BLOCKS; step++) {
        size_t slot = step < BLOCKS ? step : random_below(&seed, BLOCKS);
        assert_ok(weir_free_async(blocks[slot], streams[slot % STREAMS]));
        blocks[slot] = take_on(random_size(&seed, 8, 22), WEIR_DEVICE, streams[slot % STREAMS]);
    }
    cr_assert_lt(stat_of("device.held_bytes") * 100 / stat_of("device.live_bytes"), 135);
    gpu_finish();
}

Test(busy_streams, an_idle_segment_is_lent_at_once)
{
    void *busy = start_busy_stream(NULL);
    void *idle = take_on(2 * MIB, WEIR_DEVICE, busy);
    assert_ok(weir_free_async(idle, busy));
    cr_assert_eq(take_on(2 * MIB, WEIR_DEVICE, gpu_stream()), idle);
    gpu_finish();
}

static void *keep_blocks_and_free_two(void *stream)
{
    gpu_use_device(0);
    for (int index = 0; index < KEPT_BLOCKS; index++)
        take_on(2 * MIB, WEIR_DEVICE, stream);
    void *idle[] = {take_on(8 * MIB, WEIR_DEVICE, stream), take_on(8 * MIB, WEIR_DEVICE, stream)};
    assert_ok(weir_free_async(idle[0], stream));
    assert_ok(weir_free_async(idle[1], stream));
    return NULL;
}

/* Growth gives back the idle segments that it can reach, and a cache that is spared keeps its own. */
static uint64_t segments_lost_in_a_pause(bool of_another_thread)
{
    gpu_start(NULL);
    void *paused = gpu_registered_stream();
    void *running = gpu_registered_stream();
    void *reused = take_on(2 * MIB, WEIR_DEVICE, running);
    (void)(of_another_thread ? run_in_thread(keep_blocks_and_free_two, paused) : keep_blocks_and_free_two(paused));
    take_on(16 * MIB, WEIR_DEVICE, running);
    for (int round = 0; round < 1000; round++) {
        assert_ok(weir_free_async(reused, running));
        reused = take_on(2 * MIB, WEIR_DEVICE, running);
    }
    take_on(16 * MIB, WEIR_DEVICE, running);
    uint64_t lost = stat_of("device.driver_frees");
    gpu_finish();
    return lost;
}

Test(busy_streams, a_pause_ends_the_sparing_only_if_the_thread_has_moved_on)
{
    cr_assert_eq(segments_lost_in_a_pause(true), 0);
    cr_assert_eq(segments_lost_in_a_pause(false), 2);
}

Test(busy_streams, a_lent_block_keeps_its_dependency)
{
    void *busy = start_busy_stream("device.pending_limit=0");
    void *other = gpu_stream();
    void *lent = take_on(4 * MIB, WEIR_DEVICE, busy);
    gpu_stall(busy);
    gpu_fill(busy, lent, 4 * MIB, 1);
    assert_ok(weir_free_async(lent, busy));
    void *first = take_on(4 * MIB, WEIR_DEVICE, other);
    cr_assert_neq(first, lent, "the busy stream has no fence of its own yet");
    gpu_fill(other, first, 4 * MIB, 2);
    assert_ok(weir_free_async(take_on(256, WEIR_DEVICE, busy), busy));
    cr_assert_eq(take_on(4 * MIB, WEIR_DEVICE, other), lent);
    gpu_fill(other, lent, 4 * MIB, 3);
    gpu_finish();
}

Test(busy_streams, the_last_resort_spares_none)
{
    void *busy = start_busy_stream("device.limit=66MiB,device.segment_step=64MiB");
    take_on(MIB, WEIR_DEVICE, busy);
    take_on(MIB, WEIR_DEVICE, gpu_stream());
    assert_stat("device.live_bytes", 66 * MIB);
    gpu_finish();
}

Test(busy_streams, a_producer_far_ahead_does_not_wait_for_the_latest_free)
{
    enum {
        ROUNDS = 100
    };
    bool done;
    gpu_start(NULL);
    void *producer = gpu_registered_stream();
    void *consumer = gpu_registered_stream();
    gpu_gate *first = gpu_stall(consumer);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        void *block = take_on(16 * MIB, WEIR_DEVICE, producer);
        gpu_fill(producer, block, MIB, round);
        gpu_follow(consumer, producer);
        if (round == ROUNDS - 2)
            gpu_stall(consumer);
        gpu_expect(consumer, block, MIB, round);
        assert_ok(weir_free_async(block, consumer));
    }
    cr_assert_leq(stat_of("device.peak_held_bytes"), 64 * MIB);
    gpu_open(first);
    assert_ok(weir_stream_query(producer, &done));
    cr_assert(done);
    gpu_finish();
}
