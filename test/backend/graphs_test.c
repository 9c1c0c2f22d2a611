/* Contract 10: what a graph uses stays out of reuse until it is gone, and then comes back by itself. */
#include <unistd.h>

#include "test/support/gpu.h"

/* A whole segment, so that the next request of its size would get it if it were free. */
#define BLOCK (4 * MIB)

static void *start_capture(const char *conf)
{
    gpu_start(conf);
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    gpu_begin_capture(stream);
    return stream;
}

static void *use_temporary(void *stream, size_t bytes, uint32_t value)
{
    void *block = take_on(bytes, WEIR_DEVICE, stream);
    gpu_fill(stream, block, bytes, value);
    gpu_expect(stream, block, bytes, value);
    assert_ok(weir_free_async(block, stream));
    return block;
}

static gpu_graph *end_valid_capture(void *stream)
{
    gpu_graph *graph = gpu_end_capture_as_graph(stream);
    cr_assert_not_null(graph, "the capture was ruined");
    return graph;
}

static gpu_executable *end_as_executable(void *stream)
{
    gpu_graph *graph = end_valid_capture(stream);
    gpu_executable *executable = gpu_instantiate(graph);
    gpu_destroy_graph(graph);
    return executable;
}

/* A real driver may tell of the end a little later, from a thread of its own. */
static void await_captured_bytes(uint64_t expected)
{
    for (int naps = 0; naps < 5000 && stat_of("device.captured_bytes") != expected; naps++)
        usleep(1000);
    assert_stat("device.captured_bytes", expected);
}

static void finish_with_all_returned(void)
{
    gpu_synchronize();
    await_captured_bytes(0);
    assert_stat("device.live_bytes", 0);
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

static void replay_and_finish(void *stream)
{
    gpu_executable *executable = end_as_executable(stream);
    for (int launch = 0; launch < 3; launch++)
        gpu_launch_executable(stream, executable);
    gpu_destroy_executable(executable);
    finish_with_all_returned();
}

Test(graphs, s42_replays_leave_a_later_block_alone)
{
    void *stream = start_capture(NULL);
    void *temporary = use_temporary(stream, MIB, 1);
    gpu_executable *executable = end_as_executable(stream);
    assert_ok(weir_trim());
    void *later = take_on(MIB, WEIR_DEVICE, stream);
    cr_assert_not(overlap(later, MIB, temporary, MIB));
    gpu_fill(stream, later, MIB, 2);
    for (int launch = 0; launch < 10; launch++)
        gpu_launch_executable(stream, executable);
    gpu_expect(stream, later, MIB, 2);
    assert_ok(weir_free_async(later, stream));
    gpu_destroy_executable(executable);
    finish_with_all_returned();
}

Test(graphs, s43_allocation_with_frees_pending_keeps_the_capture_valid)
{
    gpu_start("device.pending_limit=0,pinned.pending_limit=0");
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    void *other = gpu_registered_stream();
    void *pending[] = {take_on(BLOCK, WEIR_DEVICE, stream), take_on(BLOCK, WEIR_DEVICE, other),
                       take(BLOCK, WEIR_DEVICE), take(BLOCK, WEIR_PINNED)};
    gpu_gate *gate = gpu_stall(other);
    gpu_fill(stream, pending[0], BLOCK, 9);
    for (size_t index = 1; index < COUNT_OF(pending); index++)
        gpu_fill(other, pending[index], BLOCK, 9);
    assert_ok(weir_free_async(pending[0], stream));
    assert_ok(weir_free_async(pending[1], other));
    assert_ok(weir_free(pending[2]));
    assert_ok(weir_free(pending[3]));

    gpu_begin_capture(stream);
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        void *blocks[] = {take_on(BLOCK, kind, stream), take_on(BLOCK, kind, stream)};
        for (size_t index = 0; index < COUNT_OF(blocks); index++) {
            gpu_fill(stream, blocks[index], BLOCK, 1);
            assert_ok(weir_free_async(blocks[index], stream));
        }
    }
    gpu_executable *executable = end_as_executable(stream);
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_launch_executable(gpu_stream(), executable);
    gpu_open(gate);
    gpu_destroy_executable(executable);
    finish_with_all_returned();
}

/* So much is pending that weir_free waits for the device, here on the thread that is capturing. */
Test(graphs, frees_that_wait_keep_the_threads_own_capture_valid)
{
    gpu_start(NULL);
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    gpu_begin_capture(stream);
    for (int round = 0; round < 12; round++)
        assert_ok(weir_free(take(64 * MIB, WEIR_DEVICE)));
    cr_assert(gpu_end_capture(stream));
    cr_assert_leq(stat_of("device.held_bytes"), 256 * MIB);
    gpu_finish();
}

Test(graphs, a_request_that_cannot_fit_keeps_the_capture_valid)
{
    void *ptr;
    gpu_start("device.limit=8MiB");
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    assert_ok(weir_free(take(BLOCK, WEIR_DEVICE)));
    gpu_begin_capture(stream);
    use_temporary(stream, BLOCK, 1);
    assert_fails(weir_malloc_async(&ptr, 2 * BLOCK, WEIR_DEVICE, stream), WEIR_ERR_NO_MEMORY, "captured 4 MiB");
    replay_and_finish(stream);
}

static void *churn_on_own_stream(void *unused)
{
    gpu_use_device(0);
    void *stream = gpu_stream();
    for (uint32_t round = 1; round <= 12; round++) {
        void *block = take_on(round * MIB, WEIR_DEVICE, stream);
        gpu_fill(stream, block, round * MIB, round);
        assert_ok(weir_free_async(block, stream));
    }
    return unused;
}

Test(graphs, s44_an_older_block_outlasts_the_graph_and_its_earlier_work)
{
    gpu_start(NULL);
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    void *older = take_on(BLOCK, WEIR_DEVICE, stream);
    gpu_delay(stream, 3000);
    gpu_fill(stream, older, BLOCK, 1);
    gpu_begin_capture(stream);
    gpu_expect(stream, older, BLOCK, 1);
    assert_ok(weir_free_async(older, stream));
    cr_assert_neq(use_temporary(stream, BLOCK, 2), older, "a second launch would read the temporary's data");
    run_in_thread(churn_on_own_stream, NULL);
    replay_and_finish(stream);
}

Test(graphs, a_graph_that_never_ran_still_leaves_the_work_before_it)
{
    gpu_start("device.limit=4MiB");
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    void *other = gpu_stream();
    void *older = take_on(BLOCK, WEIR_DEVICE, stream);
    gpu_fill(stream, older, BLOCK, 1);
    gpu_stall(stream);
    gpu_expect(stream, older, BLOCK, 1);
    gpu_begin_capture(stream);
    assert_ok(weir_free_async(older, stream));
    gpu_destroy_graph(end_valid_capture(stream));
    cr_assert_eq(use_temporary(other, BLOCK, 2), older);
    finish_with_all_returned();
}

Test(graphs, temporaries_are_reused_split_and_merged_within_a_capture)
{
    void *stream = start_capture(NULL);
    use_temporary(stream, 4 * BLOCK, 1);
    for (uint32_t round = 0; round < 20; round++) {
        void *half = take_on(2 * BLOCK, WEIR_DEVICE, stream);
        gpu_fill(stream, half, 2 * BLOCK, round);
        use_temporary(stream, 2 * BLOCK, round + 100);
        gpu_expect(stream, half, 2 * BLOCK, round);
        assert_ok(weir_free_async(half, stream));
        use_temporary(stream, 4 * BLOCK, round + 200);
    }
    cr_assert_eq(use_temporary(stream, 512, 3), use_temporary(stream, 512, 4));
    assert_stat("device.held_bytes", 4 * BLOCK);
    assert_stat("device.captured_bytes", 4 * BLOCK);
    replay_and_finish(stream);
}

Test(graphs, branches_share_a_temporary_only_once_they_have_joined)
{
    void *stream = start_capture(NULL);
    void *branch = gpu_stream();
    void *before = use_temporary(stream, BLOCK, 1);
    gpu_follow(branch, stream);
    cr_assert_eq(use_temporary(branch, BLOCK, 2), before);
    cr_assert_neq(use_temporary(stream, BLOCK, 3), before);
    gpu_follow(stream, branch);
    void *both[] = {take_on(BLOCK, WEIR_DEVICE, stream), take_on(BLOCK, WEIR_DEVICE, stream)};
    assert_stat("device.held_bytes", 2 * BLOCK);
    for (size_t index = 0; index < COUNT_OF(both); index++) {
        gpu_fill(stream, both[index], BLOCK, 4);
        assert_ok(weir_free_async(both[index], stream));
    }
    replay_and_finish(stream);
}

Test(graphs, a_reused_handle_is_a_new_branch)
{
    void *stream = start_capture(NULL);
    void *early = gpu_stream();
    void *branch = gpu_stream();
    gpu_follow(early, stream);
    gpu_follow(branch, stream);
    void *first = use_temporary(branch, BLOCK, 1);
    gpu_follow(stream, branch);
    gpu_destroy_stream(branch);
    branch = gpu_stream();
    gpu_follow(branch, early);
    cr_assert_neq(use_temporary(branch, BLOCK, 2), first);
    gpu_follow(stream, branch);
    gpu_follow(stream, early);
    replay_and_finish(stream);
}

Test(graphs, a_reused_temporary_that_is_freed_untouched_keeps_its_earlier_use)
{
    void *stream = start_capture(NULL);
    void *branch = gpu_stream();
    gpu_follow(branch, stream);
    void *first = use_temporary(stream, BLOCK, 1);
    cr_assert_eq(take_on(BLOCK, WEIR_DEVICE, stream), first);
    assert_ok(weir_free_async(first, branch));
    cr_assert_neq(use_temporary(branch, BLOCK, 2), first);
    gpu_follow(stream, branch);
    replay_and_finish(stream);
}

Test(graphs, a_temporary_that_another_branch_uses_is_not_reused)
{
    void *stream = start_capture(NULL);
    void *branch = gpu_stream();
    void *block = take_on(BLOCK, WEIR_DEVICE, stream);
    gpu_fill(stream, block, BLOCK, 1);
    gpu_follow(branch, stream);
    gpu_expect(branch, block, BLOCK, 1);
    assert_ok(weir_record_use(block, branch));
    assert_ok(weir_free_async(block, stream));
    cr_assert_neq(use_temporary(stream, BLOCK, 2), block);
    gpu_follow(stream, branch);
    replay_and_finish(stream);
}

Test(graphs, the_host_can_fill_each_pinned_block_during_the_capture)
{
    void *stream = start_capture(NULL);
    for (uint32_t round = 0; round < 3; round++) {
        void *block = take_on(64 * KIB, WEIR_PINNED, stream);
        host_fill(block, 64 * KIB, round);
        gpu_expect(stream, block, 64 * KIB, round);
        assert_ok(weir_free_async(block, stream));
    }
    assert_stat("pinned.captured_bytes", 3 * (64 * KIB));
    gpu_executable *executable = end_as_executable(stream);
    gpu_launch_executable(stream, executable);
    gpu_synchronize();
    gpu_destroy_executable(executable);
    finish_with_all_returned();
}

Test(graphs, memory_returns_after_the_last_clone_executable_and_launch)
{
    void *stream = start_capture(NULL);
    void *temporary = use_temporary(stream, BLOCK, 1);
    gpu_graph *graph = end_valid_capture(stream);
    gpu_graph *clone = gpu_clone_graph(graph);
    gpu_destroy_graph(graph);
    assert_stat("device.captured_bytes", BLOCK);
    gpu_executable *executable = gpu_instantiate(clone);
    gpu_destroy_graph(clone);
    gpu_gate *gate = gpu_stall(stream);
    gpu_launch_executable(stream, executable);
    gpu_destroy_executable(executable);
    assert_stat("device.captured_bytes", BLOCK);
    gpu_open(gate);
    gpu_synchronize();
    await_captured_bytes(0);
    cr_assert_eq(use_temporary(gpu_stream(), BLOCK, 2), temporary);
    finish_with_all_returned();
}

Test(graphs, a_result_that_outlives_the_capture_waits_for_the_graph_however_it_is_freed)
{
    void *results[4];
    void *stream = start_capture(NULL);
    void *other = gpu_registered_stream();
    for (size_t index = 0; index < COUNT_OF(results); index++) {
        results[index] = take_on(BLOCK, WEIR_DEVICE, stream);
        gpu_fill(stream, results[index], BLOCK, 1);
    }
    gpu_executable *executable = end_as_executable(stream);
    assert_ok(weir_resize(results[0], MIB));
    assert_ok(weir_free(results[0]));
    assert_ok(weir_free_idle(results[1]));
    assert_ok(weir_free_async(results[2], stream));
    assert_ok(weir_free_async(results[3], other));
    assert_ok(weir_trim());
    assert_stat("device.captured_bytes", 4 * BLOCK);
    gpu_launch_executable(stream, executable);
    use_temporary(other, BLOCK, 2);
    gpu_destroy_executable(executable);
    finish_with_all_returned();
}

Test(graphs, a_result_freed_behind_stalled_work_waits_for_that_too)
{
    void *stream = start_capture("device.limit=4MiB");
    void *reader = gpu_registered_stream();
    void *result = take_on(BLOCK, WEIR_DEVICE, stream);
    gpu_fill(stream, result, BLOCK, 1);
    gpu_executable *executable = end_as_executable(stream);
    gpu_launch_executable(stream, executable);
    gpu_synchronize();
    gpu_stall(reader);
    gpu_expect(reader, result, BLOCK, 1);
    assert_ok(weir_free_async(result, reader));
    gpu_destroy_executable(executable);
    await_captured_bytes(0);
    cr_assert_eq(use_temporary(stream, BLOCK, 2), result);
    finish_with_all_returned();
}

Test(graphs, a_block_of_two_graphs_waits_for_both)
{
    void *stream = start_capture(NULL);
    void *shared = take_on(BLOCK, WEIR_DEVICE, stream);
    gpu_fill(stream, shared, BLOCK, 1);
    gpu_graph *first = end_valid_capture(stream);
    gpu_begin_capture(stream);
    gpu_expect(stream, shared, BLOCK, 1);
    assert_ok(weir_free_async(shared, stream));
    cr_assert_neq(use_temporary(stream, BLOCK, 2), shared);
    gpu_destroy_graph(end_valid_capture(stream));
    await_captured_bytes(BLOCK);
    gpu_destroy_graph(first);
    finish_with_all_returned();
}

Test(graphs, a_failed_capture_gives_its_memory_back)
{
    void *ptr;
    void *stream = start_capture(NULL);
    void *kept = take_on(BLOCK, WEIR_DEVICE, stream);
    use_temporary(stream, BLOCK, 1);
    gpu_ruin_capture(stream);
    assert_ok(weir_record_use(kept, stream));
    assert_fails(weir_malloc_async(&ptr, BLOCK, WEIR_DEVICE, stream), WEIR_ERR_STATE, "has failed");
    assert_ok(weir_free_async(kept, stream));
    cr_assert_null(gpu_end_capture_as_graph(stream));
    finish_with_all_returned();
}

/* No allocation here may record the fence that the block of weir_free waits for. */
Test(graphs, capturing_again_and_again_holds_no_more)
{
    gpu_start(NULL);
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    assert_ok(weir_free(take(BLOCK, WEIR_DEVICE)));
    for (uint32_t round = 0; round < 30; round++) {
        gpu_begin_capture(stream);
        void *result = take_on(BLOCK, WEIR_DEVICE, stream);
        void *shared = take_on(BLOCK, WEIR_DEVICE, stream);
        use_temporary(stream, BLOCK, round);
        assert_ok(weir_record_use(shared, stream));
        assert_ok(weir_free_async(shared, stream));
        gpu_destroy_graph(end_valid_capture(stream));
        assert_ok(weir_free_async(result, stream));
        gpu_synchronize();
    }
    assert_stat("device.peak_held_bytes", 4 * BLOCK);
    finish_with_all_returned();
}

Test(graphs, an_arena_can_be_destroyed_once_its_graph_is_gone)
{
    weir_arena *arena;
    void *ptr;
    void *stream = start_capture(NULL);
    assert_ok(weir_arena_create("step", WEIR_DEVICE, 0, "growth=vmm", 0, NULL, &arena));
    assert_ok(weir_arena_malloc_async(arena, &ptr, BLOCK, MIB, stream));
    cr_assert_eq((uintptr_t)ptr % MIB, 0);
    gpu_fill(stream, ptr, BLOCK, 1);
    assert_ok(weir_free_async(ptr, stream));
    gpu_graph *graph = end_valid_capture(stream);
    assert_fails(weir_arena_destroy(arena), WEIR_ERR_STATE, "destroy the graph");
    gpu_destroy_graph(graph);
    await_captured_bytes(0);
    assert_ok(weir_arena_destroy(arena));
    finish_with_all_returned();
}

Test(graphs, a_graph_may_outlive_weir_and_a_forgotten_device)
{
    void *stream = start_capture(NULL);
    use_temporary(stream, BLOCK, 1);
    gpu_graph *first = end_valid_capture(stream);
    assert_ok(weir_shutdown());
    assert_ok(weir_init(NULL));
    gpu_begin_capture(stream);
    use_temporary(stream, BLOCK, 2);
    gpu_graph *second = end_valid_capture(stream);
    gpu_destroy_graph(first);
    assert_stat("device.captured_bytes", BLOCK);
    assert_ok(weir_device_forget(0));
    gpu_destroy_graph(second);
    use_temporary(stream, BLOCK, 3);
    finish_with_all_returned();
}
