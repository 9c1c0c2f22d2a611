/* lock.h: a lock that costs one atomic exchange when nobody else wants it.
 *
 * Only a buffer's and a quarantine's `moving` are ever held across a driver call, so a stream callback may take the
 * others.
 * Order: a buffer, the buffer list, `moving`, the arena list, an arena, the graphs, the lane registry, a stream's lane,
 * an arena's clean lane, then the leaves (the ledger, record pools, a quarantine's queues, the table of guards). No
 * thread holds two stream lanes at once. */
#pragma once

#include <stdatomic.h>

#include "lib/base/common.h"

/* It fills a word, or a compiler that widens a load of the flags beside it would read it too. */
typedef struct {
    _Alignas(uint64_t) atomic_bool held;
} weir_lock;

void weir_lock_contended(weir_lock *lock);

void weir_relax_processor(void);

/* One step of a wait: spins at first, then yields, then sleeps. `*round` starts at 0. */
void weir_back_off(unsigned *round);

/* For work at a process's exit, which a signal's handler may have begun while this very thread had a lock. If one wait
 * lasts too long, the work is abandoned where it stands and the result is false. One thread at a time may call it. */
bool weir_run_unless_stuck(void (*work)(void));

WEIR_INLINE void weir_lock_acquire(weir_lock *lock)
{
    if (WEIR_UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        weir_lock_contended(lock);
}

WEIR_INLINE bool weir_lock_try(weir_lock *lock)
{
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

WEIR_INLINE void weir_lock_release(weir_lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}
