/* program.h: the calls of an unmodified program, which finds the driver with dlsym. */
#pragma once

#include "test/support/gpu_cuda.h"

#define assert_result(call, expected)                                                                                  \
    do {                                                                                                               \
        CUresult got = (call);                                                                                         \
        cr_expect_eq(got, (expected), "%s gave %u", #call, got);                                                       \
    } while (0)

/* As gpu_start, but the options come first: its first allocation already starts weir. */
void program_start(const char *conf);

typedef enum {
    PLAIN,
    PITCHED,
    ORDERED,
    LOOKED_UP,
    MANAGED,
    PINNED,
    PINNED_WITH_FLAGS,
    ALLOCATION_CALLS
} allocation_call;

/* ORDERED is on the default stream. A PITCHED size is a multiple of 1 KiB. */
char *allocate_by(allocation_call call, size_t bytes);

bool is_pooled(const void *ptr);

/* Through cuGetProcAddress, as a runtime would. */
void look_up(const char *name, int version, uint64_t flags, void *function);

/* The driver's own function, as a process without the preload has it. */
void find_unwrapped(const char *symbol, void *function);

static inline CUdeviceptr address_of(const void *ptr)
{
    return (uintptr_t)ptr;
}
