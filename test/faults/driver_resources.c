/* driver_resources.c: sits in the backend's table, to count what weir takes from the driver and tries to give back. */
#include <stdatomic.h>
#include <time.h>

#include "lib/backend/backend.h"
#include "test/faults/fault.h"

static weir_backend real;
static long outstanding[DRIVER_RESOURCES];
static long abandoned_allocations;
static bool may_abandon;

long driver_resources_leaked(driver_resource resource)
{
    long leaked = outstanding[resource];
    outstanding[resource] = 0;
    return leaked;
}

void driver_resources_write_off_allocations(void)
{
    abandoned_allocations += driver_resources_leaked(DRIVER_ALLOCATIONS);
}

size_t driver_resources_abandoned_allocations(void)
{
    return (size_t)abandoned_allocations;
}

void driver_resources_begin_call(bool stops_weir)
{
    may_abandon = stops_weir;
}

/* What the driver will not take back in the very call that it was made for has no record to stay in. A segment has. */
static weir_status count_taken(driver_resource resource, weir_status status, bool granted)
{
    outstanding[resource] += status == WEIR_OK && granted;
    may_abandon |= status == WEIR_OK && granted;
    return status;
}

static weir_status count_returned(driver_resource resource, weir_status status)
{
    outstanding[resource] -= status == WEIR_OK || may_abandon;
    abandoned_allocations += resource == DRIVER_ALLOCATIONS && status != WEIR_OK && may_abandon;
    return status;
}

/* The byte whose free waits for a device has no record, and is no excuse for losing anything else. */
static bool is_scrap(const weir_allocation *allocation)
{
    return allocation->bytes == 1;
}

static weir_status allocate(weir_allocation *allocation)
{
    allocation->base = NULL;
    weir_status status = fault_strikes(FAULT_DRIVER_REFUSAL) ? WEIR_OK : real.allocate(allocation);
    outstanding[DRIVER_ALLOCATIONS] += status == WEIR_OK && allocation->base;
    return status;
}

static weir_status release(const weir_allocation *allocation)
{
    bool could_abandon = may_abandon;
    may_abandon |= is_scrap(allocation);
    weir_status status = count_returned(DRIVER_ALLOCATIONS, real.release(allocation));
    may_abandon = could_abandon;
    return status;
}

static weir_status release_at_once(const weir_allocation *allocation)
{
    return count_returned(DRIVER_ALLOCATIONS, real.release_at_once(allocation));
}

static weir_status range_reserve(int device, size_t bytes, void **base)
{
    *base = NULL;
    weir_status status = fault_strikes(FAULT_DRIVER_REFUSAL) ? WEIR_OK : real.range_reserve(device, bytes, base);
    return count_taken(DRIVER_RANGES, status, *base != NULL);
}

static weir_status range_release(int device, void *base, size_t bytes)
{
    return count_returned(DRIVER_RANGES, real.range_release(device, base, bytes));
}

static weir_status page_create(int device, weir_page *page)
{
    *page = 0;
    weir_status status = fault_strikes(FAULT_DRIVER_REFUSAL) ? WEIR_OK : real.page_create(device, page);
    return count_taken(DRIVER_PAGES, status, *page != 0);
}

/* A page that is mapped nowhere has no record to stay in either. */
static weir_status page_destroy(int device, weir_page page)
{
    outstanding[DRIVER_PAGES]--;
    return real.page_destroy(device, page);
}

static weir_status pages_map(int device, void *address, const weir_page *pages, size_t count, bool peers)
{
    return fault_strikes(FAULT_DRIVER_REFUSAL) ? WEIR_ERR_NO_MEMORY
                                               : real.pages_map(device, address, pages, count, peers);
}

static weir_status stream_create(int device, bool blocking, void **stream)
{
    return count_taken(DRIVER_STREAMS, real.stream_create(device, blocking, stream), true);
}

/* A stream that was counted as abandoned may have kept its record after all, and is then not counted twice. */
static weir_status stream_destroy(int device, void *stream)
{
    static void *abandoned[1024];
    static size_t count;
    weir_status status = real.stream_destroy(device, stream);
    size_t index = 0;
    while (index < count && abandoned[index] != stream)
        index++;
    bool counted = index < count;
    if (counted && status == WEIR_OK)
        abandoned[index] = abandoned[--count];
    else if (!counted && status != WEIR_OK && may_abandon && count < WEIR_COUNT(abandoned))
        abandoned[count++] = stream;
    return counted ? status : count_returned(DRIVER_STREAMS, status);
}

static weir_status event_create(int device, void **event)
{
    weir_status status = real.event_create(device, event);
    outstanding[DRIVER_EVENTS] += status == WEIR_OK;
    return status;
}

/* This has no status, so weir cannot keep an event that the driver refuses. */
static void event_destroy(int device, void *event)
{
    real.event_destroy(device, event);
    outstanding[DRIVER_EVENTS]--;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker chooses these names.
__typeof__(weir_backend_open) __real_weir_backend_open, __wrap_weir_backend_open;

__typeof__(clock_gettime) __real_clock_gettime, __wrap_clock_gettime;

/* A stalled stream of the stand-in moves only when the host blocks, so each of thousands of runs would poll until its
 * deadline. Here every look at the clock takes 10 ms. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    static atomic_long looks;
    int result = __real_clock_gettime(clock, now);
    long nanoseconds = now->tv_nsec + (clock == CLOCK_MONOTONIC ? atomic_fetch_add(&looks, 1) * 10000000 : 0);
    *now = (struct timespec){now->tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return result;
}

#define WATCH(operation) (weir_driver.operation = real.operation ? (operation) : NULL)

weir_status __wrap_weir_backend_open(const weir_config *config)
{
    weir_status status = __real_weir_backend_open(config);
    real = weir_driver;
    WATCH(allocate);
    WATCH(release);
    WATCH(release_at_once);
    WATCH(range_reserve);
    WATCH(range_release);
    WATCH(page_create);
    WATCH(page_destroy);
    WATCH(pages_map);
    WATCH(stream_create);
    WATCH(stream_destroy);
    WATCH(event_create);
    WATCH(event_destroy);
    return status;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)
