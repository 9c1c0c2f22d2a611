/* cuda_captures.c: captures in progress, how streams join them, and what ruins them. */
#include <pthread.h>
#include <stdlib.h>

#include "test/fake/cuda_state.h"

/* It never changes, and lasts as long as its capture. */
struct cuda_node_set {
    struct cuda_node_set *older;
    size_t count;
    model_node *nodes[];
};

typedef struct capture {
    uint64_t id;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool ruined;
    CUcontext blocked; /* Whose legacy stream cannot be used, because a blocking stream takes part. */
    CUstream origin;   /* Only compared. */
    CUgraph graph;
    cuda_node_set *sets;
    struct capture *next;
} capture;

static capture *captures;
static uint64_t last_id;
static _Thread_local CUstreamCaptureMode thread_mode;

/* NULL once the capture has ended. */
static capture *capture_of(cuda_place place)
{
    capture *found = captures;
    while (found && found->id != place.capture)
        found = found->next;
    return found;
}

static cuda_node_set *new_set(capture *owner, size_t capacity)
{
    cuda_node_set *set = model_new(sizeof *set + capacity * sizeof(model_node *));
    set->older = owner->sets;
    return owner->sets = set;
}

static void add_all(cuda_node_set *set, const cuda_node_set *more)
{
    for (size_t index = 0; index < more->count; index++) {
        size_t at = 0;
        while (at < set->count && set->nodes[at] != more->nodes[index])
            at++;
        set->nodes[at] = more->nodes[index];
        set->count += at == set->count;
    }
}

bool cuda_is_captured(cuda_place place)
{
    return capture_of(place) != NULL;
}

model_graph *cuda_captured_graph(cuda_place place)
{
    return capture_of(place)->graph->body;
}

CUresult cuda_ruin(cuda_place place, CUresult failure)
{
    capture *found = capture_of(place);
    if (found)
        found->ruined = true;
    return failure;
}

static bool forbids_unsafe_calls(const capture *each)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || each->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return pthread_equal(each->thread, pthread_self()) ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && each->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuda_disturb_captures(cuda_capture_hazard hazard)
{
    CUresult result = CUDA_SUCCESS;
    for (capture *each = captures; each; each = each->next) {
        if (hazard == CUDA_ALWAYS || forbids_unsafe_calls(each)) {
            each->ruined = true;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

CUresult cuda_check_legacy(CUstream stream, bool ruins)
{
    CUresult result = CUDA_SUCCESS;
    for (capture *each = captures; stream->queue->legacy && each; each = each->next) {
        if (each->blocked == stream->context) {
            each->ruined |= ruins;
            result = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
        }
    }
    return result;
}

CUresult cuda_check_capture(cuda_place place)
{
    const capture *found = capture_of(place);
    return found && found->ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuda_capture_work(CUstream stream, model_work work)
{
    CHECKED(cuda_check_capture(stream->place));
    capture *owner = capture_of(stream->place);
    const cuda_node_set *parents = stream->place.after;
    cuda_node_set *after = new_set(owner, 1);
    after->nodes[after->count++] =
        model_graph_add(owner->graph->body, stream->queue->device, work, parents->nodes, parents->count);
    stream->place.after = after;
    return CUDA_SUCCESS;
}

CUresult cuda_join_capture(CUstream stream, cuda_place awaited)
{
    capture *joined = capture_of(awaited);
    const capture *own = capture_of(stream->place);
    CHECKED(joined ? cuda_check_capture(awaited) : CUDA_ERROR_INVALID_VALUE);
    if (stream->queue->legacy)
        return cuda_ruin(awaited, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (own && own != joined)
        return cuda_ruin(stream->place, cuda_ruin(awaited, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    cuda_node_set *after = new_set(joined, awaited.after->count + (own ? stream->place.after->count : 0));
    if (own)
        add_all(after, stream->place.after);
    add_all(after, awaited.after);
    stream->place = (cuda_place){joined->id, after};
    joined->blocked = stream->queue->blocking ? stream->context : joined->blocked;
    return CUDA_SUCCESS;
}

static CUresult begin(CUstream stream, CUstreamCaptureMode mode)
{
    CHECKED(cuda_find_stream(stream, &stream));
    CHECKED(stream->queue->legacy ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS);
    CHECKED(capture_of(stream->place) ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS);
    capture *made = model_new(sizeof *made);
    *made = (capture){.id = ++last_id,
                      .mode = mode,
                      .thread = pthread_self(),
                      .blocked = stream->queue->blocking ? stream->context : NULL,
                      .origin = stream,
                      .graph = cuda_new_graph(model_graph_new()),
                      .next = captures};
    captures = made;
    stream->place = (cuda_place){made->id, new_set(made, 0)};
    return CUDA_SUCCESS;
}

/* Every stream leaves the capture by this, since its id is then stale. */
static CUgraph dissolve(capture *ended)
{
    CUgraph graph = ended->graph;
    capture **link = &captures;
    while (*link != ended)
        link = &(*link)->next;
    *link = ended->next;
    for (cuda_node_set *set = ended->sets, *older; set; set = older) {
        older = set->older;
        free(set);
    }
    free(ended);
    return graph;
}

void cuda_abandon_capture(CUstream stream)
{
    capture *own = capture_of(stream->place);
    if (own && own->origin == stream)
        cuda_destroy_graph(dissolve(own));
}

static CUresult end(CUstream stream, CUgraph *graph)
{
    CHECKED(cuda_find_stream(stream, &stream));
    capture *own = capture_of(stream->place);
    CHECKED(own ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE);
    if (own->origin != stream)
        return cuda_ruin(stream->place, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    if (own->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(own->thread, pthread_self()))
        return cuda_ruin(stream->place, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    CUresult result = cuda_check_capture(stream->place);
    if (!result && !model_graph_ends_in(own->graph->body, stream->place.after->nodes, stream->place.after->count))
        result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if (result == CUDA_SUCCESS)
        *graph = dissolve(own);
    else
        cuda_abandon_capture(stream);
    return result;
}

static CUresult get_status(CUstream *stream, CUstreamCaptureStatus *status)
{
    CHECKED(cuda_find_stream(*stream, stream));
    CHECKED(cuda_check_legacy(*stream, false));
    const capture *own = capture_of((*stream)->place);
    *status = !own          ? CU_STREAM_CAPTURE_STATUS_NONE
              : own->ruined ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

/* Only the status is written unless the capture is active. */
static CUresult describe(CUstream stream, CUstreamCaptureStatus *status, uint64_t *id, CUgraph *graph,
                         const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count)
{
    static _Thread_local CUgraphEdgeData data[MODEL_MAX_QUEUES];
    CHECKED(cuda_require_version(edges ? 12030 : 11030));
    CHECKED(get_status(&stream, status));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    *id = stream->place.capture;
    *graph = capture_of(stream->place)->graph;
    *nodes = (const CUgraphNode *)stream->place.after->nodes;
    *count = stream->place.after->count;
    if (edges)
        *edges = data;
    CHECKED(*count <= MODEL_MAX_QUEUES ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    return cuda_describe_edges(edges ? data : NULL, *count, fake_gpu.loosens_edges);
}

/* Nobody could recover from a failure of this, so none is injected. */
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    DRIVER_CALL(mode <= CU_STREAM_CAPTURE_MODE_RELAXED ? begin(stream, mode) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    *graph = NULL;
    DRIVER_CALL(end(stream, graph));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    DRIVER_CALL(get_status(&stream, status));
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, uint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, size_t *count)
{
    DRIVER_CALL(describe(stream, status, id, graph, nodes, NULL, count));
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, uint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count)
{
    DRIVER_CALL(describe(stream, status, id, graph, nodes, edges, count));
}
