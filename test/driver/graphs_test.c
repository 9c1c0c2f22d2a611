/* Captures and graphs, where the stand-in's controls are needed. */
#include "test/driver/reports.h"

static void call_the_driver(void *calls)
{
    int version;
    cu.cuDriverGetVersion(&version);
    ++*(int *)calls;
}

Test(graphs, a_driver_with_no_user_objects_has_no_operations)
{
    fake_gpu.version = 11020;
    start_backend();
    cr_assert(!weir_driver.capture_identify && !weir_driver.capture_watch && !weir_driver.node_parents);
    gpu_finish();
}

Test(graphs, a_driver_with_no_edge_data_is_asked_in_the_older_way)
{
    fake_gpu.version = 11030;
    check_order_of_points(start_graphs());
    gpu_finish();
}

Test(graphs, a_programmatic_edge_gives_no_order)
{
    void *stream = start_graphs();
    gpu_begin_capture(stream);
    gpu_delay(stream, 1);
    const weir_point *first = point_of(stream);
    fake_gpu.loosens_edges = true;
    cr_assert(!weir_point_precedes(first, point_of(stream)) &&
              weir_point_precedes(first, locate(stream, WEIR_AFTER_ALL_WORK)));
    gpu_delay(stream, 1);
    fake_gpu.loosens_edges = false;
    cr_assert_not(weir_point_precedes(first, point_of(stream)));
    end_capture_with_points(stream);
    gpu_finish();
}

Test(graphs, each_node_is_asked_about_once_and_a_ladder_needs_few_chains)
{
    void *stream = start_graphs();
    void *side = gpu_stream();
    gpu_begin_capture(stream);
    gpu_delay(stream, 1);
    const weir_point *first = point_of(stream);
    for (int rung = 1; rung <= 2100; rung++) {
        gpu_follow(side, stream);
        gpu_delay(side, 1);
        gpu_delay(stream, 1);
        gpu_follow(stream, side);
        if (rung % 100 == 0)
            cr_assert(weir_point_precedes(first, point_of(stream)));
    }
    cr_assert_leq(point_of(stream)->width, 2);
    /* One call counts a node's parents, and one lists them. */
    cr_assert_leq(fake_call_count("cuGraphNodeGetDependencies_v2"), 2 * (2 * UINT64_C(2100) + 1));
    end_capture_with_points(stream);
    cr_assert_eq(fake_graph_count(), 0);
    gpu_finish();
}

Test(graphs, a_failed_watch_releases_its_object_and_spares_the_capture)
{
    int calls = 0;
    void *stream = start_graphs();
    gpu_begin_capture(stream);
    fake_fail("cuUserObjectCreate", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    assert_fails(weir_driver.capture_watch(0, stream, call_the_driver, &calls), WEIR_ERR_BACKEND, "cuUserObjectCreate");
    fake_fail("cuGraphRetainUserObject", 1, 1, CUDA_ERROR_UNKNOWN);
    assert_fails(weir_driver.capture_watch(0, stream, call_the_driver, &calls), WEIR_ERR_BACKEND, "cuGraphRetain");
    assert_reported("from a stream callback");
    cr_assert(gpu_end_capture(stream));
    cr_assert_eq(calls, 1);
    gpu_finish();
}

static gpu_executable *end_as_executable(void *stream)
{
    gpu_graph *graph = gpu_end_capture_as_graph(stream);
    gpu_executable *executable = gpu_instantiate(graph);
    gpu_destroy_graph(graph);
    return executable;
}

Test(stand_in, reports_races_between_branches_and_between_a_launch_and_other_work)
{
    void *stream = start_graphs();
    void *side = gpu_stream();
    char *block = gpu_take_foreign(KIB, WEIR_DEVICE);
    gpu_begin_capture(stream);
    gpu_follow(side, stream);
    gpu_fill(side, block, KIB, 1);
    gpu_fill(stream, block, KIB, 1);
    gpu_follow(stream, side);
    gpu_executable *executable = end_as_executable(stream);
    cr_assert_null(fake_first_violation());
    gpu_launch_executable(stream, executable);
    assert_reported("race");
    gpu_expect(stream, block, KIB, 1);
    cr_assert_null(fake_first_violation());
    gpu_expect(side, block, KIB, 1);
    assert_reported("race");
    gpu_destroy_executable(executable);
    cr_assert_neq(cu.cuGraphLaunch((CUgraphExec)executable, stream), CUDA_SUCCESS);
    assert_reported("not a live executable");
    gpu_finish();
}
