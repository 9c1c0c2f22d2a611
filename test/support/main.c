/* As Criterion's own main, except that a program with no tests fails. The linker can drop them without a word. */
#include <criterion/criterion.h>
#include <criterion/internal/ordered-set.h>
#include <stdio.h>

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
