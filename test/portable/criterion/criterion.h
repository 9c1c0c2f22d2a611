/* criterion.h: as much of Criterion's interface as weir's tests use. Clusters lack Criterion, and it cannot start its
 * workers under an emulator. Here a process runs the one test that it is asked for, and ctest does the rest. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* A test or, with no body, what the tests of a suite share. */
typedef struct runner_test {
    const char *suite, *name;
    void (*body)(void);
    void (*init)(void);
    void (*fini)(void);
    int signal;
    struct runner_test *next;
} runner_test;

extern const runner_test *criterion_current_test;

void runner_add(runner_test *test);
void runner_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void runner_note_failure(const char *file, int line, const char *claim);
_Noreturn void runner_stop(void);
_Noreturn void runner_skip(void);

#define RUNNER_ADD(id, ...)                                                                                            \
    __attribute__((constructor)) static void id##_add(void)                                                            \
    {                                                                                                                  \
        static runner_test test = {__VA_ARGS__};                                                                       \
        runner_add(&test);                                                                                             \
    }
#define TestSuite(group, ...) RUNNER_ADD(group##_suite, .suite = #group, __VA_ARGS__)
#define Test(group, title, ...)                                                                                        \
    static void group##_##title##_body(void);                                                                          \
    RUNNER_ADD(group##_##title, .suite = #group, .name = #title, .body = group##_##title##_body, __VA_ARGS__)          \
    static void group##_##title##_body(void)

#define RUNNER_CHECK(then, truth, ...)                                                                                 \
    ((truth) ? (void)0 : (runner_note_failure(__FILE__, __LINE__, #truth), runner_say("  " __VA_ARGS__), then))
#define cr_assert(truth, ...) RUNNER_CHECK(runner_stop(), truth, __VA_ARGS__)
#define cr_expect(truth, ...) RUNNER_CHECK((void)0, truth, __VA_ARGS__)
#define cr_assert_fail(...) (cr_expect(false, __VA_ARGS__), runner_stop())
#define cr_skip_test(...) (runner_say("SKIPPED: " __VA_ARGS__), runner_skip())
#define cr_log_info(...) runner_say(__VA_ARGS__)

#define cr_assert_not(a, ...) cr_assert(!(a), __VA_ARGS__)
#define cr_assert_null(a, ...) cr_assert((a) == NULL, __VA_ARGS__)
#define cr_assert_not_null(a, ...) cr_assert((a) != NULL, __VA_ARGS__)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b), __VA_ARGS__)
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b), __VA_ARGS__)
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_assert_str_neq(a, b, ...) cr_assert(strcmp(a, b) != 0, __VA_ARGS__)
#define cr_assert_str_empty(a, ...) cr_assert(*(a) == '\0', __VA_ARGS__)
#define cr_assert_arr_eq(a, b, bytes, ...) cr_assert(memcmp(a, b, bytes) == 0, __VA_ARGS__)
#define cr_expect_not(a, ...) cr_expect(!(a), __VA_ARGS__)
#define cr_expect_null(a, ...) cr_expect((a) == NULL, __VA_ARGS__)
#define cr_expect_not_null(a, ...) cr_expect((a) != NULL, __VA_ARGS__)
#define cr_expect_eq(a, b, ...) cr_expect((a) == (b), __VA_ARGS__)
#define cr_expect_neq(a, b, ...) cr_expect((a) != (b), __VA_ARGS__)
#define cr_expect_lt(a, b, ...) cr_expect((a) < (b), __VA_ARGS__)
#define cr_expect_leq(a, b, ...) cr_expect((a) <= (b), __VA_ARGS__)
#define cr_expect_gt(a, b, ...) cr_expect((a) > (b), __VA_ARGS__)
#define cr_expect_geq(a, b, ...) cr_expect((a) >= (b), __VA_ARGS__)
#define cr_expect_str_eq(a, b, ...) cr_expect(strcmp(a, b) == 0, __VA_ARGS__)
