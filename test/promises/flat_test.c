/* A call costs the same with ten times the streams or graph nodes. These tests count calls of the driver;
 * tools/test_instructions.sh counts weir's own instructions. */
#include "test/promises/scene.h"

static double calls_for_a_temporary_on_two_branches(stream_maker *new_stream, size_t steps)
{
    void *origin = new_stream(), *side = new_stream();
    gpu_begin_capture(origin);
    gpu_follow(side, origin);
    uint64_t before = fake_call_count(NULL);
    for (size_t step = 0; step < steps; step++) {
        give_block(take_block(MIB, origin), origin);
        give_block(take_block(MIB, side), side);
    }
    uint64_t calls = fake_call_count(NULL) - before;
    gpu_follow(origin, side);
    end_capture_and_run(origin);
    return (double)calls / (double)(2 * steps);
}

/* A node's ancestors never change, so each node need be asked for its edges only once. */
ON_PLAIN_AND_CREATED_STREAMS(flat, a_temporary_costs_no_more_in_a_long_capture)
{
    start_device(80 * GIB, NULL);
    double few = calls_for_a_temporary_on_two_branches(new_stream, 100);
    double many = calls_for_a_temporary_on_two_branches(new_stream, 1000);
    cr_assert_leq(many, 2 * few, "%.0f driver calls for a temporary at 100 steps, and %.0f at 1,000", few, many);
    gpu_finish();
}

/* Each stream has freed a block behind a long kernel, and none of those blocks would serve. */
static double calls_for_a_miss_among(stream_maker *new_stream, size_t streams)
{
    enum {
        MISSES = 100
    };
    void *own = new_stream();
    for (size_t index = 0; index < streams; index++) {
        void *stream = new_stream();
        block small = take_block(4 * KIB, stream);
        gpu_stall(stream);
        give_block(small, stream);
    }
    take_block(8 * MIB, own);
    uint64_t before = fake_call_count(NULL);
    for (size_t miss = 0; miss < MISSES; miss++)
        take_block(8 * MIB, own);
    return (double)(fake_call_count(NULL) - before) / MISSES;
}

ON_PLAIN_AND_CREATED_STREAMS(flat, a_miss_does_not_poll_every_busy_stream)
{
    start_device(80 * GIB, NULL);
    double few = calls_for_a_miss_among(new_stream, 10);
    double many = calls_for_a_miss_among(new_stream, 90);
    cr_assert_leq(many, 3 * few, "%.0f driver calls for a miss among 10 streams, and %.0f among 100", few, many);
    gpu_finish();
}
