/* lock.h: a biased lock. It costs one atomic exchange when nobody else wants it, and none once one thread has had it
 * many times. Another thread then pays for a barrier on all processors, which ends the bias. Each time, the bias takes
 * twice as long to come back, so those barriers are few.
 *
 * Only a buffer's and a quarantine's `moving` are ever held across a driver call, so a stream callback may take the
 * others. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/common.h"

/* The order in which a thread may take locks, which debug builds assert. It never waits for two of one rank, but for
 * buffers. */
typedef enum {
    WEIR_RANK_LEAF, /* The last, and that of a zeroed lock. */
    WEIR_RANK_CLEAN_LANE,
    WEIR_RANK_LANE,
    WEIR_RANK_REGISTRY,
    WEIR_RANK_GRAPHS,
    WEIR_RANK_SEGMENTS,
    WEIR_RANK_ARENA,
    WEIR_RANK_ARENA_LIST,
    WEIR_RANK_QUARANTINE,
    WEIR_RANK_BUFFER_LIST,
    WEIR_RANK_BUFFER
} weir_rank;

enum {
    WEIR_LOCK_BY_EXCHANGE,
    WEIR_LOCK_BY_BIAS
};

typedef struct {
    atomic_bool flags[2]; /* One for each way to take it. Only `owner` ever writes the second. */
    unsigned char way;    /* The holder's. */
    unsigned char rank;
    atomic_uchar waiters;       /* Only a hint. */
    unsigned char doublings;    /* This and the next two belong to whoever has set the first flag. */
    int countdown;              /* Exchanges until the bias is looked at. Negative while `way` is by bias. */
    uintptr_t owner;            /* Never changes once set, since a former owner could still write its flag. */
    atomic_uintptr_t biased_to; /* The owner, or 0. */
} weir_lock;

#ifdef NDEBUG
#define weir_lock_check_order(lock) ((void)0)
#define weir_lock_count(lock, step) ((void)0)
#else
void weir_lock_check_order(const weir_lock *lock);
void weir_lock_count(const weir_lock *lock, int step);
#endif

/* Takes a lock that is held, biased to another thread or due for a bias. Unless it `waits`, it may give false. */
bool weir_lock_take_slowly(weir_lock *lock, bool waits);

void weir_relax_processor(void);

/* One step of a wait: spins at first, then yields, then sleeps. `*round` starts at 0. */
void weir_back_off(unsigned *round);

/* For work at a process's exit, which a signal's handler may have begun while this very thread had a lock. If one wait
 * lasts too long, the work is abandoned where it stands and the result is false. One thread at a time may call it. */
bool weir_run_unless_stuck(void (*work)(void));

WEIR_INLINE uintptr_t weir_this_thread(void)
{
#if defined(__x86_64__)
    uintptr_t self;
    __asm__("mov %%fs:0, %0" : "=r"(self));
    return self;
#elif defined(__aarch64__)
    uintptr_t self;
    __asm__("mrs %0, tpidr_el0" : "=r"(self));
    return self;
#else
    return (uintptr_t)pthread_self();
#endif
}

WEIR_INLINE bool weir_lock_withdraw(weir_lock *lock, unsigned way)
{
    atomic_store_explicit(&lock->flags[way], false, memory_order_release);
    return false;
}

/* This calls nothing. False proves nothing. */
WEIR_INLINE bool weir_lock_try_quickly(weir_lock *lock)
{
    atomic_bool *flag = &lock->flags[WEIR_LOCK_BY_BIAS];
    uintptr_t self = weir_this_thread();
    if (WEIR_LIKELY(atomic_load_explicit(&lock->biased_to, memory_order_relaxed) == self)) {
        if (WEIR_UNLIKELY(atomic_load_explicit(flag, memory_order_relaxed)))
            return false;
        atomic_store_explicit(flag, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst); /* The other thread's barrier makes this a full one. */
        if (WEIR_UNLIKELY(atomic_load_explicit(&lock->biased_to, memory_order_acquire) != self))
            return weir_lock_withdraw(lock, WEIR_LOCK_BY_BIAS);
    } else {
        if (WEIR_UNLIKELY(atomic_exchange_explicit(&lock->flags[WEIR_LOCK_BY_EXCHANGE], true, memory_order_acquire)))
            return false;
        if (WEIR_UNLIKELY(--lock->countdown < 0))
            return weir_lock_withdraw(lock, WEIR_LOCK_BY_EXCHANGE);
    }
    weir_lock_count(lock, 1);
    return true;
}

WEIR_INLINE void weir_lock_acquire(weir_lock *lock)
{
    weir_lock_check_order(lock);
    if (WEIR_UNLIKELY(!weir_lock_try_quickly(lock)))
        weir_lock_take_slowly(lock, true);
}

WEIR_INLINE bool weir_lock_try(weir_lock *lock)
{
    return weir_lock_try_quickly(lock) || weir_lock_take_slowly(lock, false);
}

WEIR_INLINE void weir_lock_release(weir_lock *lock)
{
    weir_lock_count(lock, -1);
    atomic_store_explicit(&lock->flags[lock->way], false, memory_order_release);
}
