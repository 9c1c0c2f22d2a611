/* ctest expects each test of the suite `must_fail` to fail. Otherwise the others would prove nothing. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <signal.h>
#include <stdlib.h>

Test(must_fail, an_assertion)
{
    cr_assert_eq(getenv("PATH"), NULL);
}

Test(must_fail, an_expectation_before_a_skip)
{
    cr_expect_str_eq("a", "b");
    cr_skip_test("too late");
}

Test(must_fail, an_exit)
{
    exit(0);
}

Test(must_fail, a_signal_that_never_comes, .signal = SIGABRT)
{
}

Test(must_fail, other_words_on_stderr, .init = cr_redirect_stderr)
{
    fputs("one", stderr);
    cr_expect_stderr_eq_str("another");
}
