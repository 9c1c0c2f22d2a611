#include "lib/stream/made.h"

#include <pthread.h>
#include <stdlib.h>

#include "lib/backend/branch.h"
#include "lib/base/status.h"

/* Streams use the same record as events. */
typedef struct weir_event made;

/* Held across driver calls only while a device is forgotten. No allocation or free needs it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static made *streams;
static made *events;

static void add(made **list, made *record)
{
    pthread_mutex_lock(&mutex);
    record->next = *list;
    record->link = list;
    if (*list)
        (*list)->link = &record->next;
    *list = record;
    pthread_mutex_unlock(&mutex);
}

static void unlink_locked(made *record)
{
    *record->link = record->next;
    if (record->next)
        record->next->link = record->link;
}

static made *find_stream_locked(const void *stream)
{
    made *record = streams;
    while (record && record->handle != stream)
        record = record->next;
    return record;
}

static weir_status fail_not_made(const void *stream)
{
    return weir_fail(WEIR_ERR_INVALID, "stream %p is not from weir_stream_create, or was destroyed already", stream);
}

weir_status weir_made_stream_create(int device, bool blocking, void **stream)
{
    made *record = calloc(1, sizeof *record);
    if (!record)
        return weir_fail_metadata();
    record->device = device;
    weir_status status = weir_driver.stream_create(device, blocking, &record->handle);
    if (status == WEIR_OK)
        status = weir_lane_register(record->handle, false);
    if (status == WEIR_OK) {
        *stream = record->handle;
        add(&streams, record);
        return WEIR_OK;
    }
    if (record->handle)
        weir_driver.stream_destroy(device, record->handle);
    free(record);
    return status;
}

bool weir_made_stream_exists(const void *stream)
{
    pthread_mutex_lock(&mutex);
    bool known = find_stream_locked(stream) != NULL;
    pthread_mutex_unlock(&mutex);
    return known;
}

weir_status weir_made_stream_check(const void *stream)
{
    if (!weir_made_stream_exists(stream))
        return fail_not_made(stream);
    if (weir_lane_registrations(stream) > 1)
        return weir_fail(WEIR_ERR_STATE, "stream %p is still registered, perhaps as an arena's home; undo that first",
                         stream);
    return WEIR_OK;
}

weir_status weir_made_stream_destroy(void *stream)
{
    WEIR_TRY(weir_made_stream_check(stream));
    /* The record goes first, since the driver may give the handle to another thread's stream at once. */
    pthread_mutex_lock(&mutex);
    made *record = find_stream_locked(stream);
    if (record)
        unlink_locked(record);
    pthread_mutex_unlock(&mutex);
    if (!record)
        return fail_not_made(stream);

    /* The program may have unregistered it. */
    weir_status status = weir_lane_registrations(stream) > 0 ? weir_lane_unregister(stream, false) : WEIR_OK;
    if (status == WEIR_OK)
        status = weir_driver.stream_destroy(record->device, stream);
    if (status == WEIR_OK)
        free(record);
    else
        add(&streams, record);
    return status;
}

weir_status weir_made_event_create(int device, weir_event **event)
{
    void *handle;
    WEIR_TRY(weir_driver.event_create(device, &handle));
    made *record = malloc(sizeof *record);
    if (!record) {
        weir_driver.event_destroy(device, handle);
        return weir_fail_metadata();
    }
    *record = (made){.handle = handle, .device = device};
    add(&events, record);
    *event = record;
    return WEIR_OK;
}

void weir_made_event_destroy(weir_event *event)
{
    pthread_mutex_lock(&mutex);
    unlink_locked(event);
    pthread_mutex_unlock(&mutex);
    if (event->handle)
        weir_driver.event_destroy(event->device, event->handle);
    free(event);
}

/* An event of its own, unlike a lane's, also works between streams that are capturing. */
weir_status weir_streams_order(void *follower, int follower_device, void *leader, int leader_device)
{
    if (follower == leader && follower_device == leader_device)
        return WEIR_OK;
    return weir_branch_follow((weir_branch){follower_device, follower}, (weir_branch){leader_device, leader});
}

void weir_made_forget(int device, bool intact)
{
    pthread_mutex_lock(&mutex);
    for (made *record = streams, *next; record; record = next) {
        next = record->next;
        if (record->device != device)
            continue;
        if (intact)
            weir_driver.stream_destroy(device, record->handle);
        unlink_locked(record);
        free(record);
    }
    for (made *record = events; record; record = record->next) {
        if (record->device == device && record->handle && (intact || weir_driver.events_survive_reset))
            weir_driver.event_destroy(device, record->handle);
        record->handle = record->device == device ? NULL : record->handle;
    }
    pthread_mutex_unlock(&mutex);
}

void weir_made_close(void)
{
    for (int device = 0; device < weir_driver.device_count; device++)
        weir_made_forget(device, true);
    for (made *next; events; events = next) {
        next = events->next;
        free(events);
    }
}
