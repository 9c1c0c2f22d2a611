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
        {"9223372036854775807", "9223372036854775807"},
        {"50%", "50%"},
        {"12.50 %", "12.5%"},
        {"100%", "100%"},
        {"0%", "0%"},
        {"8Gi", "8GiB"},
    };
    char long_number[401];
    memset(long_number, '9', 400);
    long_number[400] = '\0';
    const char *const bad[] = {"-1",
                               "18446744073709551616",
                               long_number,
                               "16384PiB",
                               "1e30",
                               "1e",
                               "1.5",
                               ".",
                               "GiB",
                               "1 2",
                               "0x10",
                               "1,5g",
                               "8 gigs",
                               "101%",
                               "%",
                               "-5%",
                               "9223372036854775808",
                               "auto"};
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
    assert_fails(weir_init("pinned.growth=vmm"), WEIR_ERR_CONFIG, "pinned.growth: vmm is only for device memory");
    assert_fails(weir_init(long_setting), WEIR_ERR_CONFIG, "longer than 1023 bytes");
    assert_option("pinned.limit", "unlimited");
    assert_ok(weir_init(""));
    assert_ok(weir_init(" , Device.Limit = '1 GiB' ,,"));
    assert_option("device.limit", "1GiB");
}

Test(options, vmm_is_accepted_for_device_memory_alone)
{
    weir_arena *arena;
    assert_ok(weir_init("device.growth=vmm,arena.pages.growth=vmm"));
    assert_option("device.growth", "vmm");
    assert_fails(weir_arena_create("pages", WEIR_HOST, 0, NULL, 0, NULL, &arena), WEIR_ERR_CONFIG, "only for device");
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
    cr_assert_eq(count, 21 + 4 * 9 + 10);
    assert_fails(weir_option_get("device.limit", value, 9), WEIR_ERR_INVALID, "needs 10 bytes");
}

Test(options, the_environment_beats_the_program_which_beats_the_file)
{
    WRITE_CONF_FILE("\xEF\xBB\xBF# sizes\r\nemulate.devices\xC2\xA0= 3\r\n\r\n[ Device ]\r\nlimit = 1GiB ; roomy\r\n"
                    "initial=\"1 MiB\"\rcache_limit=1MiB");
    setenv("WEIR_CONF", "device.limit=3GiB", 1);
    assert_ok(weir_init("device.limit=2GiB,device.cache_limit=2MiB"));
    assert_option("emulate.devices", "3");
    assert_option("device.initial", "1MiB");
    assert_option("device.cache_limit", "2MiB");
    assert_option("device.limit", "3GiB");
}

static void assert_source(const char *name, const char *ending)
{
    weir_option_attributes option = {.struct_size = sizeof option};
    assert_ok(weir_option_info(name, &option));
    size_t length = strlen(option.source);
    cr_assert(length >= strlen(ending) && strcmp(option.source + length - strlen(ending), ending) == 0,
              "%s comes from %s, not %s", name, option.source, ending);
}

Test(options, a_devices_own_setting_wins_within_a_source_only)
{
    WRITE_CONF_FILE(
        "[device . 1]\nlimit=1GiB\ninitial=1MiB\n[device]\nlimit=2GiB\ninitial=2MiB\n[weir]\nemulate.devices=2");
    setenv("WEIR_CONF", "device.initial=4MiB", 1);
    assert_option("device.0.limit", "2GiB");
    assert_source("device.0.limit", ".ini:5");
    assert_option("device.1.limit", "1GiB");
    assert_source("device.1.limit", ".ini:2");
    assert_option("device.1.initial", "4MiB");
    assert_source("device.1.initial", "WEIR_CONF");
    assert_source("device.1.pooling", "default");

    void *ptr;
    take(3 * GIB / 2, WEIR_DEVICE);
    assert_ok(weir_device_set(1));
    assert_fails(weir_malloc(&ptr, 3 * GIB / 2, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "limit 1 GiB");
    assert_stat("device.1.peak_held_bytes", 4 * MIB);
}

Test(options, a_named_arena_has_its_section_then_its_string_then_the_environment)
{
    weir_arena *arena;
    void *ptr;
    WRITE_CONF_FILE(
        "[arena.\"Scratch\"]\nlimit=1MiB\ninitial=8MiB\ncache_limit=1GiB\nlimit=64MiB\n[device]\ninitial=1GiB\n");
    setenv("WEIR_CONF", "arena.scratch.limit=16MiB,device.cache_limit=0,device.pending_limit=0", 1);
    assert_ok(weir_arena_create("scratch", WEIR_DEVICE, 0, "limit=32MiB, cache_limit=2GiB", 0, NULL, &arena));
    assert_source("arena.scratch.initial", ".ini:3");
    assert_option("arena.scratch.cache_limit", "2GiB");
    assert_source("arena.scratch.cache_limit", "weir_arena_create");
    assert_option("arena.scratch.pending_limit", "0");
    assert_fails(weir_arena_malloc(arena, &ptr, 20 * MIB, 0), WEIR_ERR_NO_MEMORY, "limit 16 MiB");
    assert_stat("arena.scratch.peak_held_bytes", 8 * MIB);

    assert_fails(weir_option_set("arena.scratch.initial", "0"), WEIR_ERR_STATE, "cannot change");
    assert_fails(weir_arena_create("SCRATCH", WEIR_DEVICE, 0, NULL, 0, NULL, &arena), WEIR_ERR_INVALID, "exists");
    assert_ok(weir_option_set("arena.later.mapped", "on"));
    assert_fails(weir_arena_create("later", WEIR_DEVICE, 0, NULL, 0, NULL, &arena), WEIR_ERR_CONFIG,
                 "arena.later.mapped is only for pinned memory");
    assert_ok(weir_arena_create("later", WEIR_PINNED, 0, NULL, 0, NULL, &arena));
}

Test(options, names_that_are_set_for_one_device_or_arena_are_listed_once)
{
    size_t count = 0;
    while (weir_option_name(count))
        count++;
    setenv("WEIR_CONF", "DEVICE.3.limit=1g", 1);
    assert_ok(weir_init("device.3.limit=2g,arena.x.release=off,device.limit=4g"));
    cr_assert_str_eq(weir_option_name(count), "device.3.limit");
    cr_assert_str_eq(weir_option_name(count + 1), "arena.x.release");
    cr_assert_null(weir_option_name(count + 2));
}

Test(options, a_wrong_name_gets_the_nearest_in_its_own_scope)
{
    const char *const cases[][2] = {
        {"device.1.limt=1", "nearest name is 'device.1.limit'"},
        {"devices.1.limit=1", "nearest name is 'device.1.limit'"},
        {"arena.big.cache-limit=1", "nearest name is 'arena.big.cache_limit'"},
        {"arenas.big.limit=1", "nearest name is 'arena.big.limit'"},
        {"host.1.limit=1", "unknown option 'host.1.limit'"},
        {"pinned.headroom=1", "nearest name is 'device.headroom'"},
        {"device.64.limit=1", "numbered from 0 to 63"},
        {"arena.a/b.limit=1", "the arena name 'a/b'"},
        {"device.release_after=5", "expected a time"},
        {"emulate.capacity=50%", "cannot be '50%'"},
        {"device.limit=10%,device.2.initial=20%", "device.2.initial (20%) is more than device.2.limit (10%)"},
        {"trace=a device.limit=1g", "put commas between settings"},
        {"trace='a,device.limit=1g", "quotes around"},
        {"trace=true", "for a file named 'true', write ./true"},
        {"report.file=stdout", "a file's name or stderr"},
        {"device.pooling=off,device.release=off", "memory would only grow"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        assert_fails(weir_init(cases[index][0]), WEIR_ERR_CONFIG, cases[index][1]);
    WRITE_CONF_FILE("[device]\ntrace = x\n");
    assert_fails(weir_init(NULL), WEIR_ERR_CONFIG, ".ini:2: option 'trace' does not belong in [device]");
}

Test(options, a_files_name_keeps_its_signs)
{
    WRITE_CONF_FILE(
        "trace = run#1;a.Trace # The first.\nreport.file = \"a #b\"\"c\";note\n[host]\nrelease_after=1.5 S;soon");
    assert_option("trace", "run#1;a.Trace");
    assert_option("report.file", "a #b\"c");
    assert_option("host.release_after", "1500ms");
    assert_ok(weir_init("trace='a,b''s',report.file=STDERR"));
    assert_option("trace", "a,b's");
    assert_option("report.file", "stderr");
}

Test(options, a_mistake_is_placed_in_its_source)
{
    void *ptr;
    WRITE_CONF_FILE("[device]\r\n\r\nlimt=1g\r\n");
    assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_CONFIG, ".ini:3: unknown option 'device.limt'");
    WRITE_CONF_FILE("[device]\ninitial=2g\n[device.1]\nlimit=1g");
    assert_fails(weir_init(NULL), WEIR_ERR_CONFIG, ".ini:2 (2 GiB) is more than device.1.limit at ");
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

Test(options, most_are_fixed_while_weir_is_in_use)
{
    assert_ok(weir_init("device.limit=1GiB"));
    take(1, WEIR_DEVICE);
    assert_fails(weir_init("device.limit=2GiB,device.initial=1MiB"), WEIR_ERR_STATE, "'device.initial' cannot change");
    assert_fails(weir_init("device.limit=2GiB"), WEIR_ERR_STATE, "weir_init cannot change option 'device.limit'");
    assert_fails(weir_option_set("device.0.pooling", "off"), WEIR_ERR_STATE, "'device.0.pooling' cannot change");
    assert_fails(weir_option_set("trace", "late"), WEIR_ERR_STATE, "'trace' cannot change");
    assert_option("device.limit", "1GiB");
    assert_fails(weir_option_set("nonblocking", "on"), WEIR_ERR_STATE, "'nonblocking' cannot change");
    assert_ok(weir_option_set("device.segment_step", "2048KiB"));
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
