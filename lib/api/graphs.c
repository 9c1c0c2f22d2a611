/* graphs.c: the exported functions about groups of graphs. */
#include "lib/api/arguments.h"
#include "lib/arena/capture.h"
#include "lib/arena/graph.h"
#include "lib/runtime/runtime.h"

weir_status weir_graph_group_join(uint64_t group, void *stream)
{
    int device;
    weir_stream_state state;
    if (group == 0)
        return weir_fail(WEIR_ERR_INVALID, "0 stands for the graphs that are in no group; choose another number");
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    WEIR_TRY(weir_driver.stream_inspect(device, stream, &state));
    if (!state.capturing)
        return weir_fail(WEIR_ERR_STATE, "stream %p is not capturing; begin the capture first", stream);
    return weir_capture_join_group(stream, group);
}

weir_status weir_graph_group_release(uint64_t group)
{
    WEIR_TRY(weir_runtime_check());
    weir_graphs_release(group);
    return WEIR_OK;
}
