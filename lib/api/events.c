/* events.c: the exported functions of events. */
#include "lib/api/arguments.h"
#include "lib/api/ordering.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/made.h"

weir_status weir_event_create(int device, weir_event **event)
{
    WEIR_REQUIRE(event);
    *event = NULL;
    WEIR_TRY(weir_runtime_device(&device));
    return weir_made_event_create(device, event);
}

weir_status weir_event_destroy(weir_event *event)
{
    if (!event)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_refresh());
    weir_made_event_destroy(event);
    return WEIR_OK;
}

static weir_status check_event(const weir_event *event)
{
    if (!event)
        return weir_fail(WEIR_ERR_INVALID, "the argument 'event' is NULL");
    WEIR_TRY(weir_runtime_refresh());
    if (!event->handle)
        return weir_fail(WEIR_ERR_STATE,
                         "the event was lost when device %d was forgotten or reset; destroy it and create another",
                         event->device);
    return WEIR_OK;
}

weir_status weir_event_record(weir_event *event, void *stream)
{
    WEIR_TRY(check_event(event));
    int device = event->device;
    stream = weir_stream_handle(stream);
    if (stream != WEIR_STREAM_LEGACY)
        WEIR_TRY(weir_stream_locate(stream, &device));
    if (device != event->device)
        return weir_fail(WEIR_ERR_INVALID, "an event of device %d cannot be recorded on a stream of device %d",
                         event->device, device);
    WEIR_TRY(weir_driver.event_record(device, event->handle, stream));
    atomic_store(&event->stream, stream);
    return WEIR_OK;
}

weir_status weir_event_query(weir_event *event, bool *done)
{
    WEIR_REQUIRE(done);
    WEIR_TRY(check_event(event));
    return weir_driver.event_query(event->device, event->handle, done);
}

weir_status weir_event_synchronize(weir_event *event)
{
    WEIR_TRY(check_event(event));
    WEIR_TRY(weir_driver.event_synchronize(event->device, event->handle));
    if (atomic_load(&event->stream))
        weir_record_synchronization(event->device, atomic_load(&event->stream));
    return WEIR_OK;
}

weir_status weir_stream_wait_event(void *stream, weir_event *event)
{
    int device;
    WEIR_TRY(check_event(event));
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    WEIR_TRY(weir_driver.stream_wait(device, stream, event->handle));
    if (atomic_load(&event->stream))
        weir_record_wait(device, stream, event->device, atomic_load(&event->stream));
    return WEIR_OK;
}
