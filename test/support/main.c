/* As Criterion's own main, except that a program with no tests fails. The linker can drop them without a word. */
#include <criterion/criterion.h>
#include <criterion/hooks.h>
#include <criterion/internal/ordered-set.h>
#include <criterion/stats.h>
#include <stdio.h>

/* Criterion mentions a skipped test only when it lists every test. */
ReportHook(POST_TEST)(struct criterion_test_stats *stats)
{
    if (stats->test_status == CR_STATUS_SKIPPED)
        fprintf(stderr, "SKIPPED: %s: %s\n", stats->test->name, stats->message);
}

int main(int count, char **words)
{
    struct criterion_test_set *tests = criterion_initialize();
    int status = tests->tests == 0;
    if (status != 0)
        fputs("this program has no tests\n", stderr);
    else if (criterion_handle_args(count, words, true))
        status = !criterion_run_all_tests(tests);
    criterion_finalize(tests);
    return status;
}
