/* bounds.c: checks that the device memory which weir holds follows the most that was in use at once. */
#include <stdio.h>

#include "test/soak/soak.h"

enum {
    HELD_FACTOR = 2,
    /* A callback holds its stream up, so smaller blocks go without one, and the slack covers them. */
    LEAST_FOLLOWED = 256 << 10
};

/* For each device: what may be pending before a request waits, the buffers, and partly used segments. */
#define SLACK (64 * MIB)

/* Relaxed, so that TSan learns no order from them. */
static atomic_size_t in_use, peak_in_use;

void begin_use(weir_kind kind, size_t bytes)
{
    if (kind != WEIR_DEVICE)
        return;
    size_t now = atomic_fetch_add_explicit(&in_use, bytes, memory_order_relaxed) + bytes;
    size_t peak = atomic_load_explicit(&peak_in_use, memory_order_relaxed);
    while (now > peak &&
           !atomic_compare_exchange_weak_explicit(&peak_in_use, &peak, now, memory_order_relaxed, memory_order_relaxed))
        continue;
}

void end_use(weir_kind kind, size_t bytes)
{
    if (kind == WEIR_DEVICE)
        atomic_fetch_sub_explicit(&in_use, bytes, memory_order_relaxed);
}

static void end_use_in_callback(void *bytes)
{
    end_use(WEIR_DEVICE, (uintptr_t)bytes);
}

void end_use_on(void *stream, weir_kind kind, size_t bytes)
{
    if (this_round.bounded && kind == WEIR_DEVICE && bytes >= LEAST_FOLLOWED)
        gpu_call_back(stream, end_use_in_callback, (void *)bytes);
    else
        end_use(kind, bytes);
}

void check_bound(void)
{
    size_t used = atomic_exchange(&peak_in_use, 0);
    size_t held = stat_of("device.peak_held_bytes");
    size_t bound = HELD_FACTOR * used + (size_t)this_round.devices * SLACK;
    assert_that(atomic_load(&in_use) == 0);
    if (!this_round.bounded)
        return;
    fprintf(stderr, "  held %zu MiB for %zu in use; the bound is %zu\n", held / MIB, used / MIB, bound / MIB);
    assert_that(held <= bound);
}
