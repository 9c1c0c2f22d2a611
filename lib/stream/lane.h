/* lane.h: a lane is weir's record of one ordered sequence of work, such as a stream.
 *
 * Time on a lane is counted in epochs. A freed block is tagged with an epoch whose end comes after the work that uses
 * it. Sealing ends the open epoch by recording a fence, and a fence covers its own epoch and all before it.
 *
 * Invariants:
 *   - completed < epoch, sealed < epoch, and none of them ever falls. Epoch 0 is always complete.
 *   - A lane lives until shutdown. It passes to another stream only when all its epochs are complete, so an old
 *     (lane, epoch) pair stays true for good.
 * Lock: `lock` guards the plain fields and the lane's caches. It is never held across a driver call. */
#pragma once

#include "lib/base/lock.h"

typedef enum {
    WEIR_LANE_CLEAN, /* No work: what is freed here is free for all. */
    WEIR_LANE_STREAM,
    WEIR_LANE_DEVICE,      /* All the work of one device. */
    WEIR_LANE_ALL_DEVICES, /* All the work of every active device. */
    WEIR_LANE_GRAPH        /* Every launch of one graph. It has no fences. */
} weir_lane_type;

enum {
    WEIR_LANE_FENCES = 16
};

typedef struct {
    void *event; /* Made on first use, and recorded again and again. */
    uint64_t epoch;
} weir_fence;

typedef struct weir_lane {
    _Alignas(WEIR_CACHE_LINE) weir_lock lock;
    _Atomic(uint64_t) epoch; /* Changes under the lock. */
    /* The stream while the program has it registered, or NULL. Changes under the lock. */
    _Atomic(void *) registered;
    /* For the layer that keeps memory on the lane: what the fast path serves from, and a tree of all. */
    _Atomic(void *) quick_cache;
    void *caches;
    _Atomic(uint64_t) completed;
    /* The last epoch in which a block was freed on an unregistered stream with no fence. Changes under the lock. */
    _Atomic(uint64_t) unsealed;
    uint64_t sealed;
    weir_lane_type type;
    int device;

    _Atomic(void *) stream;  /* Changes under the lock, with `key`. */
    bool lends_stream;       /* Any thread may record on `stream`. */
    unsigned borrowers;      /* Threads that are doing so now. */
    atomic_uint event_users; /* Threads that may hold a copy of an event's handle. */
    unsigned cursor;         /* The fence that the ring has come to. */
    unsigned overwrites;
    weir_fence fences[WEIR_LANE_FENCES];
    uint64_t stalled_epoch; /* The first that was not complete when a bounded wait last ran out. */
    size_t stalled_stake;   /* The bytes that that wait was for. */

    /* These belong to the registry. */
    _Atomic(uint64_t) key; /* The stream's identity. 0 while the lane has no stream. */
    atomic_int pins;       /* Calls and registrations that rely on `key`. Negative while it changes. */
    unsigned registrations;
    unsigned promises; /* Those of them that the program made, and so rule out a capture. */
    struct weir_lane *next;
} weir_lane;

/* A point that queued work must pass before a block is safe. */
typedef struct {
    weir_lane *lane;
    uint64_t epoch;
} weir_moment;

WEIR_INLINE void weir_lane_init(weir_lane *lane, weir_lane_type type, int device)
{
    *lane = (weir_lane){.type = type, .device = device, .epoch = type == WEIR_LANE_CLEAN ? 0 : 1};
    lane->lock.rank = type == WEIR_LANE_CLEAN ? WEIR_RANK_CLEAN_LANE : WEIR_RANK_LANE;
}

/* Acquire order: whoever sees an epoch complete also sees what the host learnt in finding that out. */
WEIR_INLINE uint64_t weir_lane_completed(const weir_lane *lane)
{
    return atomic_load_explicit(&lane->completed, memory_order_acquire);
}

WEIR_INLINE bool weir_moment_passed(weir_moment moment)
{
    return moment.epoch <= weir_lane_completed(moment.lane);
}

WEIR_INLINE void weir_lane_complete(weir_lane *lane, uint64_t epoch)
{
    uint64_t known = weir_lane_completed(lane);
    while (known < epoch && !atomic_compare_exchange_weak(&lane->completed, &known, epoch))
        continue;
}

/* With the lock: the last epoch whose end any thread can find out about. That of a later one shows only when the
 * stream's user next calls, or after a wait for the whole device. */
WEIR_INLINE uint64_t weir_lane_horizon(const weir_lane *lane)
{
    uint64_t known = weir_max(lane->sealed, weir_lane_completed(lane));
    return atomic_load_explicit(&lane->unsealed, memory_order_relaxed) > known && !lane->lends_stream ? known
                                                                                                      : UINT64_MAX;
}

/* With the lock: the open epoch, for work of the stream that no fence is going to follow. */
WEIR_INLINE uint64_t weir_lane_leave_unsealed(weir_lane *lane)
{
    uint64_t epoch = atomic_load_explicit(&lane->epoch, memory_order_relaxed);
    atomic_store_explicit(&lane->unsealed, epoch, memory_order_relaxed);
    return epoch;
}

static inline bool weir_moment_is_beyond_horizon(weir_moment moment)
{
    weir_lane *lane = moment.lane;
    if (weir_min(moment.epoch, atomic_load(&lane->unsealed)) <= weir_lane_completed(lane))
        return false;
    weir_lock_acquire(&lane->lock);
    bool beyond = moment.epoch > weir_lane_horizon(lane);
    weir_lock_release(&lane->lock);
    return beyond;
}

/* Ends an epoch with no fence, for a caller that will wait for the whole device and then complete it. */
WEIR_INLINE weir_moment weir_lane_end_epoch(weir_lane *lane)
{
    weir_lock_acquire(&lane->lock);
    weir_moment moment = {lane, lane->epoch++};
    weir_lock_release(&lane->lock);
    return moment;
}

WEIR_INLINE bool weir_lane_is_registered_as(const weir_lane *lane, const void *stream)
{
    return atomic_load_explicit(&lane->registered, memory_order_relaxed) == stream;
}

WEIR_INLINE bool weir_lane_has_key(const weir_lane *lane, uint64_t key)
{
    return atomic_load_explicit(&lane->key, memory_order_relaxed) == key;
}

/* The open epoch of a lane that is registered as `stream`, with no lock. False if it is not.
 * The epoch is read first, so an unregistration that this misses will seal it. */
WEIR_INLINE bool weir_lane_try_mark(weir_lane *lane, const void *stream, weir_moment *moment)
{
    *moment = (weir_moment){lane, atomic_load(&lane->epoch)};
    return atomic_load(&lane->registered) == stream;
}
