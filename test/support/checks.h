/* checks.h: assertions and shorthands for tests of weir. Criterion runs each test in a process of its own. */
#pragma once

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdint.h>

#include "weir/buffer.h"
#include "weir/stream.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These cost nothing when they pass, unlike Criterion's own, so loops and threads can use them freely. */
#define assert_ok(call) check_status((call), WEIR_OK, "", #call, __FILE__, __LINE__)
#define assert_fails(call, status, words) check_status((call), (status), (words), #call, __FILE__, __LINE__)
#define assert_stat(name, expected) check_stat((name), (expected), __FILE__, __LINE__)
#define assert_that(truth) ((truth) ? (void)0 : fail_check(#truth, __FILE__, __LINE__))

void fail_check(const char *claim, const char *file, int line) __attribute__((noreturn));
void check_status(weir_status status, weir_status expected, const char *words, const char *call, const char *file,
                  int line);
void check_stat(const char *name, uint64_t expected, const char *file, int line);

uint64_t stat_of(const char *name);
uint64_t kind_stat(weir_kind kind, const char *figure);

void *take(size_t bytes, weir_kind kind);
void *take_on(size_t bytes, weir_kind kind, void *stream);
bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes);
weir_pointer_attributes info_of(const void *ptr);

/* Starts weir if need be, checks the name of its backend, and stops it. */
void assert_backend(const char *expected);

/* Asks about the stack, the heap and NULL. */
void query_host_memory(void);

/* Asks the driver for more than it has, and then for a little. */
void fail_and_recover(void);

#define assert_mask(buffer, expected) check_mask((buffer), (expected), __FILE__, __LINE__)
void check_mask(weir_buffer *buffer, weir_offload_mask expected, const char *file, int line);

weir_buffer *new_buffer(size_t bytes, unsigned flags);
weir_buffer *new_view(weir_buffer *buffer, size_t offset, size_t bytes);
void *acquire(weir_buffer *buffer, weir_side side, weir_access access, void *stream);

/* An acquire and its release. Returns the pointer. */
void *visit(weir_buffer *buffer, weir_side side, weir_access access, void *stream);

/* A number from the environment, such as WEIR_TEST_SEED. */
uint64_t test_setting(const char *name, uint64_t fallback);

/* A seeded generator that never touches rand_r. */
uint64_t random_below(uint64_t *state, uint64_t bound);

/* Spread evenly by logarithm. */
size_t random_size(uint64_t *state, unsigned least_log2, unsigned most_log2);

pthread_t start_thread(void *(*body)(void *), void *argument);
void *run_in_thread(void *(*body)(void *), void *argument);
