/* reports.h: for tests of what the stand-in reports. */
#pragma once

#include <string.h>

#include "test/driver/shared.h"
#include "test/fake/fake.h"

#define assert_reported(words)                                                                                         \
    do {                                                                                                               \
        const char *report = fake_first_violation();                                                                   \
        cr_assert(report &&strstr(report, words), "the report was '%s'", report ? report : "");                        \
        fake_clear_violations();                                                                                       \
    } while (0)
