#include "cli/tune/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bench/workload.h"

typedef struct {
    char text[128];
} full_name;

static full_name name_of(const char *scope, const char *option)
{
    full_name name;
    snprintf(name.text, sizeof name.text, "%s.%s", scope, option);
    return name;
}

const char *settings_get(const json_t *settings, const char *scope, const char *option)
{
    return json_string_value(json_object_get(settings, name_of(scope, option).text));
}

void settings_put(json_t *settings, const char *scope, const char *option, const char *value)
{
    json_object_set_new(settings, name_of(scope, option).text, json_string(value));
}

void settings_put_size(json_t *settings, const char *scope, const char *option, uint64_t bytes)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB", "PiB"};
    char value[32];
    size_t unit = 0;
    for (; bytes > 0 && bytes % 1024 == 0 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    snprintf(value, sizeof value, "%" PRIu64 "%s", bytes, units[unit]);
    settings_put(settings, scope, option, value);
}

void settings_remove(json_t *settings, const char *scope, const char *option)
{
    json_object_del(settings, name_of(scope, option).text);
}

char *settings_join(json_t *settings)
{
    const char *name;
    json_t *value;
    size_t capacity = 1;
    json_object_foreach(settings, name, value)
    {
        capacity += strlen(name) + json_string_length(value) + 2;
    }
    char *text = resize_array(NULL, capacity, 1);
    size_t length = 0;
    *text = '\0';
    json_object_foreach(settings, name, value)
    {
        length += (size_t)snprintf(text + length, capacity - length, "%s=%s,", name, json_string_value(value));
    }
    return text;
}
