#include "lib/config/options.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "lib/base/status.h"

#define WORDS(...)                                                                                                     \
    .words = (const weir_word[])                                                                                       \
    {                                                                                                                  \
        __VA_ARGS__,                                                                                                   \
        {                                                                                                              \
            NULL, 0                                                                                                    \
        }                                                                                                              \
    }
#define ANY_SIZE .number = WEIR_NUMBER_BYTES, .most = WEIR_AUTO - 1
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
static const weir_value_type type_device_count = {"a number from 1 to 64", .number = WEIR_NUMBER_COUNT, .least = 1,
                                                  .most = WEIR_MAX_DEVICES};
static const weir_value_type type_size = {"a size such as 512MiB, at most 64TiB", .number = WEIR_NUMBER_BYTES,
                                          .most = WEIR_MAX_BYTES};
static const weir_value_type type_bound = {"a size below 2^64 such as 8GiB, or unlimited",
                                           WORDS({"unlimited", WEIR_UNLIMITED}), ANY_SIZE};
static const weir_value_type type_budget = {"a size below 2^64 such as 256MiB, auto or unlimited",
                                            WORDS({"auto", WEIR_AUTO}, {"unlimited", WEIR_UNLIMITED}), ANY_SIZE};
static const weir_value_type type_step = {"a power of two from 64KiB to 64GiB", .number = WEIR_NUMBER_BYTES,
                                          .least = 64 * WEIR_KIB, .most = 64 * WEIR_GIB, .power_of_two = true};

typedef struct {
    const char *name;
    const weir_value_type *type;
    const char *fallback;
    size_t offset;
} option;

/* Both tables end with a NULL name. */
static const option process_options[] = {
#define WEIR_OPTION(name, field, type, fallback) {name, &type_##type, fallback, offsetof(weir_config, field)},
#define WEIR_KIND_OPTION(prefix, kind, field, type, fallback)                                                          \
    {#prefix "." #field, &type_##type, fallback,                                                                       \
     offsetof(weir_config, kinds[kind]) + offsetof(weir_arena_config, field)},
#define WEIR_ARENA_OPTION(field, type, fallback)                                                                       \
    WEIR_KIND_OPTION(device, WEIR_DEVICE, field, type, fallback)                                                       \
    WEIR_KIND_OPTION(managed, WEIR_MANAGED, field, type, fallback)                                                     \
    WEIR_KIND_OPTION(pinned, WEIR_PINNED, field, type, fallback)                                                       \
    WEIR_KIND_OPTION(host, WEIR_HOST, field, type, fallback)
#include "lib/config/options.def"
    {NULL, NULL, NULL, 0}};

static const option arena_options[] = {
#define WEIR_OPTION(name, field, type, fallback)
#define WEIR_ARENA_OPTION(field, type, fallback) {#field, &type_##type, fallback, offsetof(weir_arena_config, field)},
#define WEIR_KIND_OPTION(prefix, kind, field, type, fallback) WEIR_ARENA_OPTION(field, type, fallback)
#include "lib/config/options.def"
    {NULL, NULL, NULL, 0}};

static size_t *field_of(const void *target, const option *row)
{
    return (size_t *)((const char *)target + row->offset);
}

/* Levenshtein distance. `known` is one of the names above, so it is short. */
static size_t edit_distance(const char *typed, const char *known)
{
    size_t row[64];
    size_t length = weir_min(strlen(known), WEIR_COUNT(row) - 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)*typed) != known[j - 1]);
            diagonal = row[j];
            row[j] = weir_min(replaced, weir_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearest_name(const option *table, const char *name)
{
    const char *nearest = table->name;
    size_t least = SIZE_MAX;
    for (const option *row = table; row->name; row++) {
        const char *dot = strchr(row->name, '.');
        if (dot && strcasecmp(dot + 1, name) == 0)
            return row->name;
        size_t distance = edit_distance(name, row->name);
        if (distance < least) {
            least = distance;
            nearest = row->name;
        }
    }
    return nearest;
}

static weir_status find_option(const option *table, const char *name, const option **found)
{
    for (*found = table; (*found)->name; ++*found) {
        if (strcasecmp((*found)->name, name) == 0)
            return WEIR_OK;
    }
    return weir_fail(WEIR_ERR_CONFIG, "unknown option '%.80s'; the nearest name is '%s'", name,
                     nearest_name(table, name));
}

static weir_status set_option(const option *table, void *target, const char *name, const char *value)
{
    const option *row;
    WEIR_TRY(find_option(table, name, &row));
    if (*value == '\0')
        return weir_fail(WEIR_ERR_CONFIG, "option '%s' has no value; expected %s", row->name, row->type->expected);
    if (!weir_value_parse(row->type, value, field_of(target, row)))
        return weir_fail(WEIR_ERR_CONFIG, "option '%s' cannot be '%.80s'; expected %s", row->name, value,
                         row->type->expected);
    return WEIR_OK;
}

weir_status weir_config_set(void *target, const char *name, const char *value)
{
    return set_option(process_options, target, name, value);
}

weir_status weir_arena_config_set(void *target, const char *name, const char *value)
{
    return set_option(arena_options, target, name, value);
}

void weir_config_defaults(weir_config *config)
{
    *config = (weir_config){0};
    for (const option *row = process_options; row->name; row++)
        weir_value_parse(row->type, row->fallback, field_of(config, row));
}

weir_status weir_config_get(const weir_config *config, const char *name, char *value, size_t capacity)
{
    const option *row;
    WEIR_TRY(find_option(process_options, name, &row));
    size_t length = weir_value_format(row->type, *field_of(config, row), NULL, 0);
    if (length >= capacity)
        return weir_fail(WEIR_ERR_INVALID, "the value of '%s' needs %zu bytes, but the buffer has %zu", row->name,
                         length + 1, capacity);
    weir_value_format(row->type, *field_of(config, row), value, capacity);
    return WEIR_OK;
}

weir_status weir_arena_config_check(const weir_arena_config *config, weir_kind kind, const char *owner)
{
#define WEIR_OPTION(name, field, type, fallback)
#define WEIR_ARENA_OPTION(field, type, fallback)
#define WEIR_KIND_OPTION(prefix, only_kind, field, type, fallback)                                                     \
    if (config->field && kind != (only_kind))                                                                          \
        return weir_fail(WEIR_ERR_CONFIG, "%s." #field " is only for " #prefix " memory", owner);
#include "lib/config/options.def"
    if (config->initial > config->limit)
        return weir_fail(WEIR_ERR_CONFIG, "%s.initial (%s) is more than %s.limit (%s); lower one or raise the other",
                         owner, weir_describe_size(config->initial).text, owner,
                         weir_describe_size(config->limit).text);
    if (config->growth == WEIR_GROWTH_VMM)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "%s.growth=vmm is not in this version of weir; use segments", owner);
    return WEIR_OK;
}

const char *weir_config_difference(const weir_config *a, const weir_config *b)
{
    const option *row = process_options;
    while (row->name && *field_of(a, row) == *field_of(b, row))
        row++;
    return row->name;
}

const char *weir_option_name(size_t index)
{
    return index < WEIR_COUNT(process_options) ? process_options[index].name : NULL;
}
