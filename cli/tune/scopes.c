#include "cli/tune/scopes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/support.h"
#include "cli/command.h"

#define LARGEST_STEP (UINT64_C(1) << 30)

static const char *const tuned_options[] = {"initial", "cache_limit", "segment_step", NULL};
const recipe default_recipe = {0, INFINITY, 0};

bool is_tuned_option(const char *name)
{
    const char *dot = strrchr(name, '.');
    for (size_t option = 0; dot && tuned_options[option]; option++) {
        if (strcmp(dot + 1, tuned_options[option]) == 0)
            return true;
    }
    return false;
}

/* Ranks that each use one device must share a section, since another run may give them other devices. */
static bool has_sections_by_device(const tune_job *job, weir_kind kind)
{
    for (const trace *each = job->traces; each < job->traces + job->trace_count; each++) {
        size_t devices = 0;
        for (const trace_arena *arena = each->arenas; arena < each->arenas + each->arena_count; arena++)
            devices += arena->kind == kind && !arena->name[0] && arena->peak_live_bytes > 0;
        if (devices > 1)
            return true;
    }
    return false;
}

static tune_scope scope_of(const trace_arena *arena, bool by_device)
{
    tune_scope scope = {.kind = arena->kind, .peak_live_bytes = arena->peak_live_bytes};
    snprintf(scope.name, sizeof scope.name, "%.79s", settings_lower(trace_arena_section(arena, by_device).text).text);
    if (!arena->name[0] && !by_device && arena->device >= 0)
        scope.devices = UINT64_C(1) << arena->device;
    return scope;
}

static tune_scope *add_scope(tune_scope *scopes, size_t *count, tune_scope added)
{
    for (tune_scope *known = scopes; known < scopes + *count; known++) {
        if (strcmp(known->name, added.name) == 0) {
            known->devices |= added.devices;
            if (added.peak_live_bytes > known->peak_live_bytes)
                known->peak_live_bytes = added.peak_live_bytes;
            return scopes;
        }
    }
    scopes = resize_array(scopes, *count + 1, sizeof *scopes);
    scopes[(*count)++] = added;
    return scopes;
}

tune_scope *scopes_find(const tune_job *job, weir_kind kind, size_t *count)
{
    tune_scope *scopes = resize_array(NULL, 1, sizeof *scopes);
    bool by_device = has_sections_by_device(job, kind);
    *count = 0;
    for (const trace *each = job->traces; each < job->traces + job->trace_count; each++) {
        for (const trace_arena *arena = each->arenas; arena < each->arenas + each->arena_count; arena++) {
            if (arena->kind == kind && arena->peak_live_bytes > 0 &&
                !json_object_get(job->skipped, settings_lower(arena->name).text))
                scopes = add_scope(scopes, count, scope_of(arena, by_device));
        }
    }
    return scopes;
}

bool scopes_shed(const tune_scope scopes[], size_t count, const json_t *settings)
{
    for (size_t index = 0; index < count; index++) {
        const char *value = settings_get(settings, scopes[index].name, "cache_limit");
        if (value && strcmp(value, "unlimited") != 0)
            return true;
    }
    return false;
}

static uint64_t whole_pages(const tune_scope *scope, double share)
{
    return (uint64_t)ceil(fmax(share, 0) * (double)scope->peak_live_bytes / DRIVER_PAGE) * DRIVER_PAGE;
}

/* The user's value for one device would hide the kind's. */
static void remove_narrower(const tune_scope *scope, json_t *settings)
{
    for (int device = 0; device < 64; device++) {
        char name[sizeof scope->name + 8];
        if (!(scope->devices >> device & 1))
            continue;
        snprintf(name, sizeof name, "%s.%d", scope->name, device);
        for (size_t option = 0; tuned_options[option]; option++)
            settings_remove(settings, name, tuned_options[option]);
    }
}

static bool is_set_in(const json_t *settings, const tune_scope *scope, const char *option)
{
    bool is_named = strncmp(scope->name, "arena.", strlen("arena.")) == 0;
    return settings_get(settings, scope->name, option) ||
           (!is_named && settings_get(settings, command_kind_names[scope->kind], option));
}

/* The narrowest setting, or NULL. A kind's section is judged by its first device. */
static const char *growth_of(const json_t *settings, const tune_scope *scope)
{
    char narrower[sizeof scope->name + 8] = "";
    if (scope->devices)
        snprintf(narrower, sizeof narrower, "%s.%d", scope->name, __builtin_ctzll(scope->devices));
    const char *const sections[] = {narrower, scope->name, command_kind_names[scope->kind]};
    const char *growth = NULL;
    for (size_t index = 0; !growth && index < sizeof sections / sizeof *sections; index++)
        growth = settings_get(settings, sections[index], "growth");
    return growth;
}

static bool maps_pages(const tune_job *job, const tune_scope *scope, const json_t *settings)
{
    const char *growth = growth_of(job->fixed, scope) ? growth_of(job->fixed, scope) : growth_of(settings, scope);
    return growth && strcmp(growth, "vmm") == 0;
}

void scope_apply(const tune_job *job, const tune_scope *scope, recipe values, json_t *settings)
{
    uint64_t initial = whole_pages(scope, values.initial);
    if (scope->kind == WEIR_DEVICE && job->capacity > 0 && initial > job->capacity)
        initial = job->capacity;
    uint64_t step = DRIVER_PAGE;
    while (step < whole_pages(scope, values.segment_step) && step < LARGEST_STEP)
        step *= 2;

    remove_narrower(scope, settings);
    settings_put_size(settings, scope->name, "initial", initial);
    /* To drop pages and make them again is no faster than to move them, but a whole batch would count as one call. */
    if (isinf(values.cache_limit) || maps_pages(job, scope, settings))
        settings_put(settings, scope->name, "cache_limit", "unlimited");
    else
        settings_put_size(settings, scope->name, "cache_limit", whole_pages(scope, values.cache_limit));
    settings_put_size(settings, scope->name, "segment_step", step);
    for (size_t option = 0; tuned_options[option]; option++) {
        if (is_set_in(job->fixed, scope, tuned_options[option]))
            settings_remove(settings, scope->name, tuned_options[option]);
    }
}

bool scope_has_set_growth(const tune_job *job, const tune_scope *scope)
{
    return is_set_in(job->fixed, scope, "growth") || is_set_in(job->present, scope, "growth");
}
