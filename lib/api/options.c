/* options.c: the exported functions that set and describe options. */
#include <stdio.h>
#include <string.h>

#include "lib/api/arguments.h"
#include "lib/arena/arena.h"
#include "lib/arena/trim.h"
#include "lib/backend/backend.h"
#include "lib/config/sources.h"
#include "lib/debug/quarantine.h"
#include "lib/observe/choices.h"
#include "lib/runtime/idle.h"
#include "lib/runtime/runtime.h"
#include "lib/supply/share.h"

/* Each device can stand in the way once, and other threads may take back what a trim gave. */
enum {
    MAX_TRIMS = 4 * WEIR_MAX_DEVICES
};

/* One of `conf` and `name` is NULL. */
typedef struct {
    const char *conf;
    const char *name;
    const char *value;
    bool adds_user;
} change;

static weir_status propose(const change *wanted, weir_proposal *next)
{
    weir_key key;
    WEIR_TRY(weir_proposal_begin(next));
    WEIR_TRY(weir_settings_read_string(&next->settings, wanted->conf, WEIR_FROM_PROGRAM, NULL));
    if (wanted->name) {
        WEIR_TRY(weir_key_parse(wanted->name, &key));
        WEIR_TRY(weir_settings_add(&next->settings, &key, wanted->value, WEIR_FROM_PROGRAM, 0));
    }
    return weir_proposal_finish(next, weir_runtime_stage() != WEIR_STAGE_STOPPED);
}

static weir_status try_change(const change *wanted, weir_retuning *outcome)
{
    weir_proposal next;
    WEIR_TRY(weir_runtime_lock());
    weir_status status = propose(wanted, &next);
    bool in_use = weir_runtime_stage() != WEIR_STAGE_STOPPED;
    if (status == WEIR_OK && in_use)
        status = weir_proposal_apply(&next, outcome);
    if (status == WEIR_OK && in_use)
        weir_choices_record_change(&weir_proposal_in_force()->settings, &next.settings);
    if (status == WEIR_OK && wanted->adds_user)
        status = weir_runtime_add_user(&next);
    return weir_runtime_unlock(weir_proposal_end(&next, status, true));
}

static bool counts_towards(const weir_arena *arena, const weir_key *limit)
{
    if (limit->arena[0])
        return strcmp(limit->arena, arena->name) == 0;
    return (int)arena->kind == limit->kind && (limit->device == WEIR_NO_DEVICE || limit->device == arena->device);
}

/* A limit that the live blocks alone would pass is not worth a trim. */
static bool is_within_reach(const weir_retuning *obstacle)
{
    size_t spare = 0;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        if (counts_towards(arena, &obstacle->limit))
            spare += weir_excess(weir_supply_held(&arena->supply), weir_arena_usage(arena).live_bytes);
    }
    return spare >= obstacle->excess;
}

static weir_status trim_away(const weir_retuning *obstacle, size_t *released)
{
    weir_status status = WEIR_OK;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        size_t held = weir_supply_held(&arena->supply);
        size_t keep = weir_excess(held, weir_excess(obstacle->excess, *released));
        if (status == WEIR_OK && counts_towards(arena, &obstacle->limit) && keep < held) {
            weir_quarantine_flush(arena);
            status = weir_arena_trim_to(arena, keep, released);
        }
    }
    return status;
}

/* Trimming can wait for a device, so it happens between attempts, with the mutex free. A refusal only counts if no
 * other thread had a segment on its way meanwhile. */
static weir_status change_with_trims(const change *wanted, weir_retuning *outcome)
{
    for (unsigned trims = 0;; trims++) {
        uint64_t moves = weir_ledgers_foreign_moves();
        if (trims > 0)
            weir_ledgers_wait_until_still();
        *outcome = (weir_retuning){.may_retune = !wanted->adds_user};
        weir_status status = try_change(wanted, outcome);
        if (outcome->excess == 0 || trims == MAX_TRIMS)
            return status;
        size_t released = 0;
        if (is_within_reach(outcome))
            WEIR_TRY(trim_away(outcome, &released));
        if (released == 0 && trims > 0 && moves == weir_ledgers_foreign_moves())
            return status;
    }
}

static weir_status make_change(const change *wanted)
{
    weir_retuning outcome;
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(change_with_trims(wanted, &outcome));
    if (outcome.changed == weir_arena_option_at(offsetof(weir_arena_config, cache_limit))) {
        for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));)
            weir_arena_shed(arena, arena->clean);
    }
    /* After release_after=never, no release is left running. */
    if (outcome.changed == weir_arena_option_at(offsetof(weir_arena_config, release_after))) {
        weir_idle_pause();
        weir_idle_resume();
    }
    return WEIR_OK;
}

weir_status weir_init(const char *conf)
{
    return make_change(&(change){.conf = conf, .adds_user = true});
}

weir_status weir_shutdown(void)
{
    return weir_runtime_drop_user();
}

weir_status weir_option_set(const char *name, const char *value)
{
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(value);
    return make_change(&(change){.name = name, .value = value});
}

static void describe_source(const weir_proposal *current, const weir_setting *setting, weir_option_attributes *out)
{
    static const char *const names[] = {[WEIR_FROM_CREATION] = "weir_arena_create",
                                        [WEIR_FROM_PROGRAM] = "program",
                                        [WEIR_FROM_ENVIRONMENT] = "WEIR_CONF"};
    if (setting && setting->source == WEIR_FROM_FILE)
        snprintf(out->source, sizeof out->source, "%s:%u", current->file.text, setting->line);
    else
        snprintf(out->source, sizeof out->source, "%s", setting ? names[setting->source] : "default");
}

static weir_status describe_share(const weir_proposal *current, const weir_setting *setting, weir_scope scope,
                                  weir_option_attributes *out)
{
    weir_portion portion;
    int device = scope.device == WEIR_NO_DEVICE ? 0 : scope.device;
    if (!setting || !weir_is_share(setting->value) || scope.kind == WEIR_NO_KIND ||
        weir_runtime_stage() != WEIR_STAGE_RUNNING || device >= weir_driver.device_count)
        return WEIR_OK;
    WEIR_TRY(weir_share_resolve(&current->config, setting->key.option, setting->value, (weir_kind)scope.kind, device,
                                &portion));
    out->share_bytes = portion.bytes;
    out->share_ranks = portion.ranks;
    return WEIR_OK;
}

/* The runtime's mutex keeps the arena from being closed. */
static weir_scope scope_named_by(const weir_key *key)
{
    weir_arena *arena = weir_arena_visit_named(key->arena);
    if (!arena)
        return (weir_scope){key->kind, key->device, key->arena, NULL};
    weir_arena_end_visit(arena);
    return weir_arena_scope(arena);
}

static weir_status describe(const weir_proposal *current, const weir_key *key, weir_option_attributes *out)
{
    const weir_option *option = key->option;
    weir_scope scope = scope_named_by(key);
    const weir_setting *setting = weir_settings_find(&current->settings, option, scope);
    *out = (weir_option_attributes){.default_value = option->fallback,
                                    .accepts = option->type->expected,
                                    .meaning = option->meaning,
                                    .can_change = option->live};
    if (!setting || option->names_file)
        snprintf(out->value, sizeof out->value, "%s",
                 setting && setting->path.text[0] ? setting->path.text : option->fallback);
    else
        snprintf(out->value, sizeof out->value, "%s", weir_value_format(option->type, setting->value).text);
    describe_source(current, setting, out);
    return describe_share(current, setting, scope, out);
}

static weir_status look_up(const char *name, weir_option_attributes *attributes)
{
    weir_key key;
    weir_proposal current;
    WEIR_TRY(weir_key_parse(name, &key));
    WEIR_TRY(weir_runtime_lock());
    weir_status status = weir_proposal_current(&current);
    if (status == WEIR_OK)
        status = describe(&current, &key, attributes);
    return weir_runtime_unlock(weir_proposal_end(&current, status, false));
}

weir_status weir_option_info(const char *name, weir_option_attributes *attributes)
{
    weir_option_attributes found;
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(attributes);
    WEIR_TRY(weir_check_struct_size(attributes->struct_size, WEIR_END_OF(weir_option_attributes, share_ranks)));
    WEIR_TRY(look_up(name, &found));
    found.struct_size = attributes->struct_size;
    memcpy(attributes, &found, weir_min(found.struct_size, sizeof found));
    return WEIR_OK;
}

weir_status weir_option_get(const char *name, char *value, size_t capacity)
{
    weir_option_attributes found;
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(value);
    WEIR_TRY(look_up(name, &found));
    size_t needed = strlen(found.value) + 1;
    if (needed > capacity)
        return weir_fail(WEIR_ERR_INVALID, "the value of '%s' needs %zu bytes, but the buffer has %zu", name, needed,
                         capacity);
    memcpy(value, found.value, needed);
    return WEIR_OK;
}

const char *weir_option_name(size_t index)
{
    static _Thread_local weir_key_text name;
    weir_key key;
    bool found = weir_key_at(index, &key);
    if (!found && weir_runtime_lock() == WEIR_OK) {
        weir_proposal current;
        found = weir_proposal_current(&current) == WEIR_OK &&
                weir_settings_narrow_key_at(&current.settings, index - weir_key_count(), &key);
        weir_runtime_unlock(weir_proposal_end(&current, WEIR_OK, false));
    }
    if (!found)
        return NULL;
    name = weir_key_format(&key);
    return name.text;
}
