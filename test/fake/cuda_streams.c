/* cuda_streams.c: the driver's functions for streams, captures and events. */
#include <stdlib.h>

#include "test/fake/cuda_state.h"

#define STREAM_LEGACY ((CUstream)1)
#define STREAM_PER_THREAD ((CUstream)2)

enum {
    NOT_CAPTURING = CU_STREAM_CAPTURE_STATUS_NONE,
    CAPTURING,
    CAPTURE_RUINED
};

struct CUstream_st {
    model_queue *queue; /* NULL while the handle is unused. */
    CUcontext context;
    unsigned capture;
};

/* Never freed, so that a stale handle can be recognised. */
struct CUevent_st {
    CUcontext context; /* NULL once destroyed. */
    model_clock clock;
    struct CUevent_st *next;
};

static struct CUstream_st streams[MODEL_MAX_QUEUES];
static size_t capture_count;
static struct CUevent_st *events;
static _Thread_local CUstreamCaptureMode capture_mode;
static _Thread_local struct {
    model_queue *queue;
    uint64_t context_id;
} per_thread[MODEL_MAX_DEVICES];

static bool is_real(CUstream stream)
{
    return stream && stream != STREAM_LEGACY && stream != STREAM_PER_THREAD;
}

static CUresult context_of(CUstream stream, CUcontext *context)
{
    if (!is_real(stream))
        return cuda_current(context);
    *context = stream->context;
    if (stream->queue)
        return CUDA_SUCCESS;
    model_report("the destroyed stream %p was passed to the driver", (void *)stream);
    return CUDA_ERROR_INVALID_HANDLE;
}

static CUresult ruin_captures(bool blocking_only, CUresult failure)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t index = 0; capture_count > 0 && index < MODEL_MAX_QUEUES; index++) {
        if (streams[index].capture != NOT_CAPTURING && (!blocking_only || streams[index].queue->blocking)) {
            streams[index].capture = CAPTURE_RUINED;
            result = failure;
        }
    }
    return result;
}

CUresult cuda_disturb_captures(cuda_capture_hazard hazard)
{
    if (hazard == CUDA_UNLESS_RELAXED && capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_SUCCESS;
    return ruin_captures(false, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

/* `*queue` is NULL for a capturing stream, whose work goes into a graph and is never run here. */
CUresult cuda_find_queue(CUstream stream, model_queue **queue)
{
    CUcontext context;
    CHECKED(context_of(stream, &context));
    if (is_real(stream)) {
        *queue = stream->capture == NOT_CAPTURING ? stream->queue : NULL;
    } else if (stream == STREAM_PER_THREAD) {
        if (per_thread[context->device].context_id != context->id)
            per_thread[context->device].queue = model_queue_open(context->device, true, false);
        per_thread[context->device].context_id = context->id;
        *queue = per_thread[context->device].queue;
    } else {
        CHECKED(ruin_captures(true, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
        *queue = context->legacy;
    }
    return CUDA_SUCCESS;
}

static CUresult find_running_queue(CUstream stream, model_queue **queue)
{
    CHECKED(cuda_find_queue(stream, queue));
    if (*queue)
        return CUDA_SUCCESS;
    stream->capture = CAPTURE_RUINED;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

/* The first unused handle, so that a destroyed stream's goes to the next stream. */
static CUresult create_stream(CUstream *stream, unsigned flags)
{
    CUcontext context;
    CHECKED(cuda_current(&context));
    model_queue *queue = model_queue_open(context->device, !(flags & CU_STREAM_NON_BLOCKING), false);
    if (!queue)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (*stream = streams; (*stream)->queue;)
        ++*stream;
    **stream = (struct CUstream_st){queue, context, NOT_CAPTURING};
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream stream)
{
    CUcontext context;
    CHECKED(is_real(stream) ? context_of(stream, &context) : CUDA_ERROR_INVALID_HANDLE);
    stream->queue->open = false;
    stream->queue = NULL;
    return CUDA_SUCCESS;
}

void cuda_drop_streams_and_events(CUcontext context)
{
    for (size_t index = 0; index < MODEL_MAX_QUEUES; index++) {
        if (streams[index].queue && streams[index].context == context)
            destroy_stream(&streams[index]);
    }
    for (CUevent event = events; event; event = event->next)
        event->context = event->context == context ? NULL : event->context;
}

static CUresult get_capture_status(CUstream stream, CUstreamCaptureStatus *status)
{
    CUcontext context;
    CHECKED(context_of(stream, &context));
    bool legacy = !stream || stream == STREAM_LEGACY;
    for (size_t index = 0; legacy && capture_count > 0 && index < MODEL_MAX_QUEUES; index++) {
        if (streams[index].capture != NOT_CAPTURING && streams[index].queue->blocking)
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    *status = is_real(stream) ? stream->capture : NOT_CAPTURING;
    return CUDA_SUCCESS;
}

static CUresult get_id(CUstream stream, unsigned long long *id)
{
    model_queue *queue;
    CHECKED(cuda_require_version(12000));
    CHECKED(find_running_queue(stream, &queue));
    *id = queue->id;
    return CUDA_SUCCESS;
}

static CUresult observe_stream(CUstream stream, bool waits)
{
    model_queue *queue;
    CHECKED(find_running_queue(stream, &queue));
    CHECKED(cuda_disturb_captures(CUDA_UNLESS_RELAXED));
    model_clock now = model_queue_now(queue);
    if (waits)
        model_host_wait(&now);
    return model_host_poll(&now) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult begin_capture(CUstream stream)
{
    CHECKED(is_real(stream) && stream->capture == NOT_CAPTURING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    stream->capture = CAPTURING;
    capture_count++;
    return CUDA_SUCCESS;
}

static CUresult end_capture(CUstream stream)
{
    CHECKED(is_real(stream) && stream->capture != NOT_CAPTURING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    bool ruined = stream->capture == CAPTURE_RUINED;
    stream->capture = NOT_CAPTURING;
    capture_count--;
    return ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static CUresult check_event(CUevent event)
{
    if (event && event->context)
        return CUDA_SUCCESS;
    model_report("the destroyed event %p was passed to the driver", (void *)event);
    return CUDA_ERROR_INVALID_HANDLE;
}

static CUresult create_event(CUevent *event)
{
    CUcontext context;
    CHECKED(cuda_current(&context));
    *event = model_revive_event();
    if (*event) {
        **event = (struct CUevent_st){.context = context, .next = (*event)->next};
        return CUDA_SUCCESS;
    }
    *event = calloc(1, sizeof **event);
    if (!*event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*event)->context = context;
    (*event)->next = events;
    events = *event;
    return CUDA_SUCCESS;
}

static CUresult destroy_event(CUevent event)
{
    CHECKED(check_event(event));
    event->context = NULL;
    model_retire_event(event);
    return CUDA_SUCCESS;
}

static CUresult check_same_context(CUevent event, CUcontext context)
{
    CHECKED(check_event(event));
    if (event->context == context)
        return CUDA_SUCCESS;
    model_report("an event of device %d was recorded on device %d", event->context->device, context->device);
    return CUDA_ERROR_INVALID_HANDLE;
}

static CUresult record(CUevent event, CUstream stream)
{
    CUcontext context;
    model_queue *queue;
    CHECKED(context_of(stream, &context));
    CHECKED(check_same_context(event, context));
    CHECKED(find_running_queue(stream, &queue));
    event->clock = model_queue_now(queue);
    return CUDA_SUCCESS;
}

static CUresult record_context(CUcontext context, CUevent event)
{
    CHECKED(cuda_require_version(12050));
    CHECKED(check_same_context(event, context));
    CHECKED(cuda_disturb_captures(CUDA_ALWAYS));
    event->clock = model_device_now(context->device);
    return CUDA_SUCCESS;
}

static CUresult observe_event(CUevent event, bool waits)
{
    CHECKED(check_event(event));
    CHECKED(cuda_disturb_captures(CUDA_UNLESS_RELAXED));
    model_clock clock = event->clock;
    if (waits)
        model_host_wait(&clock);
    return model_host_poll(&clock) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult wait_for_event(CUstream stream, CUevent event)
{
    model_queue *queue;
    CHECKED(check_event(event));
    CHECKED(find_running_queue(stream, &queue));
    model_queue_wait(queue, &event->clock);
    return CUDA_SUCCESS;
}

size_t fake_event_count(void)
{
    size_t count = 0;
    model_lock();
    for (CUevent event = events; event; event = event->next)
        count += event->context != NULL;
    model_unlock();
    return count;
}

/* Nobody could recover from a failure of this, so none is injected. */
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    DRIVER_CALL(create_stream(stream, flags));
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    DRIVER_CALL(destroy_stream(stream));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    DRIVER_CALL(get_capture_status(stream, status));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    DRIVER_CALL(get_id(stream, id));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    DRIVER_CALL(context_of(stream, context));
}

CUresult cuStreamSynchronize(CUstream stream)
{
    DRIVER_CALL(observe_stream(stream, true));
}

CUresult cuStreamQuery(CUstream stream)
{
    DRIVER_CALL(observe_stream(stream, false));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)flags;
    DRIVER_CALL(wait_for_event(stream, event));
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    DRIVER_CALL(mode == CU_STREAM_CAPTURE_MODE_GLOBAL ? begin_capture(stream) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    *graph = NULL;
    DRIVER_CALL(end_capture(stream));
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    (void)flags;
    DRIVER_CALL(create_event(event));
}

CUresult cuEventDestroy_v2(CUevent event)
{
    DRIVER_CALL(destroy_event(event));
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    DRIVER_CALL(record(event, stream));
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    DRIVER_CALL(record_context(context, event));
}

CUresult cuEventQuery(CUevent event)
{
    DRIVER_CALL(observe_event(event, false));
}

CUresult cuEventSynchronize(CUevent event)
{
    DRIVER_CALL(observe_event(event, true));
}
