#include "lib/runtime/idle.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/arena/arena.h"
#include "lib/arena/collect.h"
#include "lib/arena/release.h"
#include "lib/backend/watched.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"
#include "lib/base/thread.h"
#include "lib/debug/quarantine.h"

enum {
    LOOKS_IN_A_PERIOD = 4,
    LONGEST_NAP_MILLISECONDS = 10000
};

static pthread_t thread;
static atomic_int running_in; /* The process that has the thread, which a forked child does not. 0 for none. */
static atomic_bool stopping;
static sem_t wake;
static pthread_mutex_t releasing = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint pauses;

/* The mutex is not kept, since the caller may go on to wait for a thread that also wants a pause. */
void weir_idle_pause(void)
{
    atomic_fetch_add(&pauses, 1);
    pthread_mutex_lock(&releasing);
    pthread_mutex_unlock(&releasing);
}

void weir_idle_resume(void)
{
    atomic_fetch_sub(&pauses, 1);
}

/* What is still pending goes at a later look. A device that was reset is left for the program's next call to forget:
 * doing so here could race with the free of a dead block, in a program that has one thread. */
static void release(void *argument)
{
    weir_arena *arena = argument;
    size_t released = 0;
    /* The blocks of weir_free may come back only by a wait. */
    bool waits = !arena->nonblocking && !weir_device_events_are_safe() &&
                 atomic_load(&arena->streamless->pending_bytes) + atomic_load(&arena->quarantined_bytes) > 0;
    arena->idleness.has_work = false;
    if (weir_find_reset(weir_device_bit(arena->device)) != WEIR_NO_DEVICE)
        return;
    bool is_empty = weir_quarantine_give_way(arena, waits);
    if ((waits ? weir_arena_drain(arena) : weir_arena_collect_all(arena, arena->clean)) != WEIR_OK)
        return;
    arena->idleness.has_work = !is_empty || !weir_arena_is_drained(arena);
    weir_arena_release(arena, (weir_release){.bytes = SIZE_MAX, .may_wait = atomic_load(&arena->supply.release_waits)},
                       &released);
}

/* Returns how soon to look again. */
static uint64_t look_at(weir_arena *arena)
{
    uint64_t period = WEIR_LIVE_OPTION(&arena->config, release_after);
    if (period == WEIR_UNLIMITED)
        return LONGEST_NAP_MILLISECONDS;
    weir_usage usage = weir_arena_usage(arena);
    uint64_t now = weir_milliseconds_on(CLOCK_MONOTONIC);
    weir_idleness *idle = &arena->idleness;
    if (usage.allocations + usage.frees != idle->calls || usage.captured_bytes != idle->captured_bytes) {
        *idle = (weir_idleness){usage.allocations + usage.frees, usage.captured_bytes, now, true};
    } else if (idle->has_work && now - idle->since > period && atomic_load(&pauses) == 0) {
        weir_gate_run(release, arena);
    }
    return period / LOOKS_IN_A_PERIOD + 1;
}

static void *watch_arenas(void *unused)
{
    while (!atomic_load(&stopping)) {
        uint64_t nap = LONGEST_NAP_MILLISECONDS;
        pthread_mutex_lock(&releasing);
        for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));)
            nap = weir_min(nap, look_at(arena));
        pthread_mutex_unlock(&releasing);
        uint64_t until = weir_milliseconds_on(CLOCK_REALTIME) + nap;
        sem_timedwait(&wake, &(struct timespec){(time_t)(until / 1000), (long)(until % 1000) * 1000000});
    }
    return unused;
}

void weir_idle_stop(void)
{
    int own = getpid();
    if (!atomic_compare_exchange_strong(&running_in, &own, 0))
        return;
    atomic_store(&stopping, true);
    sem_post(&wake);
    pthread_join(thread, NULL);
}

static weir_status start_thread(void)
{
    sem_init(&wake, 0, 0);
    atomic_store(&stopping, false);
    int error = weir_thread_start(&thread, watch_arenas, NULL);
    if (error != 0)
        return weir_fail(WEIR_ERR_STATE, "cannot start the thread that release_after needs: %s", strerror(error));
    pthread_setname_np(thread, "weir-idle");
    atomic_store(&running_in, getpid());
    return WEIR_OK;
}

void weir_idle_wake(void)
{
    if (atomic_load(&running_in) != 0)
        sem_post(&wake);
}

weir_status weir_idle_start(void)
{
    static int registered_with = -1;
    if (atomic_load(&running_in) == 0)
        WEIR_TRY(start_thread());
    /* The thread must end before a driver's own exit handler runs, so this one must be registered after it. */
    if (weir_driver.device_count > registered_with && atexit(weir_idle_stop) == 0)
        registered_with = weir_driver.device_count;
    weir_idle_wake();
    return WEIR_OK;
}
