/* arguments.h: the checks of arguments that several exported functions share. */
#pragma once

#include "lib/base/status.h"

#define WEIR_REQUIRE(argument)                                                                                         \
    do {                                                                                                               \
        if (WEIR_UNLIKELY(!(argument)))                                                                                \
            return weir_fail(WEIR_ERR_INVALID, "%s: the argument '%s' is NULL", __func__, #argument);                  \
    } while (0)

WEIR_INLINE weir_status weir_check_kind(weir_kind kind)
{
    if (WEIR_UNLIKELY((unsigned)kind >= WEIR_KINDS))
        return weir_fail(WEIR_ERR_INVALID,
                         "unknown memory kind %d; use WEIR_HOST, WEIR_DEVICE, WEIR_MANAGED or WEIR_PINNED", (int)kind);
    return WEIR_OK;
}

WEIR_INLINE weir_status weir_check_size(size_t bytes)
{
    if (WEIR_UNLIKELY(bytes > PTRDIFF_MAX))
        return weir_fail(WEIR_ERR_INVALID, "the size %zu overflows; look for a negative count or a wrapped product",
                         bytes);
    if (WEIR_UNLIKELY(bytes > WEIR_MAX_BYTES))
        return weir_fail(WEIR_ERR_NO_MEMORY, "cannot allocate %zu bytes: no block can be larger than %s", bytes,
                         weir_describe_size(WEIR_MAX_BYTES).text);
    return WEIR_OK;
}

#define WEIR_END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Fills as much of a caller's struct as it has room for. Both begin with their size, and the caller's is kept.
 * `first_size` is the struct's size in the release that added it. */
weir_status weir_copy_attributes(void *to, const void *from, size_t size, size_t first_size);
