/* Graphs that the program puts in one group never run at the same time, and so share their temporaries. */
#include "test/promises/scene.h"

enum {
    GRAPHS = 8
};

/* A group of 0 is none. */
static gpu_executable *capture_with_temporary(uint64_t group, size_t bytes, void *stream)
{
    gpu_begin_capture(stream);
    if (group)
        assert_ok(weir_graph_group_join(group, stream));
    give_block(take_block(bytes, stream), stream);
    return end_capture_and_run(stream);
}

/* One graph for each batch size, launched one at a time. */
ON_PLAIN_AND_CREATED_STREAMS(groups, graphs_in_turn_share_temporaries)
{
    gpu_executable *graphs[GRAPHS];
    start_device(16 * GIB, NULL);
    void *stream = new_stream();
    for (size_t index = 0; index < GRAPHS; index++)
        graphs[index] = capture_with_temporary(7, 512 * MIB - index * 32 * MIB, stream);
    for (int round = 0; round < 20; round++)
        gpu_launch_executable(stream, graphs[any_below(GRAPHS)]);
    assert_peak_held_within(768 * MIB);

    for (size_t index = 0; index < GRAPHS; index++)
        gpu_destroy_executable(graphs[index]);
    gpu_synchronize();
    assert_ok(weir_graph_group_release(7));
    assert_ok(weir_trim());
    cr_assert_eq(held_bytes(), 0, "held %zu MiB once the group was gone", held_bytes() / MIB);
    gpu_finish();
}

/* The stand-in reports a race if two of them share a byte. */
Test(groups, graphs_of_different_groups_or_of_none_may_run_at_once)
{
    const uint64_t groups[] = {1, 2, 0, 0};
    gpu_executable *graphs[COUNT_OF(groups)];
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream();
    for (size_t index = 0; index < COUNT_OF(groups); index++)
        graphs[index] = capture_with_temporary(groups[index], 64 * MIB, stream);
    for (size_t index = 0; index < COUNT_OF(groups); index++)
        gpu_launch_executable(gpu_stream(), graphs[index]);
    gpu_finish();
}

Test(groups, the_temporaries_last_until_the_last_graph_of_the_group_is_gone)
{
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream();
    gpu_executable *first = capture_with_temporary(1, 64 * MIB, stream);
    gpu_executable *second = capture_with_temporary(1, 64 * MIB, stream);
    gpu_destroy_executable(first);
    assert_ok(weir_trim());
    block result = take_block(64 * MIB, stream);
    use_block(result, stream);
    gpu_launch_executable(stream, second);
    gpu_expect(stream, result.ptr, result.bytes, USED_VALUE);
    gpu_finish();
}

/* A server keeps one graph for good, and captures and drops others as the shapes change. */
Test(groups, the_results_of_graphs_that_are_gone_serve_the_next)
{
    start_device(80 * GIB, NULL);
    void *stream = gpu_stream();
    capture_with_temporary(1, MIB, stream);
    for (int round = 0; round < 50; round++) {
        gpu_begin_capture(stream);
        assert_ok(weir_graph_group_join(1, stream));
        block result = take_block(64 * MIB, stream);
        gpu_destroy_executable(end_capture_and_run(stream));
        give_block(result, stream);
        gpu_synchronize();
    }
    assert_peak_held_within(256 * MIB);
    gpu_finish();
}
