#include "preload/streams.h"

#include <pthread.h>

#include "preload/handlers.h"
#include "preload/linkage.h"
#include "preload/resets.h"

preload_stream preload_streams[1 << PRELOAD_STREAM_SET_BITS][PRELOAD_STREAMS_IN_SET];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* The thread's own default stream, in the context where it last allocated on one. */
static PRELOAD_THREAD_LOCAL struct {
    uint64_t incarnation;
    uint64_t key;
} own;

preload_voucher preload_vouch_for_default(preload_function *function, void *stream)
{
    uint64_t incarnation;
    int device = preload_known_device(function->vendor, &incarnation);
    if (device < 0)
        return (preload_voucher){0};
    if ((stream ? stream : preload_default_stream_of(function)) == PRELOAD_STREAM_LEGACY)
        return (preload_voucher){WEIR_KEY_OF_LEGACY, device};
    return (preload_voucher){own.incarnation == incarnation ? own.key : 0, device};
}

void preload_learn_stream(const preload_vendor *vendor, void *stream)
{
    uint64_t incarnation;
    if (stream == WEIR_STREAM_PER_THREAD && preload_known_device(vendor, &incarnation) >= 0 &&
        (own.incarnation != incarnation || !own.key)) {
        own.key = preload_weir()->stream_key(stream);
        own.incarnation = incarnation;
    }
    preload_stream *entry =
        preload_is_default_stream(stream) ? NULL : preload_find_stream(preload_set_of_stream(stream), stream);
    if (entry && !atomic_load(&entry->key))
        atomic_store(&entry->key, preload_weir()->stream_key(stream));
}

/* A negative `device` only strikes the handle out. */
static void enter(void *handle, int device)
{
    preload_stream *set = preload_set_of_stream(handle);
    pthread_mutex_lock(&mutex);
    preload_stream *entry = preload_find_stream(set, handle);
    entry = entry ? entry : preload_find_stream(set, NULL);
    if (entry) {
        atomic_store(&entry->key, 0);
        atomic_store(&entry->device, device);
        atomic_store(&entry->handle, device < 0 ? NULL : handle);
    }
    pthread_mutex_unlock(&mutex);
}

int preload_create_stream(const preload_call *call)
{
    int result = preload_retry(call);
    if (result == PRELOAD_SUCCESS)
        enter(*(void **)call->words[0], preload_resettable_device(preload_vendor_of(call), NULL));
    return result;
}

/* The handle is struck out first, since the driver may at once give it to another thread's new stream. */
int preload_destroy_stream(const preload_call *call)
{
    enter((void *)call->words[0], -1);
    return preload_end_capture(call);
}

void preload_streams_forget(int device)
{
    pthread_mutex_lock(&mutex);
    for (size_t set = 0; set < PRELOAD_COUNT(preload_streams); set++) {
        for (preload_stream *entry = preload_streams[set]; entry < preload_streams[set] + PRELOAD_STREAMS_IN_SET;
             entry++) {
            if (atomic_load(&entry->handle) && atomic_load(&entry->device) == device)
                atomic_store(&entry->handle, NULL);
        }
    }
    pthread_mutex_unlock(&mutex);
}
