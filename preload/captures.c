#include "preload/captures.h"

#include <time.h>

#include "preload/handlers.h"

/* A holder that takes a second is inside a wait, which has begun and so ruins nothing. It may be waiting for work that
 * the capturing thread has yet to launch. */
enum {
    NAP_NANOSECONDS = 100000,
    MOST_NAPS = 10000
};

/* Each side raises its own count and then reads the other's, in sequential order, so at least one sees the other. */
static atomic_uint captures;
static atomic_uint holders;

bool preload_capture_is_open(void)
{
    return atomic_load(&captures) > 0;
}

bool preload_hold_off_captures(void)
{
    if (preload_capture_is_open())
        return false;
    atomic_fetch_add(&holders, 1);
    if (!preload_capture_is_open())
        return true;
    preload_allow_captures();
    return false;
}

void preload_allow_captures(void)
{
    atomic_fetch_sub(&holders, 1);
}

void preload_reopen_pool(void)
{
    unsigned open = atomic_load(&captures);
    while (open > 0 && !atomic_compare_exchange_weak(&captures, &open, open - 1))
        continue;
}

void preload_close_pool(bool patiently)
{
    atomic_fetch_add(&captures, 1);
    for (unsigned naps = 0; atomic_load(&holders) > 0 && (patiently || naps < MOST_NAPS); naps++)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

int preload_begin_capture(const preload_call *call)
{
    preload_close_pool(false);
    int result = preload_forward(call);
    if (result != PRELOAD_SUCCESS)
        preload_reopen_pool();
    return result;
}

/* Some failures end the capture and some do not, so the stream is asked. */
int preload_end_capture(const preload_call *call)
{
    const preload_vendor *vendor = preload_vendor_of(call);
    void *stream = preload_stream_of(call, 0);
    bool was_capturing = vendor->is_capturing(stream);
    int result = preload_forward(call);
    if (result == PRELOAD_SUCCESS || (was_capturing && !vendor->is_capturing(stream)))
        preload_reopen_pool();
    return result;
}
