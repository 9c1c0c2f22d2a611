#include "lib/runtime/proposal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/config/conflicts.h"
#include "lib/config/sources.h"
#include "lib/observe/watch.h"
#include "lib/runtime/idle.h"
#include "lib/supply/share.h"

static weir_proposal in_force;
static bool adopted;

const weir_proposal *weir_proposal_in_force(void)
{
    return adopted ? &in_force : NULL;
}

static weir_review review_of(const weir_proposal *proposal, bool in_use)
{
    return (weir_review){&proposal->settings, proposal->file.text, in_use};
}

weir_status weir_proposal_finish(weir_proposal *next, bool in_use)
{
    if (!in_use) {
        weir_settings_drop_source(&next->settings, WEIR_FROM_ENVIRONMENT);
        weir_status status =
            weir_settings_read_string(&next->settings, getenv("WEIR_CONF"), WEIR_FROM_ENVIRONMENT, NULL);
        if (status != WEIR_OK) {
            weir_prefix_error("WEIR_CONF");
            return status;
        }
    }
    weir_settings_for_process(&next->settings, &next->config);
    return weir_review_all(review_of(next, in_use));
}

weir_status weir_proposal_begin(weir_proposal *next)
{
    *next = in_force;
    WEIR_TRY(weir_settings_copy(&next->settings, &in_force.settings));
    const char *path = adopted ? NULL : getenv("WEIR_CONF_FILE");
    if (!path || !*path)
        return WEIR_OK;
    snprintf(next->file.text, sizeof next->file.text, "%s", path);
    return weir_settings_read_file(&next->settings, path);
}

weir_status weir_proposal_current(weir_proposal *next)
{
    WEIR_TRY(weir_proposal_begin(next));
    return adopted ? WEIR_OK : weir_proposal_finish(next, false);
}

void weir_proposal_forget(void)
{
    weir_settings_release(&in_force.settings);
    in_force = (weir_proposal){0};
    adopted = false;
}

weir_status weir_proposal_end(weir_proposal *next, weir_status status, bool adopts)
{
    if (status != WEIR_OK || !adopts) {
        weir_settings_release(&next->settings);
        return status;
    }
    weir_settings_release(&in_force.settings);
    in_force = *next;
    adopted = true;
    return WEIR_OK;
}

/* An arena's options with every percentage in bytes. */
typedef struct {
    weir_arena_config config;
    unsigned sharers; /* How many ranks divide the limit. */
} resolved;

static weir_status resolve(const weir_proposal *chosen, weir_scope scope, resolved *out)
{
    weir_settings_for_arena(&chosen->settings, scope, &out->config);
    out->sharers = 1;
    for (const weir_option *option = weir_options; option->name; option++) {
        size_t *value = option->kinds ? weir_option_field(option, &out->config) : NULL;
        weir_portion portion;
        if (!value || !weir_is_share(*value))
            continue;
        WEIR_TRY(weir_share_resolve(&chosen->config, option, *value, (weir_kind)scope.kind, scope.device, &portion));
        *value = portion.bytes;
        out->sharers = value == &out->config.limit ? portion.ranks : out->sharers;
    }
    return WEIR_OK;
}

/* A default arena's limit is that of its kind and device. Pinned memory has one for the process too. */
static weir_status stage_limits(const weir_proposal *chosen, weir_arena *arena, const resolved *options,
                                weir_ledger **staged)
{
    weir_ledger_stage(staged, arena->name[0] ? &arena->supply.ledger : arena->supply.ledger.parent,
                      options->config.limit, options->sharers);
    if (arena->kind != WEIR_PINNED || arena->device != 0 || arena->name[0])
        return WEIR_OK;
    resolved of_kind;
    WEIR_TRY(resolve(chosen, (weir_scope){WEIR_PINNED, WEIR_NO_DEVICE, "", NULL}, &of_kind));
    weir_ledger_stage(staged, weir_shared_ledger(WEIR_PINNED, WEIR_NO_DEVICE), of_kind.config.limit, of_kind.sharers);
    return WEIR_OK;
}

static weir_status watch_idleness(const weir_arena_config *config)
{
    return config->release_after == WEIR_UNLIMITED ? WEIR_OK : weir_idle_start();
}

weir_status weir_proposal_open_arena(const weir_proposal *chosen, weir_scope scope, void *home,
                                     const weir_upstream *upstream, weir_arena **opened)
{
    resolved options;
    weir_arena *arena;
    WEIR_TRY(resolve(chosen, scope, &options));
    WEIR_TRY(weir_review_arena(review_of(chosen, false), scope, &options.config));
    WEIR_TRY(weir_arena_open(scope, &chosen->config, &options.config, home, upstream, &arena));
    weir_ledger *staged = NULL;
    size_t excess;
    weir_status status = stage_limits(chosen, arena, &options, &staged);
    if (status == WEIR_OK)
        status = watch_idleness(&options.config);
    if (status != WEIR_OK) {
        weir_arena_close(arena);
        return status;
    }
    weir_ledgers_commit(staged, &excess);
    if (!arena->config.pooling)
        atomic_store(&weir_watching, true);
    arena->creation = scope.creation ? *scope.creation : (weir_settings){0};
    *opened = arena;
    return WEIR_OK;
}

static weir_status fail_fixed(weir_key key)
{
    return weir_fail(WEIR_ERR_STATE,
                     "option '%s' cannot change while weir is in use; set it before the first allocation, or in "
                     "WEIR_CONF",
                     weir_key_format(&key).text);
}

static weir_status prepare_arena(const weir_proposal *next, weir_arena *arena, weir_ledger **staged,
                                 weir_retuning *outcome)
{
    weir_arena_config before;
    weir_arena_config after;
    weir_scope scope = weir_arena_scope(arena);
    weir_settings_for_arena(&in_force.settings, scope, &before);
    weir_settings_for_arena(&next->settings, scope, &after);
    const weir_option *fixed = weir_arena_config_difference(&before, &after, false);
    if (fixed)
        return fail_fixed(weir_settings_find(&next->settings, fixed, scope)->key);
    const weir_option *live = weir_arena_config_difference(&before, &after, true);
    if (live && !outcome->may_retune)
        return weir_fail(
            WEIR_ERR_STATE,
            "weir is in use, so weir_init cannot change option '%s' for its other users; call weir_option_set",
            weir_key_format(&weir_settings_find(&next->settings, live, scope)->key).text);
    outcome->changed = live ? live : outcome->changed;
    WEIR_TRY(weir_review_arena(review_of(next, true), scope, &after));
    WEIR_TRY(watch_idleness(&after));
    resolved options;
    WEIR_TRY(resolve(next, scope, &options));
    arena->staged = options.config;
    return stage_limits(next, arena, &options, staged);
}

static weir_status describe_obstacle(const weir_ledger *ledger, weir_retuning *outcome)
{
    const weir_option *limit = weir_arena_option_at(offsetof(weir_arena_config, limit));
    outcome->limit = (weir_key){limit, WEIR_PINNED, WEIR_NO_DEVICE, ""};
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        if (ledger == (arena->name[0] ? &arena->supply.ledger : arena->supply.ledger.parent))
            outcome->limit = weir_scope_key(weir_arena_scope(arena), limit);
    }
    return weir_fail(WEIR_ERR_STATE, "%s cannot be lowered to %s while %s more than that is held; free blocks first",
                     weir_key_format(&outcome->limit).text, weir_describe_size(ledger->staged_limit).text,
                     weir_describe_size(outcome->excess).text);
}

weir_status weir_proposal_apply(const weir_proposal *next, weir_retuning *outcome)
{
    const weir_option *fixed = weir_config_difference(&in_force.config, &next->config);
    weir_status status = fixed ? fail_fixed((weir_key){fixed, WEIR_NO_KIND, WEIR_NO_DEVICE, ""}) : WEIR_OK;
    weir_ledger *staged = NULL;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));)
        status = status == WEIR_OK ? prepare_arena(next, arena, &staged, outcome) : status;
    WEIR_TRY(status);
    const weir_ledger *overfull = weir_ledgers_commit(staged, &outcome->excess);
    if (overfull)
        return describe_obstacle(overfull, outcome);
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        weir_arena_adopt_staged(arena);
        weir_arena_note_held_bytes(arena);
    }
    weir_idle_wake();
    return WEIR_OK;
}
