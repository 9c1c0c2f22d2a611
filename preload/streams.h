/* streams.h: the streams that the preload can vouch for, so that a call on one need not ask the driver about it.
 *
 * Those are the streams that it saw being created in a primary context, until it sees them end, and the default streams
 * of a context that it has met. weir's key for a stream is learnt from the first allocation there. A key is never given
 * to a second stream, and weir drops a device's keys in a reset, so a stale one finds nothing.
 * Lock: a mutex for changes. An entry changes only while no call may use its stream, but to get its key. */
#pragma once

#include "preload/call.h"

enum {
    PRELOAD_STREAM_SET_BITS = 10,
    PRELOAD_STREAMS_IN_SET = 8
};

typedef struct {
    uint64_t key; /* 0 if the preload does not vouch for the stream. */
    int device;
} preload_voucher;

typedef struct {
    _Atomic(void *) handle;
    _Atomic(uint64_t) key;
    atomic_int device;
} preload_stream;

/* A stream whose set is full goes without an entry. */
extern PRELOAD_HIDDEN preload_stream preload_streams[1 << PRELOAD_STREAM_SET_BITS][PRELOAD_STREAMS_IN_SET];

static inline preload_stream *preload_set_of_stream(const void *handle)
{
    return preload_streams[(uintptr_t)handle * 0x9E3779B97F4A7C15U >> (64 - PRELOAD_STREAM_SET_BITS)];
}

static inline preload_stream *preload_find_stream(preload_stream *set, const void *handle)
{
    for (preload_stream *entry = set; entry < set + PRELOAD_STREAMS_IN_SET; entry++) {
        if (atomic_load_explicit(&entry->handle, memory_order_relaxed) == handle)
            return entry;
    }
    return NULL;
}

/* Asks the driver for the thread's context. */
preload_voucher preload_vouch_for_default(preload_function *function, void *stream);

/* `stream` is as the program passed it. */
static inline preload_voucher preload_vouch_for(preload_function *function, void *stream)
{
    if (preload_is_default_stream(stream))
        return preload_vouch_for_default(function, stream);
    const preload_stream *entry = preload_find_stream(preload_set_of_stream(stream), stream);
    if (!entry)
        return (preload_voucher){0};
    return (preload_voucher){atomic_load_explicit(&entry->key, memory_order_relaxed),
                             atomic_load_explicit(&entry->device, memory_order_relaxed)};
}

/* After weir has served an allocation on the stream. */
void preload_learn_stream(const preload_vendor *vendor, void *stream);

/* A reset has ended the device's streams. */
void preload_streams_forget(int device);
