/* redirect.h: lets a test read what it has written to stderr. */
#pragma once

#include "criterion.h"

void cr_redirect_stderr(void);
FILE *cr_get_redirected_stderr(void);
bool runner_stderr_is(const char *expected);

#define cr_assert_stderr_eq_str(expected) cr_assert(runner_stderr_is(expected))
#define cr_expect_stderr_eq_str(expected) cr_expect(runner_stderr_is(expected))
