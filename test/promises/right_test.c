/* A program that is right with the vendor's calls is right with weir's, and no call of weir ruins a capture that the
 * vendor's matching call leaves valid. */
#include "test/promises/scene.h"

/* cudaMallocAsync may be captured on any stream, and the program never asked to register one. */
ON_PLAIN_AND_CREATED_STREAMS(right, a_graph_does_not_overwrite_a_block_taken_after_its_capture)
{
    start_device(16 * GIB, NULL);
    void *stream = new_stream();
    give_block(take_block(MIB, stream), stream);
    gpu_begin_capture(stream);
    give_block(take_block(MIB, stream), stream);
    gpu_executable *graph = end_capture_and_run(stream);

    block result = take_block(MIB, stream);
    use_block(result, stream);
    gpu_launch_executable(stream, graph);
    gpu_expect(stream, result.ptr, result.bytes, USED_VALUE);
    gpu_finish();
}

Test(right, a_graph_does_not_overwrite_a_block_of_a_created_stream_that_joined_its_capture)
{
    start_device(16 * GIB, NULL);
    void *origin = gpu_stream(), *branch = created_stream();
    gpu_begin_capture(origin);
    gpu_follow(branch, origin);
    give_block(take_block(MIB, branch), branch);
    gpu_follow(origin, branch);
    gpu_executable *graph = end_capture_and_run(origin);

    block result = take_block(MIB, branch);
    use_block(result, branch);
    gpu_launch_executable(branch, graph);
    gpu_expect(branch, result.ptr, result.bytes, USED_VALUE);
    gpu_finish();
}

static void leave_a_free_pending(void)
{
    assert_ok(weir_free(take(MIB, block_kind)));
}

/* The device is all but empty, so growth can serve the request with no fence. */
static void allocate_beside_a_capture_after_a_free(weir_kind kind)
{
    block_kind = kind;
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream(), *bystander = gpu_stream();
    leave_a_free_pending();
    gpu_begin_capture(stream);
    give_block(take_block(8 * MIB, stream), stream);
    take_block(64 * MIB, bystander);
    end_capture_and_run(stream);
    gpu_finish();
}

Test(right, a_pending_free_does_not_fail_an_allocation_beside_a_capture)
{
    allocate_beside_a_capture_after_a_free(WEIR_DEVICE);
}

Test(right, a_pending_free_does_not_fail_a_pinned_allocation_beside_a_capture)
{
    allocate_beside_a_capture_after_a_free(WEIR_PINNED);
}

static void allocate_on_a_stream(size_t thread, size_t turn)
{
    (void)thread, (void)turn;
    take_block(64 * MIB, gpu_stream());
}

static void allocate_and_free_without_a_stream(size_t thread, size_t turn)
{
    (void)thread, (void)turn;
    assert_ok(weir_free(take(16 * MIB, block_kind)));
}

/* The thread-local mode exists so that other threads may call cudaMalloc meanwhile. weir sees nothing of this capture.
 */
static void capture_beside(void (*other_thread)(size_t, size_t), size_t turns, weir_kind kind)
{
    block_kind = kind;
    start_device(16 * GIB, NULL);
    void *stream = gpu_stream();
    block data = take_block(8 * MIB, stream);
    leave_a_free_pending();
    gpu_begin_capture_as(stream, GPU_CAPTURE_THREAD_LOCAL);
    use_block(data, stream);
    take_turns(1, turns, other_thread);
    end_capture_and_run(stream);
    gpu_finish();
}

Test(right, another_threads_allocation_leaves_a_capture_valid)
{
    capture_beside(allocate_on_a_stream, 1, WEIR_DEVICE);
}

Test(right, another_threads_managed_allocation_leaves_a_capture_valid)
{
    capture_beside(allocate_on_a_stream, 1, WEIR_MANAGED);
}

Test(right, another_threads_loop_of_weir_malloc_and_weir_free_leaves_a_capture_valid)
{
    capture_beside(allocate_and_free_without_a_stream, 20, WEIR_DEVICE);
}

/* The free is over the limit, and so would like to give memory back. */
ON_PLAIN_AND_CREATED_STREAMS(right, a_free_with_a_cache_limit_leaves_a_capture_valid)
{
    start_device(4 * GIB, "device.cache_limit=16MiB");
    void *captured = gpu_stream(), *other = new_stream();
    block kept = take_block(MIB, captured);
    block earlier = take_block(64 * MIB, other), later = take_block(64 * MIB, other);
    gpu_synchronize();
    give_block_without_stream(earlier);
    gpu_begin_capture(captured);
    use_block(kept, captured);
    give_block(later, other);
    end_capture_and_run(captured);
    gpu_finish();
}

/* Each kernel that may overlap the one before starts a chain, and weir follows only so many. */
Test(right, a_capture_that_is_too_wide_to_follow_stays_right)
{
    start_device(80 * GIB, NULL);
    void *stream = gpu_stream();
    fake_gpu.loosens_edges = true;
    gpu_begin_capture(stream);
    for (int step = 0; step < 600; step++)
        give_block(take_block(64 * KIB, stream), stream);
    end_capture_and_run(stream);
    gpu_finish();
}
