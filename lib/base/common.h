/* common.h: compiler hints, rounding and the bounds that every layer shares. */
#pragma once

#include "weir/weir.h"

#define WEIR_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WEIR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define WEIR_NOINLINE __attribute__((noinline))
#define WEIR_INLINE static inline __attribute__((always_inline))
/* Lets a shared library reach one of its own variables without the global offset table. */
#define WEIR_HIDDEN __attribute__((visibility("hidden")))
#define WEIR_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A local symbol in each of weir's objects, by which the command tells weir's frames in a program that has them. */
__asm__(".set weir_own_object, 0");

#define WEIR_KIB ((size_t)1 << 10)
#define WEIR_MIB ((size_t)1 << 20)
#define WEIR_GIB ((size_t)1 << 30)
#define WEIR_UNLIMITED SIZE_MAX
/* Keeps every sum of sizes, and the heap's index, far from overflow. */
#define WEIR_MAX_BYTES ((size_t)1 << 46)

enum {
    WEIR_KINDS = WEIR_PINNED + 1,
    WEIR_MAX_DEVICES = 64,
    WEIR_NO_DEVICE = WEIR_CURRENT_DEVICE, /* So the default stream of pageable memory is the current one. */
    WEIR_CACHE_LINE = 64
};

/* `unit` is a power of two. */
WEIR_INLINE size_t weir_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

WEIR_INLINE bool weir_is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* `value` is not zero. */
WEIR_INLINE unsigned weir_log2(size_t value)
{
    return 63U - (unsigned)__builtin_clzll(value);
}

WEIR_INLINE size_t weir_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

WEIR_INLINE size_t weir_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0 if b is larger. */
WEIR_INLINE size_t weir_excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

/* Whether the kind counts as device memory. Pinned memory counts as host memory. */
WEIR_INLINE bool weir_kind_is_on_device(weir_kind kind)
{
    return kind == WEIR_DEVICE || kind == WEIR_MANAGED;
}
