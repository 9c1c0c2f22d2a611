/* program.h: the calls of an unmodified program, which finds the driver with dlsym. */
#pragma once

#include "test/preload/any_program.h"
#include "test/support/gpu_cuda.h"

#define assert_result(call, expected)                                                                                  \
    do {                                                                                                               \
        CUresult got = (call);                                                                                         \
        cr_expect_eq(got, (expected), "%s gave %u", #call, got);                                                       \
    } while (0)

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

/* Through cuGetProcAddress, as a runtime would. */
void look_up(const char *name, int version, uint64_t flags, void *function);

CUmemoryPool default_pool(void);

/* On device 0. A limit of 0 is none. */
CUmemoryPool create_pool(size_t limit);

static inline CUdeviceptr address_of(const void *ptr)
{
    return (uintptr_t)ptr;
}
