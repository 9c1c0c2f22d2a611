/* tally.h: counts and times the calls for `weir run`. Without that, each of these returns at once. */
#pragma once

#include "preload/call.h"
#include "preload/report.h"

bool preload_tally_is_kept(void);

/* Nanoseconds. */
uint64_t preload_tally_now(void);

/* `bytes` is 0 if unknown. */
void preload_tally_allocation(weir_kind kind, preload_route route, size_t bytes, bool ordered, uint64_t began);
void preload_tally_free(bool pooled, uint64_t began, uint64_t waited);

/* The nanoseconds that the driver takes to allocate and free a block, as measured on an idle H100. Small blocks share
 * pages, and are priced as if they never needed a new one. */
static inline uint64_t preload_driver_price(weir_kind kind, size_t bytes, bool ordered)
{
    if (ordered)
        return 800;
    if (bytes <= PRELOAD_LARGE_DEVICE_BLOCK)
        return 3000;
    return kind == WEIR_PINNED ? bytes * 2 / 5 : 69000 + bytes / 2800;
}

/* Reading the clock twice takes longer than a quick call, so one in so many is timed, and counts for them all. A prime
 * seldom keeps step with a loop. */
enum {
    PRELOAD_SAMPLING_PERIOD = 61
};

typedef struct {
    unsigned untimed_calls; /* Before the next sample. */
    preload_report_slate *slate;
} preload_thread_tally;

extern PRELOAD_HIDDEN PRELOAD_THREAD_LOCAL preload_thread_tally preload_own_tally;

uint64_t preload_tally_begin_sample(void);
void preload_tally_end_sample(uint64_t began);

/* 0 unless this call is timed. */
static inline uint64_t preload_tally_begin_quick(void)
{
    return __builtin_expect(preload_own_tally.untimed_calls-- > 0, true) ? 0 : preload_tally_begin_sample();
}

static inline void preload_tally_end_quick(uint64_t began)
{
    if (__builtin_expect(began != 0, false))
        preload_tally_end_sample(began);
}

static inline void preload_slate_add(atomic_uint_fast64_t *figure, uint64_t amount)
{
    atomic_store_explicit(figure, atomic_load_explicit(figure, memory_order_relaxed) + amount, memory_order_relaxed);
}

static inline void preload_tally_quick_allocation(uint64_t price, uint64_t began)
{
    preload_report_slate *slate = preload_own_tally.slate;
    if (!slate)
        return;
    preload_slate_add(&slate->allocations, 1);
    preload_slate_add(&slate->price_nanoseconds, price);
    preload_tally_end_quick(began);
}

/* A library asked to share memory of growth=vmm with another process, which CUDA's IPC cannot do. */
void preload_tally_unshared(void);

/* The program only sees "out of memory", so the summary gives weir's reason. */
void preload_tally_refusal(const char *reason);
