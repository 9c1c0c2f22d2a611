#include "lib/config/options.h"

#include <string.h>

#define WORDS(...)                                                                                                     \
    .words = (const weir_word[])                                                                                       \
    {                                                                                                                  \
        __VA_ARGS__,                                                                                                   \
        {                                                                                                              \
            NULL, 0                                                                                                    \
        }                                                                                                              \
    }
#define ANY_AMOUNT .number = WEIR_NUMBER_BYTES, .most = PTRDIFF_MAX, .takes_share = true
#define TRUTH_WORDS                                                                                                    \
    {"true", 1}, {"false", 0}, {"on", 1}, {"off", 0}, {"yes", 1}, {"no", 0}, {"1", 1},                                 \
    {                                                                                                                  \
        "0", 0                                                                                                         \
    }

static const weir_value_type type_backend = {"auto, cuda, hip, sycl or host",
                                             WORDS({"auto", WEIR_BACKEND_AUTO}, {"cuda", WEIR_BACKEND_CUDA},
                                                   {"hip", WEIR_BACKEND_HIP}, {"sycl", WEIR_BACKEND_SYCL},
                                                   {"host", WEIR_BACKEND_HOST})};
static const weir_value_type type_init = {
    "lazy, eager or none", WORDS({"lazy", WEIR_INIT_LAZY}, {"eager", WEIR_INIT_EAGER}, {"none", WEIR_INIT_NONE})};
static const weir_value_type type_host_allocator = {
    "auto, jemalloc or system", WORDS({"auto", WEIR_HOST_ALLOCATOR_AUTO}, {"jemalloc", WEIR_HOST_ALLOCATOR_JEMALLOC},
                                      {"system", WEIR_HOST_ALLOCATOR_SYSTEM})};
static const weir_value_type type_growth = {"segments or vmm",
                                            WORDS({"segments", WEIR_GROWTH_SEGMENTS}, {"vmm", WEIR_GROWTH_VMM})};
static const weir_value_type type_advice = {
    "none, read_mostly, prefer_device, prefer_host or accessed_by_device",
    WORDS({"none", WEIR_ARENA_ADVICE_NONE}, {"read_mostly", WEIR_ARENA_READ_MOSTLY},
          {"prefer_device", WEIR_ARENA_PREFER_DEVICE}, {"prefer_host", WEIR_ARENA_PREFER_HOST},
          {"accessed_by_device", WEIR_ARENA_ACCESSED_BY_DEVICE})};
static const weir_value_type type_boolean = {"true or false", WORDS(TRUTH_WORDS)};
static const weir_value_type type_toggle = {"on or off", WORDS({"on", 1}, {"off", 0}, TRUTH_WORDS)};
static const weir_value_type type_choice = {"auto, on or off",
                                            WORDS({"auto", WEIR_AUTO}, {"on", 1}, {"off", 0}, TRUTH_WORDS)};
static const weir_value_type type_annotate = {
    "on, early or off", WORDS({"on", WEIR_ANNOTATE_ON}, {"early", WEIR_ANNOTATE_EARLY}, {"off", WEIR_ANNOTATE_OFF})};
static const weir_value_type type_zone = {"auto, or a size up to 1MiB", WORDS({"auto", WEIR_AUTO}),
                                          .number = WEIR_NUMBER_BYTES, .most = WEIR_MIB};
static const weir_value_type type_quota = {"auto, or a size such as 1GiB, at most 64TiB", WORDS({"auto", WEIR_AUTO}),
                                           .number = WEIR_NUMBER_BYTES, .most = WEIR_MAX_BYTES};
static const weir_value_type type_device_count = {"a number from 1 to 64", .number = WEIR_NUMBER_COUNT, .least = 1,
                                                  .most = WEIR_MAX_DEVICES};
static const weir_value_type type_size = {"a size such as 512MiB, at most 64TiB", .number = WEIR_NUMBER_BYTES,
                                          .most = WEIR_MAX_BYTES};
static const weir_value_type type_amount = {"a size such as 512MiB or 10%, at most 64TiB", .number = WEIR_NUMBER_BYTES,
                                            .most = WEIR_MAX_BYTES, .takes_share = true};
static const weir_value_type type_bound = {"a size such as 8GiB or 50%, or unlimited",
                                           WORDS({"unlimited", WEIR_UNLIMITED}), ANY_AMOUNT};
static const weir_value_type type_budget = {"a size such as 256MiB or 5%, auto or unlimited",
                                            WORDS({"auto", WEIR_AUTO}, {"unlimited", WEIR_UNLIMITED}), ANY_AMOUNT};
static const weir_value_type type_duration = {"a time such as 500ms, 10s, 2min or 1h, or never",
                                              WORDS({"never", WEIR_UNLIMITED}), .number = WEIR_NUMBER_MILLISECONDS,
                                              .least = 1, .most = UINT32_MAX};
static const weir_value_type type_ranks = {"auto, or a number from 1 to 4096", WORDS({"auto", WEIR_AUTO}),
                                           .number = WEIR_NUMBER_COUNT, .least = 1, .most = 4096};
static const weir_value_type type_report = {"off or exit",
                                            WORDS({"off", WEIR_REPORT_OFF}, {"exit", WEIR_REPORT_AT_EXIT})};
static const weir_value_type type_report_format = {
    "table or json", WORDS({"table", WEIR_REPORT_AS_TABLE}, {"json", WEIR_REPORT_AS_JSON})};
static const weir_value_type type_file = {.expected = "a file's name of up to 1023 bytes"};
static const weir_value_type type_step = {"a power of two from 64KiB to 64GiB", .number = WEIR_NUMBER_BYTES,
                                          .least = 64 * WEIR_KIB, .most = 64 * WEIR_GIB, .power_of_two = true};

#define EVERY_KIND ((1U << WEIR_KINDS) - 1)
#define ONLY(kind) (1U << WEIR_##kind)
#define FIXED false
#define LIVE true

const weir_option weir_options[] = {
#define WEIR_OPTION(name, field, type, fallback, meaning)                                                              \
    {name, &type_##type, fallback, meaning, offsetof(weir_config, field), 0, false, false},
#define WEIR_FILE_OPTION(name, field, word, meaning)                                                                   \
    {name, &type_file, word, meaning, offsetof(weir_config, field), 0, false, true},
#define WEIR_ARENA_OPTION(kinds, field, type, fallback, when, meaning)                                                 \
    {#field, &type_##type, fallback, meaning, offsetof(weir_arena_config, field), kinds, when, false},
#include "lib/config/options.def"
    {0}};

static const void *read_field(const weir_option *option, const void *config)
{
    return (const char *)config + option->offset;
}

size_t weir_option_value(const weir_option *option, const void *config)
{
    return *(const size_t *)read_field(option, config);
}

size_t weir_option_default(const weir_option *option)
{
    size_t value = 0;
    weir_value_parse(option->type, option->fallback, &value);
    return value;
}

const weir_option *weir_arena_option_at(size_t offset)
{
    const weir_option *option = weir_options;
    while (option->kinds == 0 || option->offset != offset)
        option++;
    return option;
}

bool weir_option_is_inherited(const weir_option *option)
{
    return option->offset != offsetof(weir_arena_config, limit) &&
           option->offset != offsetof(weir_arena_config, initial);
}

static const weir_option *first_difference(const void *a, const void *b, bool of_arena, bool live)
{
    for (const weir_option *option = weir_options; option->name; option++) {
        if ((option->kinds != 0) != of_arena || option->live != live)
            continue;
        if (option->names_file ? strcmp(read_field(option, a), read_field(option, b)) != 0
                               : weir_option_value(option, a) != weir_option_value(option, b))
            return option;
    }
    return NULL;
}

const weir_option *weir_config_difference(const weir_config *a, const weir_config *b)
{
    return first_difference(a, b, false, false);
}

const weir_option *weir_arena_config_difference(const weir_arena_config *a, const weir_arena_config *b, bool live)
{
    return first_difference(a, b, true, live);
}
