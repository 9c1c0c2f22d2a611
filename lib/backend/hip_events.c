/* hip_events.c: the operations of the HIP backend on events.
 *
 * From ROCm 5.7 an event points to the stream that it was recorded on, and weir's fences outlive their streams:
 *   - hipEventQuery and hipEventSynchronize read that stream even if it was destroyed, and ruin a capture that began
 *     on it since. The second also holds the event's lock while it waits, which would stall a free that records it.
 *     So weir asks hipEventElapsedTime, which looks only at the event, and waits by polling.
 *   - hipStreamWaitEvent fails if that stream is capturing now. It does nothing if the stream is gone, although
 *     hipStreamDestroy may still be waiting for its work on another thread. In both cases the host waits instead. */
#include <stdlib.h>

#include "lib/backend/hip_canary.h"
#include "lib/backend/hip_operations.h"
#include "lib/base/lock.h"
#include "lib/base/status.h"

typedef struct {
    hipEvent_t handle;
    _Atomic(void *) stream; /* Of the latest record, or NULL before the first. */
    _Atomic(void *) thread; /* Names the thread that made that record. */
} hip_event;

static _Thread_local char this_thread;

/* Timing stays on for hipEventElapsedTime. The release lets the host see writes to memory that is not coherent. */
static weir_status event_create(int device, void **event)
{
    hip_event *created = calloc(1, sizeof *created);
    if (!created)
        return weir_fail_metadata();
    weir_status status =
        WEIR_HIP_ON(device, hipEventCreateWithFlags, &created->handle, (unsigned)hipEventReleaseToSystem);
    if (status == WEIR_OK)
        *event = created;
    else
        free(created);
    return status;
}

static void event_destroy(int device, void *event)
{
    (void)device;
    (void)WEIR_HIP_RESULT(hipEventDestroy, ((hip_event *)event)->handle);
    free(event);
}

static weir_status event_record(int device, void *opaque, void *stream)
{
    hip_event *event = opaque;
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter_stream(device, stream, &scope));
    WEIR_TRY(weir_hip_leave(&scope, WEIR_HIP(hipEventRecord, event->handle, weir_hip_stream(stream))));
    atomic_store_explicit(&event->thread, &this_thread, memory_order_relaxed);
    atomic_store_explicit(&event->stream, stream, memory_order_release);
    return WEIR_OK;
}

static weir_status event_query(int device, void *opaque, bool *done)
{
    hip_event *event = opaque;
    float milliseconds;
    (void)device;
    *done = true;
    if (!atomic_load(&event->stream))
        return WEIR_OK;
    hipError_t result = WEIR_HIP_RESULT(hipEventElapsedTime, &milliseconds, event->handle, event->handle);
    *done = result == hipSuccess;
    return result == hipErrorNotReady ? WEIR_OK : weir_hip_status(result, "hipEventElapsedTime");
}

static weir_status event_synchronize(int device, void *event)
{
    bool done;
    for (unsigned round = 0;; weir_back_off(&round)) {
        WEIR_TRY(event_query(device, event, &done));
        if (done)
            return WEIR_OK;
    }
}

/* Another thread's default stream goes when that thread ends, and there is no handle to ask about. */
static bool stream_may_be_gone(hip_event *event)
{
    void *stream = atomic_load(&event->stream);
    if (stream == WEIR_STREAM_PER_THREAD)
        return atomic_load(&event->thread) != &this_thread;
    return weir_hip_is_real_stream(stream) && weir_hip.hipGetStreamDeviceId(stream) < 0;
}

static weir_status stream_wait(int device, void *stream, void *opaque)
{
    hip_event *event = opaque;
    weir_hip_scope scope;
    if (stream_may_be_gone(event))
        return event_synchronize(device, event);
    WEIR_TRY(weir_hip_enter_stream(device, stream, &scope));
    hipError_t result = WEIR_HIP_RESULT(hipStreamWaitEvent, weir_hip_stream(stream), event->handle, 0);
    weir_hip_leave(&scope, WEIR_OK);
    if (result == hipErrorStreamCaptureIsolation || (result == hipSuccess && stream_may_be_gone(event)))
        return event_synchronize(device, event);
    return weir_hip_status(result, "hipStreamWaitEvent");
}

weir_status weir_hip_outlast(int device, void *stream)
{
    void *event;
    WEIR_TRY(event_create(device, &event));
    weir_status status = event_record(device, event, stream);
    if (status == WEIR_OK)
        status = event_synchronize(device, event);
    event_destroy(device, event);
    return status;
}

void weir_hip_add_event_operations(weir_backend *backend)
{
    backend->stream_wait = stream_wait;
    backend->event_create = event_create;
    backend->event_destroy = event_destroy;
    backend->event_record = event_record;
    backend->event_query = event_query;
    backend->event_synchronize = event_synchronize;
}
