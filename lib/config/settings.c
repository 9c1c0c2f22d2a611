#include "lib/config/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/status.h"

enum {
    MAX_SETTINGS = 2048
};

static bool looks_like_a_choice(const char *text)
{
    static const char *const words[] = {"on",   "off", "true", "false", "yes",    "no",
                                        "none", "0",   "1",    "-",     "stdout", "stderr"};
    for (size_t index = 0; index < WEIR_COUNT(words); index++) {
        if (strcasecmp(text, words[index]) == 0)
            return true;
    }
    return false;
}

static weir_status parse_value(weir_setting *setting, const char *text)
{
    const weir_option *option = setting->key.option;
    if (*text == '\0')
        return weir_fail(WEIR_ERR_CONFIG, "option '%s' has no value; expected %s", weir_key_format(&setting->key).text,
                         option->type->expected);
    if (!option->names_file && weir_value_parse(option->type, text, &setting->value))
        return WEIR_OK;
    if (option->names_file && strcasecmp(text, option->fallback) == 0)
        return WEIR_OK;
    if (option->names_file && looks_like_a_choice(text))
        return weir_fail(WEIR_ERR_CONFIG, "option '%s' takes a file's name or %s; for a file named '%s', write ./%s",
                         option->name, option->fallback, text, text);
    if (option->names_file && strlen(text) < sizeof setting->path.text) {
        memcpy(setting->path.text, text, strlen(text) + 1);
        return WEIR_OK;
    }
    return weir_fail(WEIR_ERR_CONFIG, "option '%s' cannot be '%.80s'; expected %s", weir_key_format(&setting->key).text,
                     text, option->type->expected);
}

weir_status weir_settings_add(weir_settings *settings, const weir_key *key, const char *value, weir_source source,
                              unsigned line)
{
    weir_setting setting = {.key = *key, .source = source, .line = line};
    WEIR_TRY(parse_value(&setting, value));
    for (size_t index = 0; index < settings->count; index++) {
        if (settings->entries[index].source == source && weir_key_equals(&settings->entries[index].key, key)) {
            settings->entries[index] = setting;
            return WEIR_OK;
        }
    }
    if (settings->count == MAX_SETTINGS)
        return weir_fail(WEIR_ERR_CONFIG, "option '%s' is one too many; at most %d can be set",
                         weir_key_format(key).text, MAX_SETTINGS);
    weir_setting *entries = realloc(settings->entries, (settings->count + 1) * sizeof setting);
    if (!entries)
        return weir_fail_metadata();
    entries[settings->count++] = setting;
    settings->entries = entries;
    return WEIR_OK;
}

void weir_settings_drop_source(weir_settings *settings, weir_source source)
{
    size_t kept = 0;
    for (size_t index = 0; index < settings->count; index++) {
        if (settings->entries[index].source != source)
            memmove(&settings->entries[kept++], &settings->entries[index], sizeof(weir_setting));
    }
    settings->count = kept;
}

weir_status weir_settings_copy(weir_settings *copy, const weir_settings *settings)
{
    *copy = (weir_settings){0};
    if (settings->count == 0)
        return WEIR_OK;
    copy->entries = malloc(settings->count * sizeof(weir_setting));
    if (!copy->entries)
        return weir_fail_metadata();
    memcpy(copy->entries, settings->entries, settings->count * sizeof(weir_setting));
    copy->count = settings->count;
    return WEIR_OK;
}

void weir_settings_release(weir_settings *settings)
{
    free(settings->entries);
    *settings = (weir_settings){0};
}

bool weir_settings_narrow_key_at(const weir_settings *settings, size_t index, weir_key *key)
{
    for (size_t entry = 0; entry < settings->count; entry++) {
        *key = settings->entries[entry].key;
        size_t first = 0;
        while (!weir_key_equals(&settings->entries[first].key, key))
            first++;
        if (first == entry && weir_key_is_narrow(key) && index-- == 0)
            return true;
    }
    return false;
}

weir_key weir_scope_key(weir_scope scope, const weir_option *option)
{
    weir_key key = {option, scope.kind, scope.device, ""};
    snprintf(key.arena, sizeof key.arena, "%s", scope.name);
    return key;
}

/* 0 if the setting does not reach the scope. Otherwise the higher rank wins. */
static unsigned rank_of(const weir_setting *setting, weir_scope scope)
{
    enum {
        BY_NAME = 2 * (WEIR_FROM_ENVIRONMENT + 1)
    };
    const weir_key *key = &setting->key;
    unsigned rank = 1 + 2 * (unsigned)setting->source;
    if (key->option->kinds == 0)
        return rank;
    if (key->arena[0])
        return strcasecmp(key->arena, scope.name) == 0 ? rank + BY_NAME : 0;
    if (key->kind != scope.kind || (scope.name[0] && !weir_option_is_inherited(key->option)))
        return 0;
    return key->device == WEIR_NO_DEVICE ? rank : key->device == scope.device ? rank + 1 : 0;
}

const weir_setting *weir_settings_find(const weir_settings *settings, const weir_option *option, weir_scope scope)
{
    const weir_settings *lists[] = {settings, scope.creation};
    const weir_setting *winner = NULL;
    unsigned highest = 0;
    for (size_t list = 0; list < WEIR_COUNT(lists) && lists[list]; list++) {
        for (size_t index = 0; index < lists[list]->count; index++) {
            const weir_setting *setting = &lists[list]->entries[index];
            unsigned rank = setting->key.option == option ? rank_of(setting, scope) : 0;
            if (rank > highest) {
                highest = rank;
                winner = setting;
            }
        }
    }
    return winner;
}

static void fill(const weir_settings *settings, weir_scope scope, bool of_arena, void *config)
{
    for (const weir_option *option = weir_options; option->name; option++) {
        if ((option->kinds != 0) != of_arena)
            continue;
        const weir_setting *setting = weir_settings_find(settings, option, scope);
        if (option->names_file)
            *(weir_path *)weir_option_field(option, config) = setting ? setting->path : (weir_path){""};
        else
            *(size_t *)weir_option_field(option, config) = setting ? setting->value : weir_option_default(option);
    }
}

void weir_settings_for_arena(const weir_settings *settings, weir_scope scope, weir_arena_config *config)
{
    *config = (weir_arena_config){0};
    fill(settings, scope, true, config);
}

void weir_settings_for_process(const weir_settings *settings, weir_config *config)
{
    fill(settings, (weir_scope){WEIR_NO_KIND, WEIR_NO_DEVICE, "", NULL}, false, config);
    for (int kind = 0; kind < WEIR_KINDS; kind++)
        weir_settings_for_arena(settings, (weir_scope){kind, WEIR_NO_DEVICE, "", NULL}, &config->kinds[kind]);
}
