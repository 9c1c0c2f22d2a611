#include "preload/tally.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/output.h"
#include "lib/base/utf8.h"
#include "lib/config/launcher.h"
#include "preload/pool.h"

static pthread_once_t report_mapped = PTHREAD_ONCE_INIT;
static pthread_once_t row_claimed = PTHREAD_ONCE_INIT;
static preload_report *report;
static _Atomic(preload_report_row *) row;
PRELOAD_THREAD_LOCAL preload_thread_tally preload_own_tally;

/* There is no file on another node, or once `weir run` has ended. */
static void map_report(void)
{
    int saved_errno = errno;
    const char *path = secure_getenv(PRELOAD_REPORT_VARIABLE);
    int file = path ? preload_report_open(path) : -1;
    if (file >= 0) {
        preload_report *mapped = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        report = mapped == MAP_FAILED ? NULL : mapped;
        close(file);
    }
    errno = saved_errno;
}

/* Another library's constructor may allocate before this file's has run. */
bool preload_tally_is_kept(void)
{
    pthread_once(&report_mapped, map_report);
    return report != NULL;
}

static __attribute__((constructor)) void announce(void)
{
    if (!preload_tally_is_kept())
        return;
    atomic_store(&report->loaded, true);
    atomic_compare_exchange_strong(&report->began, &(uint_fast64_t){0}, preload_tally_now());
}

uint64_t preload_tally_now(void)
{
    return preload_tally_is_kept() ? preload_report_clock() : 0;
}

/* Not before the first allocation, so that launchers and shells take no row. */
static void claim_row(void)
{
    unsigned number = atomic_fetch_add(&report->processes, 1);
    preload_report_row *own = &report->rows[number % PRELOAD_REPORT_ROWS];
    atomic_store(&own->rank, weir_launcher_placement(environ).rank + 1);
    atomic_store(&row, own);
}

static void add(atomic_uint_fast64_t *figure, uint64_t amount)
{
    atomic_fetch_add_explicit(figure, amount, memory_order_relaxed);
}

void preload_tally_allocation(weir_kind kind, preload_route route, size_t bytes, bool ordered, uint64_t began)
{
    if (!preload_tally_is_kept())
        return;
    uint64_t spent = preload_tally_now() - began;
    pthread_once(&row_claimed, claim_row);
    preload_report_row *own = atomic_load(&row);
    add(&own->allocations[route], 1);
    add(&own->bytes[route], bytes);
    add(&own->call_nanoseconds, spent);
    if (route != PRELOAD_POOLED) {
        add(&own->passed_nanoseconds, spent);
    } else {
        add(&own->price_nanoseconds, preload_driver_price(kind, bytes, ordered));
        uint64_t driver_allocations;
        uint64_t peak_held_bytes;
        preload_weir()->supply(kind, &driver_allocations, &peak_held_bytes);
        preload_raise_to(&own->driver_allocations[kind], driver_allocations);
        preload_raise_to(&own->peak_held_bytes[kind], peak_held_bytes);
    }
}

void preload_tally_free(bool pooled, uint64_t began, uint64_t waited)
{
    preload_report_row *own = atomic_load(&row);
    if (!own)
        return;
    uint64_t spent = preload_tally_now() - began - waited;
    add(&own->call_nanoseconds, spent);
    add(&own->wait_nanoseconds, waited);
    if (!pooled)
        add(&own->passed_nanoseconds, spent);
}

/* A thread's first call is not timed, since it is the one that finds everything cold. */
uint64_t preload_tally_begin_sample(void)
{
    preload_own_tally.untimed_calls = PRELOAD_SAMPLING_PERIOD - 1;
    if (preload_own_tally.slate)
        return preload_tally_now();
    if (preload_tally_is_kept()) {
        pthread_once(&row_claimed, claim_row);
        preload_own_tally.slate = &report->slates[atomic_fetch_add(&report->threads, 1) % PRELOAD_REPORT_ROWS];
    }
    return 0;
}

void preload_tally_end_sample(uint64_t began)
{
    preload_slate_add(&preload_own_tally.slate->call_nanoseconds,
                      (preload_tally_now() - began) * PRELOAD_SAMPLING_PERIOD);
}

void preload_tally_unshared(void)
{
    if (preload_tally_is_kept())
        add(&report->unshared, 1);
}

/* A launcher may kill the job before any summary, and a rank on another node has none. */
void preload_tally_refusal(const char *reason)
{
    static atomic_flag told = ATOMIC_FLAG_INIT;
    int rank = weir_launcher_placement(environ).rank;
    if (rank != WEIR_NO_RANK && secure_getenv(PRELOAD_REPORT_VARIABLE) && !atomic_flag_test_and_set(&told))
        weir_say("rank %d ran out of memory: %s", rank, reason);
    if (preload_tally_is_kept() && atomic_fetch_add(&report->refusals, 1) == 0)
        weir_format(report->first_refusal, sizeof report->first_refusal, "%s", reason);
}
