/* Streams that share an arena do not interleave their blocks. */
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

Test(busy_streams, an_idle_segment_goes_to_any_stream)
{
    void *busy = start_busy_stream(NULL);
    void *idle = take_on(2 * MIB, WEIR_DEVICE, busy);
    assert_ok(weir_free_async(idle, busy));
    cr_assert_eq(take_on(2 * MIB, WEIR_DEVICE, gpu_stream()), idle);
    gpu_finish();
}

Test(busy_streams, the_last_resort_takes_its_holes)
{
    void *busy = start_busy_stream("device.limit=66MiB,device.segment_step=64MiB");
    take_on(MIB, WEIR_DEVICE, busy);
    take_on(MIB, WEIR_DEVICE, gpu_stream());
    assert_stat("device.live_bytes", 66 * MIB);
    gpu_finish();
}
