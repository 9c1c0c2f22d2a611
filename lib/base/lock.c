#include "lib/base/lock.h"

#include <sched.h>
#include <time.h>

enum {
    SPIN_ROUNDS = 200,
    YIELD_ROUNDS = 250,
    SLEEP_NANOSECONDS = 20000
};

void weir_relax_processor(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void weir_back_off(unsigned *round)
{
    if (*round >= YIELD_ROUNDS) {
        /* Only a sleep lets a holder of lower priority run. */
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    } else if (++*round < SPIN_ROUNDS) {
        weir_relax_processor();
    } else {
        sched_yield();
    }
}

void weir_lock_contended(weir_lock *lock)
{
    unsigned round = 0;
    do {
        while (atomic_load_explicit(&lock->held, memory_order_relaxed))
            weir_back_off(&round);
    } while (atomic_exchange_explicit(&lock->held, true, memory_order_acquire));
}
