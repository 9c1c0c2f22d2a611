#include "lib/backend/cuda_graphs.h"

#include <stdlib.h>
#include <string.h>

#include "lib/backend/cuda_context.h"
#include "lib/base/status.h"

typedef struct {
    bool active; /* The rest is known only then. */
    uint64_t id;
    CUgraph graph;
    const CUgraphNode *nodes; /* The driver's, until the next call on the stream. */
    const CUgraphEdgeData *edges;
    size_t count;
} capture_info;

/* Edges have data from CUDA 12.3, and the older function then fails on any that is not plain. */
static weir_status describe_capture(int device, void *stream, capture_info *info)
{
    weir_cuda_scope scope;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    *info = (capture_info){0};
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_SAFE, &scope));
    CUresult result =
        weir_cuda.cuStreamGetCaptureInfo_v3
            ? weir_cuda.cuStreamGetCaptureInfo_v3(stream, &status, &info->id, &info->graph, &info->nodes, &info->edges,
                                                  &info->count)
            : weir_cuda.cuStreamGetCaptureInfo_v2(stream, &status, &info->id, &info->graph, &info->nodes, &info->count);
    info->active = result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    /* That error means the legacy stream while a blocking stream captures. */
    bool implicit = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return weir_cuda_leave(&scope, implicit ? WEIR_OK : weir_cuda_status(result, "cuStreamGetCaptureInfo"));
}

/* The driver does not promise that no id is 0. */
static weir_status capture_identify(int device, void *stream, uint64_t *id)
{
    capture_info info;
    WEIR_TRY(describe_capture(device, stream, &info));
    *id = info.active ? info.id + 1 : 0;
    return WEIR_OK;
}

static weir_status fail_ended(const void *stream)
{
    return weir_fail(WEIR_ERR_STATE, "the capture on stream %p has failed or ended", stream);
}

static weir_status capture_watch(int device, void *stream, void (*gone)(void *context), void *context)
{
    capture_info info;
    weir_cuda_scope scope;
    CUuserObject object;
    WEIR_TRY(describe_capture(device, stream, &info));
    if (!info.active)
        return fail_ended(stream);
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    weir_status status = WEIR_CUDA(cuUserObjectCreate, &object, context, gone, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status != WEIR_OK)
        return weir_cuda_leave(&scope, status);
    status = WEIR_CUDA(cuGraphRetainUserObject, info.graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (status != WEIR_OK)
        weir_cuda.cuUserObjectRelease(object, 1);
    return weir_cuda_leave(&scope, status);
}

/* Over any other edge, a kernel can start before the one that it depends on has ended. */
static bool is_plain(const CUgraphEdgeData *edges, size_t index)
{
    return !edges || memcmp(&edges[index], &(CUgraphEdgeData){0}, sizeof *edges) == 0;
}

static weir_status capture_tips(int device, void *stream, bool partial_too, weir_nodes *tips)
{
    capture_info info;
    WEIR_TRY(describe_capture(device, stream, &info));
    if (!info.active)
        return fail_ended(stream);
    *tips = (weir_nodes){.handles = calloc(info.count + 1, sizeof(void *))};
    for (size_t index = 0; tips->handles && index < info.count; index++) {
        if (partial_too || is_plain(info.edges, index))
            tips->handles[tips->count++] = info.nodes[index];
    }
    return tips->handles ? WEIR_OK : weir_fail_metadata();
}

/* `edges` has room for as many as `parents`. */
static weir_status list_parents(CUgraphNode node, CUgraphNode *parents, CUgraphEdgeData *edges, size_t *count)
{
    return weir_cuda.cuGraphNodeGetDependencies_v2
               ? WEIR_CUDA(cuGraphNodeGetDependencies_v2, node, parents, edges, count)
               : WEIR_CUDA(cuGraphNodeGetDependencies, node, parents, count);
}

static weir_status list_plain_parents(CUgraphNode node, weir_nodes *parents)
{
    size_t count = 0;
    WEIR_TRY(list_parents(node, NULL, NULL, &count));
    *parents = (weir_nodes){.handles = calloc(count + 1, sizeof(void *) + sizeof(CUgraphEdgeData))};
    if (!parents->handles)
        return weir_fail_metadata();
    CUgraphEdgeData *edges = (CUgraphEdgeData *)(parents->handles + count);
    if (count > 0)
        WEIR_TRY(list_parents(node, (CUgraphNode *)parents->handles, edges, &count));
    for (size_t index = 0; index < count; index++) {
        if (is_plain(edges, index))
            parents->handles[parents->count++] = parents->handles[index];
    }
    return WEIR_OK;
}

static weir_status node_parents(int device, void *node, weir_nodes *parents)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    return weir_cuda_leave(&scope, list_plain_parents(node, parents));
}

void weir_cuda_add_graph_operations(weir_backend *backend)
{
    if (!weir_cuda.cuUserObjectCreate)
        return;
    backend->capture_identify = capture_identify;
    backend->capture_watch = capture_watch;
    backend->capture_tips = capture_tips;
    backend->node_parents = node_parents;
}
