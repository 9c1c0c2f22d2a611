#include "lib/observe/choices.h"

#include <stdio.h>
#include <string.h>

#include "lib/observe/watch.h"

void weir_choices_record_trim(const weir_arena *arena, size_t keep)
{
    weir_trace_place place = weir_watch_place(arena);
    weir_record_trim(&place, keep);
}

static void record_option(weir_trace_record type, const weir_key *key, size_t value)
{
    weir_record_option(type, weir_key_format(key).text, weir_value_format(key->option->type, value).text);
}

static const weir_setting *find_twin(const weir_settings *settings, const weir_setting *setting)
{
    for (size_t index = 0; index < settings->count; index++) {
        if (settings->entries[index].source == setting->source &&
            weir_key_equals(&settings->entries[index].key, &setting->key))
            return &settings->entries[index];
    }
    return NULL;
}

/* A replay has its own machine and output, and does not keep the program's pace. */
static bool shapes_a_replay(const weir_option *option)
{
    if (option->kinds != 0)
        return option->offset != offsetof(weir_arena_config, release_after);
    return option->offset == offsetof(weir_config, nonblocking) ||
           option->offset == offsetof(weir_config, ranks_per_device);
}

bool weir_choice_is_replayed(const weir_settings *settings, const weir_option *option, weir_scope scope)
{
    const weir_setting *setting = weir_settings_find(settings, option, scope);
    return setting && shapes_a_replay(option) &&
           (setting->source == WEIR_FROM_CREATION ||
            (setting->source == WEIR_FROM_PROGRAM && !weir_is_share(setting->value)));
}

void weir_choices_record_options(const weir_settings *settings, const weir_arena *arena, const weir_arena_config *base)
{
    weir_key key = {.kind = arena->name[0] ? WEIR_NO_KIND : (int)arena->kind, .device = arena->device};
    weir_scope scope = weir_arena_scope(arena);
    memcpy(key.arena, arena->name, sizeof key.arena);
    for (key.option = weir_options; weir_is_recording() && key.option->name; key.option++) {
        if (!weir_option_applies(key.option, arena->kind) || weir_choice_is_replayed(settings, key.option, scope))
            continue;
        size_t value = weir_option_value(key.option, &arena->config);
        bool inherits = base && weir_option_is_inherited(key.option);
        if (value != (inherits ? weir_option_value(key.option, base) : weir_option_default(key.option)))
            record_option(WEIR_TRACE_OPTION, &key, value);
    }
}

void weir_choices_record_start(const weir_settings *settings)
{
    for (size_t index = 0; weir_is_recording() && index < settings->count; index++) {
        const weir_setting *setting = &settings->entries[index];
        if (setting->source == WEIR_FROM_PROGRAM && shapes_a_replay(setting->key.option))
            record_option(WEIR_TRACE_PROGRAM_OPTION, &setting->key, setting->value);
    }
}

/* The options at the start are recorded by device, and in a replay those would hide a change to the whole kind. */
static void record_for_each_device(const weir_settings *settings, const weir_setting *changed)
{
    weir_key key = changed->key;
    if (key.arena[0] || key.device != WEIR_NO_DEVICE)
        return;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        key.device = arena->device;
        if (!arena->name[0] && key.device != WEIR_NO_DEVICE &&
            weir_settings_find(settings, key.option, (weir_scope){(int)arena->kind, key.device, "", NULL}) == changed)
            record_option(WEIR_TRACE_SET, &key, changed->value);
    }
}

void weir_choices_record_change(const weir_settings *before, const weir_settings *after)
{
    for (size_t index = 0; weir_is_recording() && index < after->count; index++) {
        const weir_setting *setting = &after->entries[index];
        const weir_setting *old = find_twin(before, setting);
        if (!shapes_a_replay(setting->key.option) || (old && old->value == setting->value))
            continue;
        /* Any other can only have changed because the default arenas that it reaches are still to come. */
        bool is_a_call = setting->key.option->live || setting->key.arena[0];
        record_option(is_a_call ? WEIR_TRACE_SET : WEIR_TRACE_PROGRAM_OPTION, &setting->key, setting->value);
        if (is_a_call)
            record_for_each_device(after, setting);
    }
}

void weir_choices_record_creation(const weir_arena *arena)
{
    char conf[WEIR_RECORD_MAX_CONF] = "";
    weir_trace_place place = weir_watch_place(arena);
    for (size_t index = 0, length = 0; weir_is_recording() && index < arena->creation.count && length < sizeof conf;
         index++) {
        const weir_setting *setting = &arena->creation.entries[index];
        const weir_option *option = setting->key.option;
        if (shapes_a_replay(option))
            length += (size_t)snprintf(conf + length, sizeof conf - length, "%s%s=%s", length ? "," : "", option->name,
                                       weir_value_format(option->type, setting->value).text);
    }
    weir_record_creation(&place, conf);
}

void weir_choices_record_destruction(const weir_arena *arena)
{
    weir_trace_place place = weir_watch_place(arena);
    weir_record_destruction(&place);
}
