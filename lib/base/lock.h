/* lock.h: a lock that costs one atomic exchange when nobody else wants it.
 *
 * Only a buffer's and a quarantine's `moving` are ever held across a driver call, so a stream callback may take the
 * others. */
#pragma once

#include <assert.h>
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

/* It fills a word, or a compiler that widens a load of the flags beside it would read it too. */
typedef struct {
    _Alignas(uint64_t) atomic_bool held;
    unsigned char rank;
} weir_lock;

#ifdef NDEBUG
#define weir_lock_check_order(lock) ((void)0)
#define weir_lock_count(lock, step) ((void)0)
#else
void weir_lock_check_order(const weir_lock *lock);
void weir_lock_count(const weir_lock *lock, int step);
#endif

void weir_lock_contended(weir_lock *lock);

void weir_relax_processor(void);

/* One step of a wait: spins at first, then yields, then sleeps. `*round` starts at 0. */
void weir_back_off(unsigned *round);

/* For work at a process's exit, which a signal's handler may have begun while this very thread had a lock. If one wait
 * lasts too long, the work is abandoned where it stands and the result is false. One thread at a time may call it. */
bool weir_run_unless_stuck(void (*work)(void));

WEIR_INLINE void weir_lock_acquire(weir_lock *lock)
{
    weir_lock_check_order(lock);
    if (WEIR_UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        weir_lock_contended(lock);
    weir_lock_count(lock, 1);
}

WEIR_INLINE bool weir_lock_try(weir_lock *lock)
{
    bool taken = !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
    weir_lock_count(lock, taken);
    return taken;
}

WEIR_INLINE void weir_lock_release(weir_lock *lock)
{
    weir_lock_count(lock, -1);
    atomic_store_explicit(&lock->held, false, memory_order_release);
}
