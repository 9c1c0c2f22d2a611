/* Captures and graphs. */
#include <stdatomic.h>
#include <unistd.h>

#include "test/driver/shared.h"

static atomic_int ends[2];

static void count_end(void *counter)
{
    atomic_fetch_add((atomic_int *)counter, 1);
}

/* A real driver may call back from a thread of its own. */
static bool ends_once(atomic_int *counter)
{
    for (int tries = 0; tries < 2000 && atomic_load(counter) == 0; tries++)
        usleep(1000);
    return atomic_load(counter) == 1;
}

static bool lives_on(atomic_int *counter)
{
    usleep(gpu_is_real() ? 20000 : 0);
    return atomic_load(counter) == 0;
}

static uint64_t id_of(void *stream)
{
    uint64_t id;
    assert_ok(weir_driver.capture_identify(0, stream, &id));
    return id;
}

static gpu_graph *watched_fill(void *stream, char *block, uint32_t value, atomic_int *counter)
{
    gpu_begin_capture(stream);
    assert_ok(weir_driver.capture_watch(0, stream, count_end, counter));
    gpu_fill(stream, block, KIB, value);
    return gpu_end_capture_as_graph(stream);
}

Test(facts, a_graph_is_gone_only_after_its_clones_executables_and_launches)
{
    void *stream = start_graphs();
    char *block = gpu_take_foreign(KIB, WEIR_PINNED);
    gpu_graph *graph = watched_fill(stream, block, 7, &ends[0]);
    gpu_graph *clone = gpu_clone_graph(graph);
    gpu_destroy_graph(graph);
    cr_assert(lives_on(&ends[0]));
    gpu_executable *executable = gpu_instantiate(clone);
    gpu_destroy_graph(clone);
    cr_assert(lives_on(&ends[0]));
    gpu_gate *gate = gpu_stall(stream);
    gpu_launch_executable(stream, executable);
    gpu_destroy_executable(executable);
    cr_assert(lives_on(&ends[0]) && !gpu_host_waited_for(gate));
    gpu_open(gate);
    id_of(stream);
    cr_assert(ends_once(&ends[0]));
    host_expect(block, KIB, 7);
    gpu_finish();
}

Test(facts, an_update_moves_an_executable_to_another_graph)
{
    void *stream = start_graphs();
    char *block = gpu_take_foreign(KIB, WEIR_DEVICE);
    gpu_graph *graphs[] = {watched_fill(stream, block, 1, &ends[0]), watched_fill(stream, block, 2, &ends[1])};
    gpu_executable *executable = gpu_instantiate(graphs[0]);
    gpu_update_executable(executable, graphs[1]);
    gpu_destroy_graph(graphs[0]);
    gpu_destroy_graph(graphs[1]);
    cr_assert(ends_once(&ends[0]) && lives_on(&ends[1]));
    gpu_launch_executable(NULL, executable);
    gpu_expect(NULL, block, KIB, 2);
    gpu_destroy_executable(executable);
    gpu_synchronize();
    cr_assert(ends_once(&ends[1]));
    gpu_finish();
}

Test(facts, a_ruined_capture_has_no_id_and_is_gone_when_it_ends)
{
    weir_nodes tips = {0};
    void *stream = start_graphs();
    gpu_begin_capture(stream);
    assert_ok(weir_driver.capture_watch(0, stream, count_end, &ends[0]));
    gpu_ruin_capture(stream);
    assert_fails(weir_driver.capture_tips(0, stream, true, &tips), WEIR_ERR_STATE, "has failed");
    cr_assert(id_of(stream) == 0 && lives_on(&ends[0]));
    assert_fails(weir_driver.capture_watch(0, stream, count_end, &ends[1]), WEIR_ERR_STATE, "has failed");
    assert_fails(weir_driver.stream_device(stream, &(int){0}), WEIR_ERR_STATE, "has failed");
    cr_assert_not(gpu_end_capture(stream));
    cr_assert(ends_once(&ends[0]) && lives_on(&ends[1]));
    gpu_finish();
}

Test(facts, streams_share_the_id_of_the_capture_that_they_join)
{
    void *origins[] = {start_graphs(), gpu_blocking_stream(), WEIR_STREAM_PER_THREAD};
    void *side = gpu_stream();
    uint64_t previous = 0;
    for (size_t index = 0; index < COUNT_OF(origins); index++) {
        gpu_begin_capture(origins[index]);
        uint64_t id = id_of(origins[index]);
        cr_assert(id != 0 && id != previous && id_of(side) == 0 && id_of(WEIR_STREAM_LEGACY) == 0);
        gpu_follow(side, origins[index]);
        cr_assert_eq(id_of(side), id);
        cr_assert(gpu_end_capture(origins[index]));
        cr_assert(id_of(origins[index]) == 0 && id_of(side) == 0);
        previous = id;
    }
    gpu_finish();
}

Test(facts, a_branch_that_is_not_joined_fails_its_capture)
{
    CUgraph graph;
    void *stream = start_graphs();
    void *side = gpu_stream();
    gpu_begin_capture(stream);
    assert_ok(weir_driver.capture_watch(0, stream, count_end, &ends[0]));
    gpu_follow(side, stream);
    gpu_delay(side, 1);
    cr_assert_eq(cu.cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    cr_assert(ends_once(&ends[0]) && id_of(stream) == 0 && id_of(side) == 0);
    gpu_finish();
}

Test(facts, events_do_not_cross_the_edge_of_a_capture)
{
    CUevent event;
    void *stream = start_graphs();
    void *other = gpu_stream();
    assert_cuda(cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    assert_cuda(cu.cuEventRecord(event, other));
    gpu_synchronize();
    gpu_begin_capture(stream);
    cr_expect_eq(cu.cuStreamWaitEvent(stream, event, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    cr_expect_not(gpu_end_capture(stream));
    gpu_begin_capture_as(stream, GPU_CAPTURE_RELAXED);
    assert_cuda(cu.cuEventRecord(event, stream));
    cr_expect_eq(cu.cuEventQuery(event), CUDA_ERROR_CAPTURED_EVENT);
    cr_expect_not(gpu_end_capture(stream));
    cr_expect_neq(cu.cuStreamWaitEvent(other, event, 0), CUDA_SUCCESS);
    gpu_finish();
}

static void *allocate_unsafely(void *unused)
{
    CUdeviceptr address;
    gpu_use_device(0);
    cu.cuMemAlloc_v2(&address, 4 * MIB);
    return unused;
}

Test(facts, the_mode_of_a_capture_says_whose_unsafe_calls_ruin_it)
{
    void *stream = start_graphs();
    for (gpu_capture_mode mode = GPU_CAPTURE_GLOBAL; mode <= GPU_CAPTURE_RELAXED; mode++) {
        gpu_begin_capture_as(stream, mode);
        run_in_thread(allocate_unsafely, NULL);
        cr_expect_eq(gpu_end_capture(stream), mode != GPU_CAPTURE_GLOBAL, "mode %d", mode);
        gpu_begin_capture_as(stream, mode);
        allocate_unsafely(NULL);
        cr_expect_eq(gpu_end_capture(stream), mode == GPU_CAPTURE_RELAXED, "mode %d", mode);
    }
    gpu_finish();
}

Test(facts, a_launch_keeps_the_order_of_its_capture_and_follows_the_launch_before)
{
    void *stream = start_graphs();
    void *side = gpu_stream();
    char *block = gpu_take_foreign(2 * KIB, WEIR_DEVICE);
    gpu_fill(stream, block, 2 * KIB, 1);
    gpu_begin_capture(stream);
    gpu_expect(stream, block, 2 * KIB, 1);
    gpu_follow(side, stream);
    gpu_delay(side, 20);
    gpu_fill(side, block, KIB, 2);
    gpu_fill(stream, block + KIB, KIB, 2);
    gpu_follow(stream, side);
    gpu_destroy_stream(side);
    gpu_expect(stream, block, 2 * KIB, 2);
    gpu_fill(stream, block, 2 * KIB, 1);
    gpu_graph *graph = gpu_end_capture_as_graph(stream);
    gpu_executable *executable = gpu_instantiate(graph);
    void *users[] = {stream, gpu_stream(), NULL};
    for (size_t launch = 0; launch < 200 * COUNT_OF(users); launch++)
        gpu_launch_executable(users[launch % COUNT_OF(users)], executable);
    gpu_expect(NULL, block, 2 * KIB, 1);
    gpu_destroy_graph(graph);
    gpu_destroy_executable(executable);
    gpu_finish();
}

Test(facts, points_are_ordered_by_the_edges_of_the_graph)
{
    check_order_of_points(start_graphs());
    gpu_finish();
}

Test(facts, a_join_of_many_branches_comes_after_each)
{
    void *stream = start_graphs();
    void *sides[20];
    const weir_point *ends_of_sides[COUNT_OF(sides)];
    for (size_t index = 0; index < COUNT_OF(sides); index++)
        sides[index] = gpu_stream();
    gpu_begin_capture(stream);
    for (size_t index = 0; index < COUNT_OF(sides); index++)
        gpu_follow(sides[index], stream);
    for (size_t index = 0; index < COUNT_OF(sides); index++) {
        gpu_delay(sides[index], 1);
        ends_of_sides[index] = point_of(sides[index]);
        cr_assert_not(weir_point_precedes(ends_of_sides[index], point_of(stream)));
        gpu_follow(stream, sides[index]);
    }
    gpu_delay(stream, 1);
    const weir_point *joined = point_of(stream);
    for (size_t index = 0; index < COUNT_OF(sides); index++)
        cr_assert(weir_point_precedes(ends_of_sides[index], joined));
    end_capture_with_points(stream);
    gpu_finish();
}
