/* The graph functions of gpu.h, for a vendor that lacks GPU_GRAPH_LIFETIME. A test must ask before it calls one. */
#include "test/support/gpu.h"

static void *refuse(const void *first, const void *second)
{
    cr_assert_fail("call gpu_require(GPU_GRAPH_LIFETIME) before using graphs (%p, %p)", first, second);
    return NULL;
}

void gpu_begin_capture_as(void *stream, gpu_capture_mode mode)
{
    refuse(stream, &mode);
}

void gpu_ruin_capture(void *stream)
{
    refuse(stream, NULL);
}

gpu_graph *gpu_end_capture_as_graph(void *stream)
{
    return refuse(stream, NULL);
}

gpu_graph *gpu_clone_graph(gpu_graph *graph)
{
    return refuse(graph, NULL);
}

void gpu_destroy_graph(gpu_graph *graph)
{
    refuse(graph, NULL);
}

gpu_executable *gpu_instantiate(gpu_graph *graph)
{
    return refuse(graph, NULL);
}

void gpu_update_executable(gpu_executable *executable, gpu_graph *graph)
{
    refuse(executable, graph);
}

void gpu_launch_executable(void *stream, gpu_executable *executable)
{
    refuse(stream, executable);
}

void gpu_destroy_executable(gpu_executable *executable)
{
    refuse(executable, NULL);
}
