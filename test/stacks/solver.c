/* A solver whose owners are known. usage: solver HALO_MIB [DEVICE]. The tests find its lines by their comments. */
#include <stdlib.h>

#include "test/stacks/device.h"

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

enum {
    STEPS = 40
};

static void *volatile kept;

static APART void *device_malloc(size_t bytes)
{
    void *ptr;
    if (cuMemAlloc_v2(&ptr, bytes) != 0) /* wrapper */
        exit(1);
    return ptr;
}

INLINED void add_rows(size_t bytes)
{
    kept = device_malloc(bytes); /* rows */
}

static APART void build_matrix(void)
{
    add_rows(40 * MIB); /* matrix */
}

static APART void exchange(size_t bytes)
{
    kept = device_malloc(bytes); /* halo */
}

static APART void step(void)
{
    for (int pass = 0; pass < 3; pass++)
        kept = cuMemFree_v2(device_malloc(8 * MIB)) ? NULL : kept; /* scratch */
    kept = device_malloc(MIB / 4);                                 /* history */
}

int main(int count, char **words)
{
    if (count < 2 || start_device(count > 2 ? (int)strtol(words[2], NULL, 10) : 0))
        return 2;
    build_matrix();                              /* setup */
    exchange(strtoul(words[1], NULL, 10) * MIB); /* boundary */
    for (int index = 0; index < STEPS; index++)
        step(); /* loop */
    return 0;
}
