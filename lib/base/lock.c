#include "lib/base/lock.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>

#include "lib/base/clock.h"

enum {
    SPIN_ROUNDS = 200,
    YIELD_ROUNDS = 250,
    SLEEP_NANOSECONDS = 20000,
    STUCK_MILLISECONDS = 400
};

/* The rest belongs to the thread that is in weir_run_unless_stuck. */
static atomic_uintptr_t impatient_thread;
static atomic_bool gave_up;
static uint64_t wait_began;
static jmp_buf way_out;

#ifndef NDEBUG
static _Thread_local int locks_held[WEIR_RANK_BUFFER + 1];

/* Work at an exit may have interrupted a thread that holds anything. */
void weir_lock_check_order(const weir_lock *lock)
{
    for (unsigned rank = 0; rank <= lock->rank && rank < WEIR_RANK_BUFFER; rank++)
        assert(locks_held[rank] == 0 || atomic_load(&impatient_thread) != 0 || atomic_load(&gave_up));
}

void weir_lock_count(const weir_lock *lock, int step)
{
    locks_held[lock->rank] += step;
}
#endif

bool weir_run_unless_stuck(void (*work)(void))
{
    if (setjmp(way_out) != 0) {
        atomic_store(&gave_up, true);
        atomic_store(&impatient_thread, 0);
        return false;
    }
    atomic_store(&impatient_thread, (uintptr_t)pthread_self());
    work();
    atomic_store(&impatient_thread, 0);
    return true;
}

static void leave_if_stuck(unsigned round)
{
    if (atomic_load(&impatient_thread) != (uintptr_t)pthread_self())
        return;
    uint64_t now = weir_milliseconds_on(CLOCK_MONOTONIC);
    if (round == SPIN_ROUNDS)
        wait_began = now;
    else if (now - wait_began > STUCK_MILLISECONDS)
        longjmp(way_out, 1);
}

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
        leave_if_stuck(*round);
        /* Only a sleep lets a holder of lower priority run. */
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    } else if (++*round < SPIN_ROUNDS) {
        weir_relax_processor();
    } else {
        leave_if_stuck(*round);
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
