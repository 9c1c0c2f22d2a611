/* What a release has accepted stays accepted: the recorded names, and the first form of the configuration file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/support/checks.h"

Test(promises, the_version_is_that_of_the_file)
{
    char expected[32];
    char found[32] = "";
    FILE *file = fopen("VERSION", "r");
    cr_assert(file && fgets(found, sizeof found, file));
    fclose(file);
    snprintf(expected, sizeof expected, "%d.%d.%d\n", WEIR_VERSION_MAJOR, WEIR_VERSION_MINOR, WEIR_VERSION_PATCH);
    cr_expect_str_eq(found, expected);
    cr_expect_eq(weir_version(), WEIR_VERSION);
    cr_expect_eq(strstr(weir_build_info(), expected), weir_build_info() + strlen("version: "));
    cr_expect_gt(WEIR_MAKE_VERSION(1, 0, 0), WEIR_MAKE_VERSION(0, 999, 999));
}

static weir_status try_option(const char *name)
{
    char value[64];
    weir_status status = weir_option_get(name, value, sizeof value);
    return status == WEIR_OK ? weir_option_set(name, value) : status;
}

Test(promises, every_recorded_name_is_accepted)
{
    char sort[16];
    char name[128];
    size_t options = 0;
    size_t statistics = 0;
    FILE *file = fopen("test/abi/names.txt", "r");
    cr_assert_not_null(file);
    while (fscanf(file, "%15s %127s%*[^\n]", sort, name) == 2) {
        uint64_t value;
        if (strcmp(sort, "option") == 0) {
            cr_expect_eq(try_option(name), WEIR_OK, "option %s: %s", name, weir_last_error());
            options++;
        } else if (strcmp(sort, "statistic") == 0) {
            cr_expect_eq(weir_stat(name, &value), WEIR_OK, "statistic %s: %s", name, weir_last_error());
            statistics++;
        }
    }
    cr_assert(feof(file) && options > 0 && statistics > 0);
    fclose(file);
}

Test(promises, the_first_configuration_file_means_what_it_did)
{
    static const char *const expected[][2] = {
        {"report.format", "json"},  {"report.file", "a;b #1.txt"},
        {"device.limit", "80%"},    {"device.cache_limit", "1953125KiB"},
        {"device.1.limit", "8GiB"}, {"device.release_after", "1500ms"},
        {"nonblocking", "true"},    {"arena.scratch.initial", "1536MiB"},
    };
    setenv("WEIR_CONF_FILE", "test/abi/version1.ini", 1);
    for (size_t index = 0; index < sizeof expected / sizeof *expected; index++) {
        char value[64];
        assert_ok(weir_option_get(expected[index][0], value, sizeof value));
        cr_expect_str_eq(value, expected[index][1]);
    }
}
