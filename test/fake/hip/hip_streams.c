/* hip_streams.c: the runtime's functions for streams and captures. */
#include "test/fake/hip/hip_state.h"

#define STREAM_LEGACY ((hipStream_t)1)
#define STREAM_PER_THREAD ((hipStream_t)2)

static struct ihipStream_t streams[MODEL_MAX_QUEUES];
static struct ihipStream_t null_streams[MODEL_MAX_DEVICES];
static size_t captures;
static unsigned long long next_capture_id;
static _Thread_local hipStreamCaptureMode thread_mode;
static _Thread_local struct {
    hipStream_t stream;
    uint64_t id;
} per_thread[MODEL_MAX_DEVICES];

/* As with malloc, a destroyed stream's handle goes to the next stream. */
static hipError_t create(hipStream_t *stream, unsigned flags)
{
    model_queue *queue = model_queue_open(hip_device, flags != hipStreamNonBlocking, false);
    size_t index = 0;
    while (queue && streams[index].queue)
        index++;
    if (queue)
        *(*stream = &streams[index]) = (struct ihipStream_t){.queue = queue};
    return queue ? hipSuccess : hipErrorOutOfMemory;
}

static bool is_alive(hipStream_t stream)
{
    return (uintptr_t)stream - (uintptr_t)streams < sizeof streams && stream->queue;
}

hipError_t hip_find_stream(hipStream_t handle, hipStream_t *stream)
{
    *stream = handle;
    if (!handle || (handle == STREAM_LEGACY && SINCE(6, 3))) {
        *stream = &null_streams[hip_device];
        if (!(*stream)->queue)
            (*stream)->queue = model_queue_open(hip_device, false, true);
    } else if (handle == STREAM_PER_THREAD) {
        *stream = per_thread[hip_device].stream;
        if (!is_alive(*stream) || (*stream)->queue->id != per_thread[hip_device].id)
            PASS_ON(create(stream, 0));
        per_thread[hip_device].stream = *stream;
        per_thread[hip_device].id = (*stream)->queue->id;
    } else if (!is_alive(handle)) {
        model_report("%p, which is not a live stream, was passed to the runtime", (void *)handle);
        return hipErrorContextIsDestroyed;
    }
    return hipSuccess;
}

/* The runtime waits here. Another thread may not count on that, so the host learns nothing. */
static hipError_t destroy(hipStream_t stream)
{
    if (!is_alive(stream))
        return hip_find_stream(stream, &stream) ? hipErrorContextIsDestroyed : hipErrorInvalidHandle;
    model_clock now = stream->queue->clock;
    model_finish(&now);
    captures -= stream->capture != hipStreamCaptureStatusNone;
    stream->queue->open = false;
    *stream = (struct ihipStream_t){0};
    return hipSuccess;
}

void hip_destroy_streams(int device)
{
    for (hipStream_t stream = streams; stream < streams + MODEL_MAX_QUEUES; stream++) {
        if (stream->queue && stream->queue->device == device)
            destroy(stream);
    }
}

hipError_t hip_forbid_captures(void)
{
    for (size_t index = 0; captures > 0 && SINCE(6, 2) && index < MODEL_MAX_QUEUES; index++) {
        if (streams[index].capture == hipStreamCaptureStatusActive)
            streams[index].capture = hipStreamCaptureStatusInvalidated;
    }
    return captures > 0 ? hipErrorStreamCaptureUnsupported : hipSuccess;
}

hipError_t hip_forbid_strict_captures(void)
{
    return thread_mode == hipStreamCaptureModeRelaxed ? hipSuccess : hip_forbid_captures();
}

static hipError_t get_capture(hipStream_t stream, hipStreamCaptureStatus *status)
{
    PASS_ON(hip_find_stream(stream, &stream));
    for (size_t index = 0; stream->queue->legacy && captures > 0 && index < MODEL_MAX_QUEUES; index++) {
        if (streams[index].capture == hipStreamCaptureStatusActive && streams[index].queue->blocking)
            return hipErrorStreamCaptureImplicit;
    }
    *status = stream->capture;
    return hipSuccess;
}

static hipError_t describe_capture(hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *id)
{
    PASS_ON(get_capture(stream, status));
    PASS_ON(hip_find_stream(stream, &stream));
    if (*status == hipStreamCaptureStatusActive && id)
        *id = stream->capture_id;
    return hipSuccess;
}

/* Captured work goes into a graph, and is never run here. */
hipError_t hip_enqueue(hipStream_t handle, model_work work)
{
    hipStream_t stream;
    hipStreamCaptureStatus capture;
    PASS_ON(hip_find_stream(handle, &stream));
    if (get_capture(handle, &capture) != hipSuccess)
        return hip_forbid_captures(), hipErrorStreamCaptureImplicit;
    if (capture != hipStreamCaptureStatusNone)
        return capture == hipStreamCaptureStatusActive ? hipSuccess : hipErrorStreamCaptureInvalidated;
    const model_allocation *target = work.type < MODEL_COPY ? model_allocation_at(work.address) : NULL;
    if (target && !hip_can_reach(stream->queue->device, target))
        model_report("device %d touched memory of device %d with no peer access", stream->queue->device,
                     target->device);
    hip_active[stream->queue->device] = true;
    model_enqueue(stream->queue, work);
    return hipSuccess;
}

static hipError_t observe(hipStream_t stream, bool waits)
{
    PASS_ON(hip_find_stream(stream, &stream));
    bool strict = stream->capture != hipStreamCaptureStatusNone || !SINCE(6, 1);
    if (!stream->queue->legacy)
        PASS_ON(strict ? hip_forbid_captures() : hip_forbid_strict_captures());
    model_clock now = model_queue_now(stream->queue);
    if (waits)
        model_finish(&now);
    return model_host_poll(&now) ? hipSuccess : hipErrorNotReady;
}

static hipError_t get_id(hipStream_t stream, unsigned long long *id)
{
    if (!SINCE(7, 1))
        model_report("hipStreamGetId was called on a runtime that does not have it");
    PASS_ON(hip_find_stream(stream, &stream));
    *id = stream->queue->id;
    return hipSuccess;
}

static hipError_t set_capture(hipStream_t stream, bool begins)
{
    PASS_ON(hip_find_stream(stream, &stream));
    hipStreamCaptureStatus before = stream->capture;
    if (stream->queue->legacy || begins != (before == hipStreamCaptureStatusNone))
        return hipErrorInvalidValue;
    stream->capture = begins ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    if (begins)
        stream->capture_id = next_capture_id++;
    captures = begins ? captures + 1 : captures - 1;
    return before == hipStreamCaptureStatusInvalidated ? hipErrorStreamCaptureInvalidated : hipSuccess;
}

/* This leaves the last error alone. */
int hipGetStreamDeviceId(hipStream_t stream)
{
    model_begin_call(__func__);
    int device = !stream || stream == STREAM_PER_THREAD ? hip_device : is_alive(stream) ? stream->queue->device : -1;
    model_unlock();
    return device;
}

static hipError_t exchange_mode(hipStreamCaptureMode *mode)
{
    hipStreamCaptureMode wanted = *mode;
    *mode = thread_mode;
    thread_mode = wanted;
    return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    RUNTIME_CALL(exchange_mode(mode));
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    RUNTIME_CALL(flags <= hipStreamNonBlocking ? create(stream, flags) : hipErrorInvalidValue);
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    RUNTIME_CALL(destroy(stream));
}

hipError_t hipStreamQuery(hipStream_t stream)
{
    RUNTIME_CALL(observe(stream, false));
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    RUNTIME_CALL(observe(stream, true));
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status)
{
    RUNTIME_CALL(get_capture(stream, status));
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *id)
{
    RUNTIME_CALL(describe_capture(stream, status, id));
}

hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id)
{
    RUNTIME_CALL(get_id(stream, id));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode)
{
    RUNTIME_CALL(mode == hipStreamCaptureModeGlobal ? set_capture(stream, true) : hipErrorInvalidValue);
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph)
{
    RUNTIME_CALL((*graph = NULL, set_capture(stream, false)));
}
