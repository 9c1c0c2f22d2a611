/* cuda_streams.c: the driver's functions for streams and events. */
#include <pthread.h>
#include <stdlib.h>

#include "test/fake/cuda_state.h"

/* Never freed, so that a stale handle can be recognised. */
struct CUevent_st {
    CUcontext context; /* NULL once destroyed. */
    bool recorded;
    cuda_place place; /* Of its last record, if that was captured. */
    model_clock clock;
    struct CUevent_st *next;
};

static struct CUstream_st streams[MODEL_MAX_QUEUES];
static struct CUevent_st *events;
static _Thread_local struct {
    struct CUstream_st stream;
    uint64_t context_id;
} per_thread[MODEL_MAX_DEVICES];

static pthread_key_t thread_exit;

static void abandon_own_captures(void *unused)
{
    (void)unused;
    model_lock();
    for (size_t device = 0; device < MODEL_MAX_DEVICES; device++)
        cuda_abandon_capture(&per_thread[device].stream);
    model_unlock();
}

static __attribute__((constructor)) void watch_thread_exits(void)
{
    if (pthread_key_create(&thread_exit, abandon_own_captures) != 0)
        abort();
}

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

static CUresult get_context(CUstream stream, CUcontext *context)
{
    CHECKED(context_of(stream, context));
    return is_real(stream) ? cuda_check_capture(stream->place) : CUDA_SUCCESS;
}

CUresult cuda_find_stream(CUstream handle, CUstream *stream)
{
    CUcontext context;
    CHECKED(context_of(handle, &context));
    *stream = is_real(handle) ? handle : &context->legacy;
    if (handle != STREAM_PER_THREAD)
        return CUDA_SUCCESS;
    *stream = &per_thread[context->device].stream;
    pthread_setspecific(thread_exit, per_thread);
    if (per_thread[context->device].context_id != context->id)
        **stream = (struct CUstream_st){.queue = model_queue_open(context->device, true, false), .context = context};
    per_thread[context->device].context_id = (*stream)->queue ? context->id : 0;
    return (*stream)->queue ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuda_use_stream(CUstream handle, CUstream *stream)
{
    CHECKED(cuda_find_stream(handle, stream));
    return cuda_check_legacy(*stream, true);
}

CUresult cuda_find_running_queue(CUstream handle, model_queue **queue)
{
    CUstream stream;
    CHECKED(cuda_use_stream(handle, &stream));
    *queue = stream->queue;
    return cuda_is_captured(stream->place) ? cuda_ruin(stream->place, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                                           : CUDA_SUCCESS;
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
    **stream = (struct CUstream_st){.queue = queue, .context = context};
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream stream)
{
    CUcontext context;
    CHECKED(is_real(stream) ? context_of(stream, &context) : CUDA_ERROR_INVALID_HANDLE);
    stream->queue->open = false;
    stream->queue = NULL;
    cuda_abandon_capture(stream);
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

static CUresult get_id(CUstream stream, unsigned long long *id)
{
    model_queue *queue;
    CHECKED(cuda_require_version(12000));
    CHECKED(cuda_find_running_queue(stream, &queue));
    *id = queue->id;
    return CUDA_SUCCESS;
}

static CUresult observe_stream(CUstream stream, bool waits)
{
    model_queue *queue;
    CHECKED(cuda_find_running_queue(stream, &queue));
    CHECKED(cuda_disturb_captures(CUDA_UNLESS_RELAXED));
    model_clock now = model_queue_now(queue);
    if (waits) {
        model_host_wait(&now);
        cuda_release_pool_excess();
    }
    return model_host_poll(&now) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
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
    CHECKED(cuda_use_stream(stream, &stream));
    CHECKED(check_same_context(event, stream->context));
    CHECKED(cuda_check_capture(stream->place));
    event->recorded = true;
    event->place = cuda_is_captured(stream->place) ? stream->place : (cuda_place){0};
    if (!event->place.capture)
        event->clock = model_queue_now(stream->queue);
    return CUDA_SUCCESS;
}

static CUresult record_context(CUcontext context, CUevent event)
{
    CHECKED(cuda_require_version(12050));
    CHECKED(check_same_context(event, context));
    CHECKED(cuda_disturb_captures(CUDA_ALWAYS));
    event->recorded = true;
    event->place = (cuda_place){0};
    event->clock = model_device_now(context->device);
    return CUDA_SUCCESS;
}

static CUresult observe_event(CUevent event, bool waits)
{
    CHECKED(check_event(event));
    if (event->place.capture)
        return cuda_ruin(event->place, CUDA_ERROR_CAPTURED_EVENT);
    CHECKED(cuda_disturb_captures(CUDA_UNLESS_RELAXED));
    model_clock clock = event->clock;
    if (waits)
        model_host_wait(&clock);
    return model_host_poll(&clock) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult wait_for_event(CUstream stream, CUevent event)
{
    CHECKED(check_event(event));
    CHECKED(cuda_use_stream(stream, &stream));
    if (event->place.capture)
        return cuda_join_capture(stream, event->place);
    if (fake_gpu.is_launching && stream->has_launched)
        return CUDA_SUCCESS;
    if (!cuda_is_captured(stream->place))
        model_queue_wait(stream->queue, &event->clock);
    else if (event->recorded)
        return cuda_ruin(stream->place, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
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

size_t fake_stream_count(void)
{
    size_t count = 0;
    model_lock();
    for (size_t index = 0; index < MODEL_MAX_QUEUES; index++)
        count += streams[index].queue != NULL;
    model_unlock();
    return count;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    DRIVER_CALL(create_stream(stream, flags));
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    DRIVER_CALL(destroy_stream(stream));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    DRIVER_CALL(get_id(stream, id));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    DRIVER_CALL(get_context(stream, context));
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

/* Open MPI sends these handles, but never opens one. */
CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event)
{
    *handle = (CUipcEventHandle){{0}};
    DRIVER_CALL(check_event(event));
}
