#include "test/support/checks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Criterion's assertions jump back to the test's own thread, so a failure in any other has to end the process. */
#define fail_test(...) (fprintf(stderr, __VA_ARGS__), abort())

void fail_check(const char *claim, const char *file, int line)
{
    fail_test("%s:%d: %s is false; weir's last error is \"%s\"\n", file, line, claim, weir_last_error());
}

void check_status(weir_status status, weir_status expected, const char *words, const char *call, const char *file,
                  int line)
{
    if (status != expected || !strstr(weir_last_error(), words))
        fail_test("%s:%d: %s gave %s (\"%s\"); expected %s with \"%s\"\n", file, line, call, weir_status_name(status),
                  weir_last_error(), weir_status_name(expected), words);
}

void check_stat(const char *name, uint64_t expected, const char *file, int line)
{
    if (stat_of(name) != expected)
        fail_test("%s:%d: %s is %" PRIu64 "; expected %" PRIu64 "\n", file, line, name, stat_of(name), expected);
}

uint64_t stat_of(const char *name)
{
    uint64_t value = 0;
    assert_ok(weir_stat(name, &value));
    return value;
}

uint64_t kind_stat(weir_kind kind, const char *figure)
{
    static const char *const kinds[] = {"host", "device", "managed", "pinned"};
    char name[64];
    snprintf(name, sizeof name, "%s.%s", kinds[kind], figure);
    return stat_of(name);
}

void *take(size_t bytes, weir_kind kind)
{
    void *ptr = NULL;
    assert_ok(weir_malloc(&ptr, bytes, kind));
    return ptr;
}

void *take_on(size_t bytes, weir_kind kind, void *stream)
{
    void *ptr = NULL;
    assert_ok(weir_malloc_async(&ptr, bytes, kind, stream));
    return ptr;
}

bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

weir_pointer_attributes info_of(const void *ptr)
{
    weir_pointer_attributes attributes = {.struct_size = sizeof attributes};
    assert_ok(weir_pointer_info(ptr, &attributes));
    return attributes;
}

void assert_backend(const char *expected)
{
    const char *name;
    assert_ok(weir_backend_name(&name));
    cr_assert_str_eq(name, expected);
    assert_ok(weir_shutdown());
}

void query_host_memory(void)
{
    int on_stack = 0;
    void *on_heap = malloc(64);
    weir_kind kinds[] = {info_of(&on_stack).kind, info_of(on_heap).kind, info_of(NULL).kind};
    free(on_heap);
    cr_assert(kinds[0] == WEIR_HOST && kinds[1] == WEIR_HOST && kinds[2] == WEIR_HOST);
}

void fail_and_recover(void)
{
    void *ptr;
    assert_fails(weir_malloc(&ptr, 1024 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "free on the device");
    assert_ok(weir_free(take(MIB, WEIR_DEVICE)));
}

void check_mask(weir_buffer *buffer, weir_offload_mask expected, const char *file, int line)
{
    weir_offload_mask mask;
    assert_ok(weir_buffer_mask(buffer, &mask));
    if (mask != expected)
        fail_test("%s:%d: the mask is %u; expected %u\n", file, line, (unsigned)mask, (unsigned)expected);
}

weir_buffer *new_buffer(size_t bytes, unsigned flags)
{
    weir_buffer *buffer;
    assert_ok(weir_buffer_create(bytes, flags, &buffer));
    return buffer;
}

weir_buffer *new_view(weir_buffer *buffer, size_t offset, size_t bytes)
{
    weir_buffer *view;
    assert_ok(weir_buffer_view(buffer, offset, bytes, &view));
    return view;
}

void *acquire(weir_buffer *buffer, weir_side side, weir_access access, void *stream)
{
    void *ptr;
    assert_ok(weir_buffer_acquire(buffer, side, access, stream, &ptr));
    return ptr;
}

void *visit(weir_buffer *buffer, weir_side side, weir_access access, void *stream)
{
    void *ptr = acquire(buffer, side, access, stream);
    assert_ok(weir_buffer_release(buffer, side, stream));
    return ptr;
}

uint64_t test_setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 24) % bound;
}

size_t random_size(uint64_t *state, unsigned least_log2, unsigned most_log2)
{
    size_t floor = (size_t)1 << (least_log2 + random_below(state, most_log2 - least_log2));
    return floor + random_below(state, floor + 1);
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        fail_test("cannot start a thread\n");
    return thread;
}

void *run_in_thread(void *(*body)(void *), void *argument)
{
    void *result = NULL;
    pthread_join(start_thread(body, argument), &result);
    return result;
}
