/* cuda_graphs.c: graphs, executables and user objects. Only a capture adds to a graph, so copies share one body. */
#include <stdlib.h>

#include "test/fake/cuda_state.h"

struct CUuserObject_st {
    void (*destroy)(void *);
    void *argument;
};

/* An executable is a graph too. */
static CUgraph handles;

CUgraph cuda_new_graph(model_graph *body)
{
    CUgraph graph = model_new(sizeof *graph);
    graph->body = body;
    graph->next = handles;
    return handles = graph;
}

static CUresult find(const void *handle, bool executable, CUgraph *graph)
{
    for (*graph = handles; *graph; *graph = (*graph)->next) {
        if (*graph == handle && (*graph)->executable == executable)
            return CUDA_SUCCESS;
    }
    model_report("%p, which is not a live %s, was passed to the driver", handle, executable ? "executable" : "graph");
    return CUDA_ERROR_INVALID_VALUE;
}

void cuda_destroy_graph(CUgraph graph)
{
    model_graph *body = graph->body;
    CUgraph *link = &handles;
    while (*link != graph)
        link = &(*link)->next;
    *link = graph->next;
    free(graph);
    model_graph_release(body);
}

static CUresult destroy(const void *handle, bool executable)
{
    CUgraph graph;
    CHECKED(find(handle, executable, &graph));
    cuda_destroy_graph(graph);
    return CUDA_SUCCESS;
}

static CUresult copy(CUgraph *made, CUgraph graph, bool executable)
{
    CHECKED(find(graph, false, &graph));
    *made = cuda_new_graph(model_graph_retain(graph->body));
    (*made)->executable = executable;
    return CUDA_SUCCESS;
}

static CUresult update(CUgraphExec handle, CUgraph graph)
{
    CUgraph executable;
    CHECKED(find(handle, true, &executable));
    CHECKED(find(graph, false, &graph));
    model_graph *old = executable->body;
    executable->body = model_graph_retain(graph->body);
    model_graph_release(old);
    return CUDA_SUCCESS;
}

static CUresult launch(CUgraphExec handle, CUstream stream)
{
    CUgraph executable;
    model_queue *queue;
    CHECKED(find(handle, true, &executable));
    CHECKED(cuda_find_running_queue(stream, &queue));
    CHECKED(cuda_find_stream(stream, &stream));
    stream->has_launched = true;
    model_graph_launch(executable->body, queue, &executable->last_launch);
    return CUDA_SUCCESS;
}

/* An object has one reference here, which a graph can take over. */
static CUresult create_object(CUuserObject *object, struct CUuserObject_st wanted, unsigned count, unsigned flags)
{
    CHECKED(cuda_require_version(11030));
    CHECKED(count == 1 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    *object = model_new(sizeof **object);
    **object = wanted;
    return CUDA_SUCCESS;
}

/* With no graph, the object is released. */
static CUresult give_up_object(CUuserObject object, CUgraph graph)
{
    if (graph) {
        CHECKED(find(graph, false, &graph));
        model_graph_watch(graph->body, object->destroy, object->argument);
    } else {
        model_call_back(object->destroy, object->argument);
    }
    free(object);
    return CUDA_SUCCESS;
}

CUresult cuda_describe_edges(CUgraphEdgeData *edges, size_t count, bool loose)
{
    for (size_t index = 0; edges && index < count; index++)
        edges[index] = (CUgraphEdgeData){.type = loose};
    return !edges && loose && count > 0 ? CUDA_ERROR_LOSSY_QUERY : CUDA_SUCCESS;
}

static CUresult get_parents(const model_node *node, CUgraphNode *parents, CUgraphEdgeData *edges, size_t *count)
{
    CHECKED(cuda_require_version(edges ? 12030 : 0));
    *count = parents && *count < node->count ? *count : node->count;
    for (size_t index = 0; parents && index < *count; index++)
        parents[index] = (CUgraphNode)node->parents[index];
    return parents ? cuda_describe_edges(edges, *count, node->loose) : CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    DRIVER_CALL(copy(clone, graph, false));
}

CUresult cuGraphInstantiate_v2(CUgraphExec *executable, CUgraph graph, CUgraphNode *culprit, char *log, size_t bytes)
{
    CUgraph made = NULL;
    (void)culprit, (void)log, (void)bytes;
    DRIVER_CALL(copy(&made, graph, true) ? CUDA_ERROR_INVALID_VALUE : (*executable = (CUgraphExec)made, CUDA_SUCCESS));
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode *culprit, unsigned *verdict)
{
    DRIVER_CALL((*culprit = NULL, *verdict = 0, update(executable, graph)));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    DRIVER_CALL(launch(executable, stream));
}

CUresult cuGraphDestroy(CUgraph graph)
{
    DRIVER_CALL(destroy(graph, false));
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    DRIVER_CALL(destroy(executable, true));
}

CUresult cuUserObjectCreate(CUuserObject *object, void *argument, void (*destructor)(void *), unsigned count,
                            unsigned flags)
{
    DRIVER_CALL(create_object(object, (struct CUuserObject_st){destructor, argument}, count, flags));
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count)
{
    DRIVER_CALL(count == 1 ? give_up_object(object, NULL) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    bool moves = graph && count == 1 && flags == CU_GRAPH_USER_OBJECT_MOVE;
    DRIVER_CALL(moves ? give_up_object(object, graph) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *parents, size_t *count)
{
    DRIVER_CALL(get_parents((model_node *)node, parents, NULL, count));
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *parents, CUgraphEdgeData *edges, size_t *count)
{
    DRIVER_CALL(get_parents((model_node *)node, parents, edges, count));
}
