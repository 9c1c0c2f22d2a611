/* runner.c: runs the test named by `PROGRAM SUITE NAME`. Exits with 0 if it passes, and with 77 if it is skipped. */
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/portable/criterion/redirect.h"

enum {
    FAILED = 1,
    SKIPPED = 77
};

const runner_test *criterion_current_test;

static runner_test *tests;
static atomic_bool failed, finished;
static pid_t own_process;
static int messages = STDERR_FILENO;
static FILE *redirected;

void runner_add(runner_test *test)
{
    test->next = tests;
    tests = test;
}

void runner_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vdprintf(messages, format, arguments);
    va_end(arguments);
    dprintf(messages, "\n");
}

void runner_note_failure(const char *file, int line, const char *claim)
{
    failed = true;
    runner_say("%s:%d: failed: %s", file, line, claim);
}

void runner_stop(void)
{
    _exit(FAILED);
}

void runner_skip(void)
{
    _exit(failed ? FAILED : SKIPPED);
}

void cr_redirect_stderr(void)
{
    int ends[2];
    cr_assert(pipe2(ends, O_NONBLOCK) == 0);
    messages = dup(STDERR_FILENO);
    cr_assert(dup2(ends[1], STDERR_FILENO) == STDERR_FILENO && close(ends[1]) == 0);
    redirected = fdopen(ends[0], "r");
}

FILE *cr_get_redirected_stderr(void)
{
    return redirected;
}

bool runner_stderr_is(const char *expected)
{
    char text[4096] = "";
    text[fread(text, 1, sizeof text - 1, redirected)] = '\0';
    runner_say("stderr: %s", text);
    return strcmp(text, expected) == 0;
}

/* With no name, it finds the suite's own entry. */
static const runner_test *find(const char *suite, const char *name)
{
    const runner_test *test = tests;
    while (test && (strcmp(test->suite, suite) != 0 || strcmp(test->name ? test->name : "", name) != 0))
        test = test->next;
    return test;
}

static void on_expected_signal(int number)
{
    (void)number;
    _exit(failed);
}

static void refuse_early_exit(void)
{
    cr_assert(finished || getpid() != own_process, "the test called exit");
}

static void call(void (*step)(void))
{
    if (step)
        step();
}

static int list(void)
{
    for (const runner_test *test = tests; test; test = test->next) {
        if (test->body)
            printf("%s/%s\n", test->suite, test->name);
    }
    return 0;
}

int main(int count, char **words)
{
    if (count == 2 && strcmp(words[1], "--list") == 0)
        return list();
    const runner_test *test = count == 3 ? find(words[1], words[2]) : NULL;
    cr_assert(test && test->body, "usage: %s --list | SUITE NAME", words[0]);
    const runner_test *suite = find(words[1], "");
    criterion_current_test = test;
    own_process = getpid();
    cr_assert(atexit(refuse_early_exit) == 0);
    if (test->signal)
        cr_assert(signal(test->signal, on_expected_signal) != SIG_ERR);

    call(suite ? suite->init : NULL);
    call(test->init);
    test->body();
    cr_assert(test->signal == 0, "signal %d never came", test->signal);
    call(test->fini);
    call(suite ? suite->fini : NULL);
    finished = true;
    return failed;
}
