/* library.h: weir as the benchmark calls it. A failure here ends the job with a message. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "weir/weir.h"

// clang-format off
#define LIBRARY_FUNCTIONS(X) \
    X(init) X(shutdown) X(last_error) X(stat) X(stream_register) X(malloc) X(free) X(malloc_async) X(free_async) \
    X(pointer_kind) X(pointer_info) X(host_allocator_name) X(trim)
// clang-format on

/* The command's own copy of weir, until library_use_shared is called. */
#define LIBRARY_FIELD(name) __typeof__(weir_##name) *(name);
extern struct library_functions {
    LIBRARY_FUNCTIONS(LIBRARY_FIELD)
} library;
#undef LIBRARY_FIELD

/* Every peer is a shared library, and a copy of weir that is linked in would be a little faster to call. */
void library_use_shared(void);

/* For the guest: finds `stat`, `trim` and `last_error`, without the preload's taking it for a program that calls weir.
 */
void library_watch_preload(void);

/* Looks where a file of weir's is installed and where Bazel leaves it, so that no other release is timed by mistake. */
bool library_locate(const char *name, char path[PATH_MAX]);

/* Sets a function pointer from a library that dlopen gave, or failed to give. */
void library_find(void *handle, const char *name, void *function);

/* The same, but never the preload's wrapper. */
void library_find_unwrapped(void *handle, const char *name, void *function);

_Noreturn void library_fail(void);

static inline void require(weir_status status)
{
    if (status != WEIR_OK)
        library_fail();
}

uint64_t read_statistic(const char *name);
