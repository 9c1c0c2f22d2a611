#include "lib/backend/cuda_graphs.h"

#include <stdlib.h>
#include <string.h>

#include "lib/backend/cuda_context.h"
#include "lib/base/metadata.h"
#include "lib/base/status.h"

/* A search that passes over an edge or a node can only miss an order, which is safe. */
enum {
    MAX_EDGES = 64,
    MAX_VISITS = 4096,
    TABLE_SLOTS = 2 * MAX_VISITS
};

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

static weir_status capture_watch(int device, void *stream, void (*gone)(void *context), void *context)
{
    capture_info info;
    weir_cuda_scope scope;
    CUuserObject object;
    WEIR_TRY(describe_capture(device, stream, &info));
    if (!info.active)
        return weir_fail(WEIR_ERR_STATE, "the capture on stream %p has failed or ended", stream);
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

static weir_status capture_locate(int device, void *stream, weir_capture_point *point, bool *fits)
{
    capture_info info;
    WEIR_TRY(describe_capture(device, stream, &info));
    *fits = info.active && info.count <= WEIR_COUNT(point->nodes);
    for (size_t index = 0; *fits && index < info.count; index++) {
        point->nodes[index] = info.nodes[index];
        *fits = is_plain(info.edges, index);
    }
    point->count = *fits ? info.count : 0;
    return WEIR_OK;
}

static void cross_off(weir_capture_point *missing, const void *node)
{
    for (size_t index = missing->count; index-- > 0;) {
        if (missing->nodes[index] == node)
            missing->nodes[index] = missing->nodes[--missing->count];
    }
}

typedef struct {
    CUgraphNode found[MAX_VISITS]; /* In the order in which they were met. */
    size_t count;
    uint16_t table[TABLE_SLOTS]; /* A hash set of indexes into `found`, plus 1. */
} search;

static void meet(search *state, CUgraphNode node)
{
    size_t slot = (size_t)(((uintptr_t)node * UINT64_C(0x9E3779B97F4A7C15)) >> 32) % TABLE_SLOTS;
    while (state->table[slot] && state->found[state->table[slot] - 1] != node)
        slot = (slot + 1) % TABLE_SLOTS;
    if (state->table[slot] || state->count == MAX_VISITS)
        return;
    state->found[state->count++] = node;
    state->table[slot] = (uint16_t)state->count;
}

static weir_status meet_parents(search *state, CUgraphNode node, weir_capture_point *missing)
{
    CUgraphNode parents[MAX_EDGES];
    CUgraphEdgeData data[MAX_EDGES];
    CUgraphEdgeData *edges = weir_cuda.cuGraphNodeGetDependencies_v2 ? data : NULL;
    size_t count = MAX_EDGES;
    WEIR_TRY(edges ? WEIR_CUDA(cuGraphNodeGetDependencies_v2, node, parents, edges, &count)
                   : WEIR_CUDA(cuGraphNodeGetDependencies, node, parents, &count));
    for (size_t index = 0; index < count && index < MAX_EDGES; index++) {
        if (is_plain(edges, index)) {
            cross_off(missing, parents[index]);
            meet(state, parents[index]);
        }
    }
    return WEIR_OK;
}

static weir_status cross_off_ancestors(const weir_capture_point *later, weir_capture_point *missing)
{
    search *state = weir_metadata_allocate(sizeof *state);
    weir_status status = WEIR_OK;
    for (size_t index = 0; state && index < later->count; index++)
        meet(state, later->nodes[index]);
    for (size_t next = 0; state && status == WEIR_OK && missing->count > 0 && next < state->count; next++)
        status = meet_parents(state, state->found[next], missing);
    free(state);
    return status;
}

static weir_status capture_precedes(int device, const weir_capture_point *earlier, const weir_capture_point *later,
                                    bool *precedes)
{
    weir_cuda_scope scope;
    weir_capture_point missing = *earlier;
    for (size_t index = 0; index < later->count; index++)
        cross_off(&missing, later->nodes[index]);
    if (missing.count > 0) {
        WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
        WEIR_TRY(weir_cuda_leave(&scope, cross_off_ancestors(later, &missing)));
    }
    *precedes = missing.count == 0;
    return WEIR_OK;
}

void weir_cuda_add_graph_operations(weir_backend *backend)
{
    if (!weir_cuda.cuUserObjectCreate)
        return;
    backend->capture_identify = capture_identify;
    backend->capture_watch = capture_watch;
    backend->capture_locate = capture_locate;
    backend->capture_precedes = capture_precedes;
}
