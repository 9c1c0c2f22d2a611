/* expect.h: checks for the adapters' tests, which are plain programs since their libraries want to own main. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/stream.h>

#define EXPECT(condition) expect_true((condition), #condition, __FILE__, __LINE__)
#define EXPECT_OK(call) WEIR_CHECK_OR_ABORT(call)

static inline void expect_true(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    exit(EXIT_FAILURE);
}

static inline uint64_t stat_of(const char *name)
{
    uint64_t value = 0;
    EXPECT_OK(weir_stat(name, &value));
    return value;
}

static inline weir_pointer_attributes info_of(const void *ptr)
{
    weir_pointer_attributes found;
    found.struct_size = sizeof found;
    EXPECT_OK(weir_pointer_info(ptr, &found));
    return found;
}

static inline bool on_host_backend(void)
{
    const char *backend = "";
    EXPECT_OK(weir_backend_name(&backend));
    return strcmp(backend, "host") == 0;
}

#ifdef __cplusplus
template <class Error, class Action> bool throws(const char *words, Action action)
{
    try {
        action();
    } catch (const Error &error) {
        return strstr(error.what(), words) != nullptr;
    }
    return false;
}
#endif
