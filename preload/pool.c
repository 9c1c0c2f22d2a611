#include "preload/pool.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/output.h"

enum {
    START_MILLISECONDS = 1000,
    POLL_MICROSECONDS = 100
};

_Atomic(preload_pool_state) preload_state;
const preload_vendor *preload_pooled_vendor;
size_t preload_page_bytes;

void preload_stop_pooling(const char *reason)
{
    if (atomic_exchange(&preload_state, PRELOAD_STOPPED) != PRELOAD_STOPPED)
        weir_say("allocations are not being pooled: %s", reason);
}

static weir_status read_toggle(const char *name, bool *on)
{
    char value[64];
    weir_status status = preload_weir()->option_get(name, value, sizeof value);
    *on = status != WEIR_OK || strcmp(value, "off") != 0;
    return status;
}

/* The program may start weir itself, before its first pooled call. */
static __attribute__((constructor)) void give_weir_the_gate(void)
{
    preload_weir()->set_idle_gate(preload_hold_off_captures, preload_leave_pool);
}

static void start(const preload_vendor *vendor)
{
    bool wanted;
    weir_status status = read_toggle("preload.pooling", &wanted);
    if (status == WEIR_OK)
        status = wanted ? preload_weir()->attach(vendor->backend) : preload_weir()->start_recording();
    if (status != WEIR_OK)
        preload_stop_pooling(preload_weir()->last_error());
    preload_pooled_vendor = vendor;
    preload_page_bytes = (size_t)getpagesize();
    atomic_compare_exchange_strong(&preload_state, &(preload_pool_state){PRELOAD_STARTING},
                                   wanted ? PRELOAD_POOLING : PRELOAD_STOPPED);
}

/* Waits for another thread's start, or the request would escape the limits and the trace. That has a deadline, since
 * the start may need the loader's lock, which a thread in a library's constructor holds. */
static bool claim_start(void)
{
    static atomic_uint_fast64_t deadline;
    for (;;) {
        preload_pool_state state = atomic_load(&preload_state);
        if (state == PRELOAD_UNTRIED) {
            atomic_store(&deadline, weir_deadline_in(START_MILLISECONDS));
            if (atomic_compare_exchange_strong(&preload_state, &state, PRELOAD_STARTING))
                return true;
        }
        if (state != PRELOAD_STARTING || weir_deadline_in(0) >= atomic_load(&deadline))
            return false;
        usleep(POLL_MICROSECONDS);
    }
}

bool preload_pools(const preload_vendor *vendor)
{
    if (claim_start())
        start(vendor);
    return preload_is_pooling_for(vendor);
}

static bool is_set(int device, const char *option, const char *fallback)
{
    char name[64];
    char value[64];
    snprintf(name, sizeof name, "device.%d.%s", device, option);
    return preload_weir()->option_get(name, value, sizeof value) == WEIR_OK && strcmp(value, fallback) != 0;
}

/* Reading an option would wait for another thread's start, and so counts as part of one. */
bool preload_pools_if_bounded(const preload_vendor *vendor, int device)
{
    if (claim_start()) {
        if (preload_weir()->runs_on(vendor->backend) || is_set(device, "limit", "unlimited") ||
            is_set(device, "headroom", "0"))
            start(vendor);
        else
            atomic_compare_exchange_strong(&preload_state, &(preload_pool_state){PRELOAD_STARTING}, PRELOAD_UNTRIED);
    }
    return preload_is_pooling_for(vendor);
}

/* Only asked about a pooled block, by when the options are fixed. A shutdown has their mutex as it calls back. */
bool preload_frees_wait(void)
{
    static atomic_int known = -1;
    bool waits = atomic_load_explicit(&known, memory_order_relaxed) != 0;
    if (atomic_load_explicit(&known, memory_order_relaxed) < 0 && !preload_weir()->in_callback() &&
        read_toggle("preload.wait", &waits) == WEIR_OK)
        atomic_store_explicit(&known, waits, memory_order_relaxed);
    return waits;
}

bool preload_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes)
{
    attributes->struct_size = sizeof *attributes;
    return preload_weir()->owns(ptr, attributes) && attributes->kind != WEIR_HOST &&
           preload_weir()->runs_on(vendor->backend);
}

/* No segment can go back in a function of <weir/segments.h>. If that fails, weir makes room and calls it again. */
bool preload_makes_room(const preload_vendor *vendor, int result)
{
    if (result != PRELOAD_OUT_OF_MEMORY || !preload_weir()->runs_on(vendor->backend) || preload_weir()->in_callback())
        return false;
    if (preload_enter_pool()) {
        preload_weir()->trim();
        preload_leave_pool();
    }
    vendor->clear_error();
    return true;
}
