/* registry.h: finds the lane of a stream handle, and keeps the count of registrations.
 *
 * The tree of lanes by key is the truth. The two hint tables are read with no lock, may miss or be stale,
 * and are checked against the lane that they name. */
#pragma once

#include "lib/backend/backend.h"
#include "lib/stream/lane.h"

enum {
    WEIR_HINT_BITS = 10,
    WEIR_HINT_PROBES = 4
};

typedef _Atomic(weir_lane *) weir_hint_table[(1 << WEIR_HINT_BITS) + WEIR_HINT_PROBES];

extern WEIR_HIDDEN weir_hint_table weir_lanes_by_handle;
extern WEIR_HIDDEN weir_hint_table weir_lanes_by_key;
extern WEIR_HIDDEN weir_lane *weir_default_lanes;

/* After the backend has opened. False if the host is out of memory. */
bool weir_lanes_open(void);
void weir_lanes_close(void);

/* The handle of a caller's stream, which is never NULL. */
WEIR_INLINE void *weir_stream_handle(void *stream)
{
    return stream ? stream : WEIR_STREAM_LEGACY;
}

WEIR_INLINE size_t weir_hint_index(uint64_t key)
{
    return (key * 0x9E3779B97F4A7C15U) >> (64 - WEIR_HINT_BITS);
}

/* Not pinned: check the registration again under the lane's lock. NULL proves nothing. */
WEIR_INLINE weir_lane *weir_lane_hint(const void *stream)
{
    _Atomic(weir_lane *) *hints = &weir_lanes_by_handle[weir_hint_index((uintptr_t)stream)];
    for (unsigned probe = 0; probe < WEIR_HINT_PROBES; probe++) {
        weir_lane *lane = atomic_load_explicit(&hints[probe], memory_order_acquire);
        if (!lane || WEIR_LIKELY(weir_lane_is_registered_as(lane, stream)))
            return lane;
    }
    return NULL;
}

/* The same for a key from the backend's stream_key, which is not 0. The lane's lock then does for a pin. */
WEIR_INLINE weir_lane *weir_lane_hint_by_key(uint64_t key)
{
    _Atomic(weir_lane *) *hints = &weir_lanes_by_key[weir_hint_index(key)];
    for (unsigned probe = 0; probe < WEIR_HINT_PROBES; probe++) {
        weir_lane *lane = atomic_load_explicit(&hints[probe], memory_order_acquire);
        if (!lane || WEIR_LIKELY(weir_lane_has_key(lane, key)))
            return lane;
    }
    return NULL;
}

/* Pins the stream's lane until weir_lane_release. `*lane` is NULL if the stream is capturing. It fences the
 * frees that the fast path has left with no fence.
 * `device` says whose default stream is meant, and may be WEIR_CURRENT_DEVICE. */
weir_status weir_lane_acquire(void *stream, int device, weir_lane **lane);

WEIR_INLINE void weir_lane_release(weir_lane *lane)
{
    atomic_fetch_sub_explicit(&lane->pins, 1, memory_order_release);
}

/* Only a registration that the program has `promised` spares calls their checks. One that weir makes, for a stream that
 * it created or an arena's home, only notes that the stream is in use. Either kind can undo the other if it must. */
weir_status weir_lane_register(void *stream, bool promised);
weir_status weir_lane_unregister(void *stream, bool promised);

/* How many times the stream is registered, in either way. */
unsigned weir_lane_registrations(const void *stream);

/* The device of any stream. For the two default streams it is the current one. */
weir_status weir_stream_locate(void *stream, int *device);

bool weir_lane_is_registered_on(const void *stream, int device);

/* Drops the fences and registrations of a device that has no work left. */
void weir_lanes_forget(int device, bool intact);

uint64_t weir_lane_count(void);
