#include "lib/base/lock.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"

enum {
    SPIN_ROUNDS = 200,
    YIELD_ROUNDS = 250,
    SLEEP_NANOSECONDS = 20000,
    STUCK_MILLISECONDS = 400,
    LEAST_PAUSES = 8,
    MOST_PAUSE_DOUBLINGS = 6,
    EXCHANGES_TO_BIAS = 512,
    MOST_DOUBLINGS = 21
};

static atomic_bool allows_bias;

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

/* This takes 20 ms once a process has several threads, so it is done first of all. If it fails, no lock is biased. */
static __attribute__((constructor)) void allow_bias(void)
{
    atomic_store(&allows_bias, syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0);
}

static bool try_first_flag(weir_lock *lock)
{
    atomic_bool *flag = &lock->flags[WEIR_LOCK_BY_EXCHANGE];
    return !atomic_load_explicit(flag, memory_order_relaxed) &&
           !atomic_exchange_explicit(flag, true, memory_order_acquire);
}

/* The pauses double with each try and each waiter, so that a busy holder makes many calls while the lock's data is in
 * its own processor's cache. */
static void wait_for_first_flag(weir_lock *lock)
{
    unsigned round = SPIN_ROUNDS - 1;
    size_t doublings = 2 * (size_t)atomic_fetch_add_explicit(&lock->waiters, 1, memory_order_relaxed);
    unsigned tries = 0;
    do {
        for (unsigned pauses = (unsigned)LEAST_PAUSES << weir_min(doublings++, MOST_PAUSE_DOUBLINGS); pauses > 0;
             pauses--)
            weir_relax_processor();
        if (++tries > MOST_PAUSE_DOUBLINGS)
            weir_back_off(&round);
    } while (!try_first_flag(lock));
    atomic_fetch_sub_explicit(&lock->waiters, 1, memory_order_relaxed);
}

/* After the barrier, the owner has either shown its flag or will see that the bias is over. A sandbox may forbid the
 * barrier after it was allowed; a store then shows within far less time than the sleep. */
static bool end_bias(weir_lock *lock, bool waits)
{
    if (atomic_exchange(&lock->biased_to, 0) != 0 &&
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
        atomic_store(&allows_bias, false);
        for (uint64_t end = weir_deadline_in(20); weir_deadline_in(0) < end;)
            nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    }
    for (unsigned round = 0; atomic_load(&lock->flags[WEIR_LOCK_BY_BIAS]); weir_back_off(&round)) {
        if (!waits)
            return false;
    }
    lock->way = WEIR_LOCK_BY_EXCHANGE;
    if (lock->doublings < MOST_DOUBLINGS)
        lock->doublings++;
    lock->countdown = EXCHANGES_TO_BIAS << lock->doublings;
    return true;
}

/* The first thread to end a countdown becomes the owner. The caller goes on holding the lock. */
static void consider_bias(weir_lock *lock)
{
    uintptr_t self = weir_this_thread();
    lock->countdown = EXCHANGES_TO_BIAS << lock->doublings;
    if (lock->doublings == 0 || !atomic_load_explicit(&allows_bias, memory_order_relaxed)) {
        lock->doublings |= lock->doublings == 0; /* A zeroed lock has not counted yet. */
        return;
    }
    lock->owner = lock->owner ? lock->owner : self;
    if (lock->owner != self)
        return;
    lock->countdown = -1;
    lock->way = WEIR_LOCK_BY_BIAS;
    atomic_store_explicit(&lock->flags[WEIR_LOCK_BY_BIAS], true, memory_order_relaxed);
    atomic_store_explicit(&lock->biased_to, self, memory_order_relaxed);
    atomic_store_explicit(&lock->flags[WEIR_LOCK_BY_EXCHANGE], false, memory_order_release);
}

bool weir_lock_take_slowly(weir_lock *lock, bool waits)
{
    if (!try_first_flag(lock)) {
        if (!waits)
            return false;
        wait_for_first_flag(lock);
    }
    if (lock->way == WEIR_LOCK_BY_BIAS && !end_bias(lock, waits)) {
        lock->countdown = -1;
        return weir_lock_withdraw(lock, WEIR_LOCK_BY_EXCHANGE);
    }
    if (lock->countdown < 0)
        consider_bias(lock);
    weir_lock_count(lock, 1);
    return true;
}
