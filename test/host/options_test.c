/* Option strings, the configuration file, their order, and the count of users. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/support/checks.h"

static void assert_option(const char *name, const char *expected)
{
    char value[64];
    assert_ok(weir_option_get(name, value, sizeof value));
    cr_assert_str_eq(value, expected, "%s is %s, not %s", name, value, expected);
}

static void write_conf_file(const char *text, size_t length)
{
    char path[512];
    const char *folder = getenv("TEST_TMPDIR");
    snprintf(path, sizeof path, "%s/%s.ini", folder ? folder : "/tmp", criterion_current_test->name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(text, 1, length, file) == length && fclose(file) == 0);
    setenv("WEIR_CONF_FILE", path, 1);
}

#define WRITE_CONF_FILE(literal) write_conf_file(literal, sizeof(literal) - 1)

Test(options, s53_sizes_are_exact_or_rejected)
{
    const char *const good[][2] = {
        {"0", "0"},
        {"4GiB", "4GiB"},
        {"2 TiB", "2TiB"},
        {"1.5g", "1536MiB"},
        {"8 GB", "7812500KiB"},
        {"1e9", "1000000000"},
        {"2.5E+3", "2500"},
        {"0.1KiB", "102"},
        {"512b", "512"},
        {"UNLIMITED", "unlimited"},
        {"18446744073709551613", "18446744073709551613"},
    };
    char long_number[401];
    memset(long_number, '9', 400);
    long_number[400] = '\0';
    const char *const bad[] = {"-1",        "18446744073709551616",
                               long_number, "16384PiB",
                               "1e30",      "1e",
                               "1.5",       ".",
                               "GiB",       "1 2",
                               "0x10",      "1,5g",
                               "8 gigs",    "auto"};
    for (size_t index = 0; index < COUNT_OF(good); index++) {
        assert_ok(weir_option_set("device.limit", good[index][0]));
        assert_option("device.limit", good[index][1]);
    }
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        assert_fails(weir_option_set("device.limit", bad[index]), WEIR_ERR_CONFIG, "'device.limit' cannot be");
}

Test(options, s52_a_bad_setting_is_named_and_nothing_is_applied)
{
    char long_setting[2000];
    memset(long_setting, 'x', sizeof long_setting - 1);
    long_setting[sizeof long_setting - 1] = '\0';
    assert_fails(weir_init("pinned.limit=1g,device.limit"), WEIR_ERR_CONFIG, "'device.limit' has no value");
    assert_fails(weir_init("device.limit="), WEIR_ERR_CONFIG, "has no value");
    assert_fails(weir_init("=1"), WEIR_ERR_CONFIG, "has no name");
    assert_fails(weir_init("devise.limit=1g"), WEIR_ERR_CONFIG, "'devise.limit'; the nearest name is 'device.limit'");
    assert_fails(weir_init("initial=1g"), WEIR_ERR_CONFIG, "nearest name is 'device.initial'");
    assert_fails(weir_init("device.limit=lots"), WEIR_ERR_CONFIG, "cannot be 'lots'; expected a size");
    assert_fails(weir_init("init=soon"), WEIR_ERR_CONFIG, "expected lazy, eager or none");
    assert_fails(weir_init("emulate.devices=65"), WEIR_ERR_CONFIG, "from 1 to 64");
    assert_fails(weir_init("device.segment_step=3MiB"), WEIR_ERR_CONFIG, "power of two");
    assert_fails(weir_init("device.limit=1g,device.initial=2g"), WEIR_ERR_CONFIG, "more than device.limit");
    assert_fails(weir_init("device.growth=vmm"), WEIR_ERR_UNSUPPORTED, "growth=vmm");
    assert_fails(weir_init(long_setting), WEIR_ERR_CONFIG, "longer than 1023 bytes");
    assert_option("pinned.limit", "unlimited");
    assert_ok(weir_init(""));
    assert_ok(weir_init(" , Device.Limit = '1 GiB' ,,"));
    assert_option("device.limit", "1GiB");
}

Test(options, every_value_can_be_read_and_set_again)
{
    size_t count = 0;
    char value[64];
    for (; weir_option_name(count); count++) {
        assert_ok(weir_option_get(weir_option_name(count), value, sizeof value));
        assert_ok(weir_option_set(weir_option_name(count), value));
        assert_option(weir_option_name(count), value);
    }
    cr_assert_eq(count, 8 + 4 * 7 + 8);
    assert_fails(weir_option_get("device.limit", value, 9), WEIR_ERR_INVALID, "needs 10 bytes");
}

Test(options, the_environment_beats_the_program_which_beats_the_file)
{
    WRITE_CONF_FILE("\xEF\xBB\xBF# sizes\r\nemulate.devices = 3\r\n\r\n[ Device ]\r\nlimit = 1GiB ; roomy\r\n"
                    "initial=\"1 MiB\"\rcache_limit=1MiB");
    setenv("WEIR_CONF", "device.limit=3GiB", 1);
    assert_ok(weir_init("device.limit=2GiB,device.cache_limit=2MiB"));
    assert_option("emulate.devices", "3");
    assert_option("device.initial", "1MiB");
    assert_option("device.cache_limit", "2MiB");
    assert_option("device.limit", "3GiB");
}

Test(options, a_mistake_is_placed_in_its_source)
{
    void *ptr;
    WRITE_CONF_FILE("[device]\r\n\r\nlimt=1g\r\n");
    assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_CONFIG, ".ini:3: unknown option 'device.limt'");
    WRITE_CONF_FILE("[device\n");
    assert_fails(weir_init(NULL), WEIR_ERR_CONFIG, ".ini:1: '[device' is not a section");
    WRITE_CONF_FILE("\xFF\xFE[\0d\0");
    assert_fails(weir_init(NULL), WEIR_ERR_CONFIG, "UTF-16");
    setenv("WEIR_CONF_FILE", "/nonexistent/weir.ini", 1);
    assert_fails(weir_init(NULL), WEIR_ERR_CONFIG, "cannot open '/nonexistent/weir.ini'");
    unsetenv("WEIR_CONF_FILE");
    setenv("WEIR_CONF", "nonblocking=maybe", 1);
    assert_fails(weir_init(NULL), WEIR_ERR_CONFIG, "WEIR_CONF: option 'nonblocking'");
    setenv("WEIR_CONF", "backend=rocm", 1);
    assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_CONFIG, "expected auto, cuda, hip, sycl or host");
}

Test(options, they_are_fixed_while_weir_is_in_use)
{
    assert_ok(weir_init("device.limit=1GiB"));
    take(1, WEIR_DEVICE);
    assert_fails(weir_init("device.limit=2GiB"), WEIR_ERR_STATE, "'device.limit' cannot change");
    assert_fails(weir_option_set("nonblocking", "on"), WEIR_ERR_STATE, "'nonblocking' cannot change");
    assert_ok(weir_option_set("device.limit", "1024MiB"));
    assert_ok(weir_shutdown());
    assert_option("device.limit", "unlimited");
    assert_stat("device.peak_held_bytes", 0);
}

Test(users, a_library_that_shuts_down_leaves_the_programs_blocks_alone)
{
    char *block = take(MIB, WEIR_PINNED);
    assert_ok(weir_init(NULL));
    assert_ok(weir_shutdown());
    block[0] = 1;
    assert_stat("pinned.live_bytes", MIB);
    assert_ok(weir_shutdown());
    assert_stat("pinned.held_bytes", 0);
    assert_ok(weir_shutdown());
    assert_ok(weir_free(take(MIB, WEIR_PINNED)));
    assert_ok(weir_shutdown());
}
