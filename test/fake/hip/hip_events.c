/* hip_events.c: the runtime's functions for events. From ROCm 5.7 an event points to the stream of its record. */
#include <stdlib.h>

#include "test/fake/hip/hip_state.h"

enum {
    /* A thread that asks about an event this often, with no other call between, is waiting for it. */
    POLLS_OF_A_WAIT = 8
};

/* Never freed, so that a stale handle can be recognised. */
struct ihipEvent_t {
    bool alive;
    bool captured;
    int device;
    unsigned flags;
    hipStream_t stream; /* NULL until it is recorded. */
    model_clock clock;
    hipEvent_t older;
};

static hipEvent_t newest;
static size_t live_count;

static hipError_t create(hipEvent_t *event, unsigned flags)
{
    hipEvent_t revived = model_revive_event();
    hipEvent_t made = revived ? revived : malloc(sizeof *made);
    if (!made)
        return hipErrorOutOfMemory;
    hipEvent_t older = revived ? revived->older : newest;
    *made = (struct ihipEvent_t){.alive = true, .device = hip_device, .flags = flags, .older = older};
    newest = revived ? newest : made;
    *event = made;
    live_count++;
    return hipSuccess;
}

static hipError_t check(hipEvent_t event)
{
    if (event && !event->alive)
        model_report("the destroyed event %p was passed to the runtime", (void *)event);
    return event && event->alive ? hipSuccess : hipErrorInvalidHandle;
}

static hipError_t destroy(hipEvent_t event)
{
    PASS_ON(check(event));
    event->alive = false;
    live_count--;
    model_retire_event(event);
    return hipSuccess;
}

static hipError_t record(hipEvent_t event, hipStream_t stream)
{
    PASS_ON(check(event));
    PASS_ON(hip_find_stream(stream, &stream));
    if (stream->queue->device != event->device) {
        model_report("an event of device %d was recorded on device %d", event->device, stream->queue->device);
        return hipErrorInvalidHandle;
    }
    event->stream = stream;
    event->captured = stream->capture == hipStreamCaptureStatusActive;
    hip_active[event->device] = true;
    if (!event->captured)
        event->clock = model_queue_now(stream->queue);
    return hipSuccess;
}

static hipError_t poll_event(hipEvent_t event)
{
    static _Thread_local struct {
        uint64_t call;
        hipEvent_t event;
        unsigned count;
    } last;
    last.count = last.call + 1 == hip_thread_calls && last.event == event ? last.count + 1 : 1;
    last.call = hip_thread_calls;
    last.event = event;
    model_clock clock = event->clock;
    if (last.count >= POLLS_OF_A_WAIT)
        model_finish(&clock);
    return model_host_poll(&clock) ? hipSuccess : hipErrorNotReady;
}

static hipError_t measure(float *milliseconds, hipEvent_t start, hipEvent_t stop)
{
    PASS_ON(check(start));
    PASS_ON(check(stop));
    if (!start->stream || !stop->stream || start->captured || ((start->flags | stop->flags) & hipEventDisableTiming))
        return hipErrorInvalidHandle;
    *milliseconds = 0;
    return poll_event(stop);
}

static hipError_t query(hipEvent_t event)
{
    PASS_ON(check(event));
    hipStream_t stream = SINCE(6, 2) ? event->stream : NULL;
    if (stream && !stream->queue)
        model_report("hipEventQuery read the destroyed stream %p", (void *)stream);
    if (stream && stream->capture == hipStreamCaptureStatusActive) {
        stream->capture = hipStreamCaptureStatusInvalidated;
        return hipErrorCapturedEvent;
    }
    return poll_event(event);
}

static hipError_t wait_for(hipStream_t stream, hipEvent_t event)
{
    PASS_ON(check(event));
    PASS_ON(hip_find_stream(stream, &stream));
    hipStream_t source = SINCE(5, 7) ? event->stream : NULL;
    if (source && !source->queue && !SINCE(6, 2))
        model_report("hipStreamWaitEvent read the destroyed stream %p", (void *)source);
    if (event->captured || (source && !source->queue))
        return hipSuccess;
    if (source && source->capture == hipStreamCaptureStatusActive)
        return hipErrorStreamCaptureIsolation;
    hip_active[stream->queue->device] = true;
    model_queue_wait(stream->queue, &event->clock);
    return hipSuccess;
}

size_t fake_event_count(void)
{
    model_lock();
    size_t count = live_count;
    model_unlock();
    return count;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    RUNTIME_CALL(create(event, flags));
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    RUNTIME_CALL(destroy(event));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    RUNTIME_CALL(record(event, stream));
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop)
{
    RUNTIME_CALL(measure(milliseconds, start, stop));
}

hipError_t hipEventQuery(hipEvent_t event)
{
    RUNTIME_CALL(query(event));
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags)
{
    RUNTIME_CALL(flags ? hipErrorInvalidValue : wait_for(stream, event));
}
