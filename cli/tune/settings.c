#include "cli/tune/settings.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "lib/config/value.h"

static const weir_value_type any_amount = {.number = WEIR_NUMBER_BYTES, .most = PTRDIFF_MAX, .takes_share = true};

settings_name settings_lower(const char *name)
{
    settings_name lower = {""};
    for (size_t at = 0; name[at] && at + 1 < sizeof lower.text; at++)
        lower.text[at] = (char)tolower((unsigned char)name[at]);
    return lower;
}

bool settings_name_is(const char *name, const char *start, const char *end)
{
    const char *dot = strrchr(name, '.');
    return dot && strncmp(name, start, strlen(start)) == 0 && strcmp(dot, end) == 0;
}

static settings_name name_of(const char *scope, const char *option)
{
    settings_name name;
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

json_t *settings_size(uint64_t bytes)
{
    return json_string(weir_value_format(&any_amount, bytes).text);
}

void settings_put_size(json_t *settings, const char *scope, const char *option, uint64_t bytes)
{
    json_object_set_new(settings, name_of(scope, option).text, settings_size(bytes));
}

double settings_bytes(const char *value, uint64_t whole)
{
    size_t amount;
    if (!weir_value_parse(&any_amount, value, &amount))
        return INFINITY;
    return weir_is_share(amount) ? (double)(amount - WEIR_SHARE) / WEIR_WHOLE_SHARE * (double)whole : (double)amount;
}

void settings_split(json_t *settings, const char *prefix, const char *joined)
{
    for (const char *at = joined; *at;) {
        size_t length = strcspn(at, ",");
        size_t name_length = strcspn(at, "=,");
        settings_name name;
        snprintf(name.text, sizeof name.text, "%s%.*s", prefix, (int)name_length, at);
        if (name_length < length)
            json_object_set_new(settings, settings_lower(name.text).text,
                                json_stringn(at + name_length + 1, length - name_length - 1));
        at += length + (at[length] == ',');
    }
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
