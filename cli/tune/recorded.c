#include "cli/tune/recorded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"

static void note(const char *path, const char *what, json_t *options)
{
    char *list = settings_join(options);
    if (*list)
        command_say("%s: %s: %.*s", path, what, (int)strlen(list) - 1, list);
    free(list);
}

static bool has_percentage(json_t *options)
{
    char *list = settings_join(options);
    bool found = strchr(list, '%') != NULL;
    free(list);
    return found;
}

static void find_programs_options(const trace *played, json_t *fixed, json_t *changed)
{
    settings_split(fixed, "", played->program_options);
    for (const trace_call *call = played->calls; call < played->calls + played->call_count; call++) {
        char prefix[80] = "";
        if (call->action == TRACE_CREATE)
            snprintf(prefix, sizeof prefix, "arena.%s.", played->arenas[call->arena].name);
        if (trace_action_stands_alone(call->action))
            settings_split(call->action == TRACE_SET ? changed : fixed, prefix, played->labels[call->label]);
    }
}

/* A percentage was recorded in bytes. */
static bool is_in_force(const char *name, const char *recorded)
{
    weir_option_attributes now = {.struct_size = sizeof now};
    return weir_option_info(name, &now) == WEIR_OK &&
           (strcmp(now.value, recorded) == 0 || strchr(now.value, '%') ||
            (strchr(now.value, 'B') && settings_bytes(recorded, 0) == settings_bytes(now.value, 0)));
}

static json_t *growth_in(json_t *options)
{
    json_t *found = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(options, name, value)
    {
        if (settings_name_is(name, "", ".growth"))
            json_object_set(found, name, value);
    }
    return found;
}

/* Options that were tuned for one growth do not suit the other. */
static void keep_recorded_growth(tune_job *job, size_t index, json_t *fixed)
{
    json_t *recorded = json_object();
    settings_split(recorded, "", job->traces[index].options);
    json_t *growth = growth_in(recorded);
    const char *name;
    json_t *value;
    json_object_foreach(fixed, name, value)
    {
        json_object_del(growth, name);
    }
    note(job->paths[index], "this was recorded, and is kept unless you set a growth", growth);
    json_object_update_missing(job->present, growth);
    json_decref(growth);
    json_decref(recorded);
}

static void note_lapsed_options(const tune_job *job, size_t index, json_t *fixed)
{
    json_t *recorded = json_object();
    json_t *lapsed = json_object();
    json_t *now = json_copy(job->present);
    json_object_update(now, fixed);
    settings_split(now, "", "init=lazy");
    settings_split(recorded, "", job->traces[index].options);
    char *conf = settings_join(now);
    if (weir_init(conf) == WEIR_OK) {
        const char *name;
        json_t *value;
        json_object_foreach(recorded, name, value)
        {
            if (!is_in_force(name, json_string_value(value)))
                json_object_set(lapsed, name, value);
        }
    }
    weir_shutdown();
    note(job->paths[index], "these options were recorded but are not in force now, and are left out", lapsed);
    free(conf);
    json_decref(now);
    json_decref(lapsed);
    json_decref(recorded);
}

static void skip(tune_job *job, const trace_arena *arena, const char *reason)
{
    settings_name name = settings_lower(arena->name);
    if (!json_object_get(job->skipped, name.text))
        command_say("the arena '%s' is not tuned, since %s", arena->name, reason);
    json_object_set_new(job->skipped, name.text, json_true());
}

static bool is_valid(const char *arena)
{
    char name[96];
    weir_option_attributes option = {.struct_size = sizeof option};
    snprintf(name, sizeof name, "arena.%s.initial", arena);
    return !strpbrk(arena, ". ") && weir_option_info(name, &option) == WEIR_OK;
}

/* `kinds` holds the kind of each name so far, in all the traces. */
static void find_skipped_arenas(tune_job *job, const trace *played, json_t *kinds)
{
    json_t *uncreated = json_object();
    for (const trace_arena *arena = played->arenas; arena < played->arenas + played->arena_count; arena++) {
        if (!arena->name[0])
            continue;
        settings_name name = settings_lower(arena->name);
        const json_t *kind = json_object_get(kinds, name.text);
        if (!is_valid(arena->name))
            skip(job, arena, "weir does not allow that name");
        else if (kind && json_integer_value(kind) != arena->kind)
            skip(job, arena, "arenas of several kinds have that name");
        else if (json_object_get(uncreated, name.text))
            skip(job, arena, "several devices have it at once");
        json_object_set_new(kinds, name.text, json_integer(arena->kind));
        if (!arena->is_created)
            json_object_set_new(uncreated, name.text, json_true());
    }
    json_decref(uncreated);
}

void recorded_examine(tune_job *job)
{
    json_t *kinds = json_object();
    bool has_shares = has_percentage(job->present);
    uint64_t largest = 0;
    json_t *chosen_growth = growth_in(job->present);
    for (size_t index = 0; index < job->trace_count; index++) {
        const trace *played = &job->traces[index];
        json_t *fixed = json_object();
        json_t *changed = json_object();
        find_programs_options(played, fixed, changed);
        note(job->paths[index], "the program sets these in its code, where no file can change them", fixed);
        note(job->paths[index], "the program changes these while it runs, and so does each replay", changed);
        if (json_object_size(chosen_growth) == 0)
            keep_recorded_growth(job, index, fixed);
        note_lapsed_options(job, index, fixed);
        find_skipped_arenas(job, played, kinds);
        has_shares |= has_percentage(fixed) || has_percentage(changed);
        for (int device = 0; device < played->device_count; device++)
            largest = played->device_bytes[device] > largest ? played->device_bytes[device] : largest;
        json_object_update(job->fixed, fixed);
        json_decref(changed);
        json_decref(fixed);
    }
    job->whole_device = has_shares ? largest : 0;
    json_decref(chosen_growth);
    json_decref(kinds);
}
