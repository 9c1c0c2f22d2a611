/* status.h: each thread's last error message, which weir_format makes, and the words that messages share. */
#pragma once

#include "lib/base/common.h"

void weir_set_error(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Puts text, such as the place of a bad setting, in front of the current message. */
void weir_prefix_error(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* A macro, so that compilers and analysers see which status comes back. */
#define weir_fail(status, ...) (weir_set_error(__VA_ARGS__), (weir_status)(status))

/* Only for places with nothing to undo. */
#define WEIR_TRY(call)                                                                                                 \
    do {                                                                                                               \
        weir_status tried = (call);                                                                                    \
        if (WEIR_UNLIKELY(tried != WEIR_OK))                                                                           \
            return tried;                                                                                              \
    } while (0)

/* How often this thread could not have a record. A search that fails for that reason looks like any other miss. */
extern WEIR_HIDDEN __thread uint64_t weir_metadata_failures;

#define weir_fail_metadata()                                                                                           \
    (weir_metadata_failures++,                                                                                         \
     weir_fail(WEIR_ERR_NO_MEMORY, "the host has no memory left for weir's own records; free host memory"))

#define weir_fail_no_gpu()                                                                                             \
    weir_fail(WEIR_ERR_STATE, "init=none forbids any use of a GPU; set init=lazy, or stay on the host")

typedef struct {
    char text[32];
} weir_size_text;

/* A size for people to read: "1.50 GiB", "300 B" or "unlimited". */
weir_size_text weir_describe_size(size_t bytes);

/* The kind as options and statistics spell it. */
const char *weir_kind_name(weir_kind kind);

WEIR_INLINE weir_status weir_check_kind(weir_kind kind)
{
    if (WEIR_UNLIKELY((unsigned)kind >= WEIR_KINDS))
        return weir_fail(WEIR_ERR_INVALID,
                         "unknown memory kind %d; use WEIR_HOST, WEIR_DEVICE, WEIR_MANAGED or WEIR_PINNED", (int)kind);
    return WEIR_OK;
}
