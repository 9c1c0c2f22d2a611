/* arguments.h: the checks of arguments that several exported functions share. */
#pragma once

#include "lib/base/status.h"

#define WEIR_REQUIRE(argument)                                                                                         \
    do {                                                                                                               \
        if (WEIR_UNLIKELY(!(argument)))                                                                                \
            return weir_fail(WEIR_ERR_INVALID, "%s: the argument '%s' is NULL", __func__, #argument);                  \
    } while (0)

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

/* Refuses a range that starts in one of weir's segments and leaves it. */
weir_status weir_check_inside(const void *ptr, size_t bytes);

/* A struct's size in the release that added it. Later fields are written only if the caller has room for them. */
#define WEIR_END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

WEIR_INLINE weir_status weir_check_struct_size(size_t struct_size, size_t first_size)
{
    if (WEIR_UNLIKELY(struct_size < first_size))
        return weir_fail(WEIR_ERR_INVALID, "struct_size is %zu; set it to the size of the struct before the call",
                         struct_size);
    return WEIR_OK;
}
