#include "lib/config/conflicts.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/status.h"
#include "lib/base/utf8.h"

typedef struct {
    char text[300];
} mention;

/* Two names must fit in one message. */
static const char *short_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* "device.limit", or "device.limit at weir.ini:3". */
static mention mention_of(weir_review review, weir_scope scope, size_t offset)
{
    mention out;
    weir_key key = weir_scope_key(scope, weir_arena_option_at(offset));
    const weir_setting *setting = weir_settings_find(review.settings, key.option, scope);
    if (setting && setting->source == WEIR_FROM_FILE)
        weir_format(out.text, sizeof out.text, "%s at %.150s:%u", weir_key_format(&setting->key).text,
                    short_name(review.file), setting->line);
    else
        snprintf(out.text, sizeof out.text, "%s", weir_key_format(&key).text);
    return out;
}

#define MENTION(field) mention_of(review, scope, offsetof(weir_arena_config, field)).text

weir_status weir_review_arena(weir_review review, weir_scope scope, const weir_arena_config *config)
{
    for (const weir_option *option = weir_options; option->name && scope.kind != WEIR_NO_KIND; option++) {
        if (option->kinds != 0 && !weir_option_applies(option, (weir_kind)scope.kind) &&
            weir_option_value(option, config) != weir_option_default(option))
            return weir_fail(WEIR_ERR_CONFIG, "%s is only for %s memory",
                             mention_of(review, scope, option->offset).text,
                             weir_kind_name((weir_kind)weir_log2(option->kinds)));
    }
    if (!review.in_use && weir_is_share(config->initial) == weir_is_share(config->limit) &&
        config->initial > config->limit)
        return weir_fail(WEIR_ERR_CONFIG, "%s (%s) is more than %s (%s); lower one or raise the other",
                         MENTION(initial), weir_amount_describe(config->initial).text, MENTION(limit),
                         weir_amount_describe(config->limit).text);
    if (!config->pooling && !config->release)
        return weir_fail(WEIR_ERR_CONFIG, "%s and %s are both off, so memory would only grow; turn one on",
                         MENTION(pooling), MENTION(release));
    if (config->growth == WEIR_GROWTH_VMM && scope.kind != WEIR_DEVICE && scope.kind != WEIR_NO_KIND)
        return weir_fail(WEIR_ERR_CONFIG, "%s: vmm is only for device memory; use segments", MENTION(growth));
    return WEIR_OK;
}

static weir_status review_scope(weir_review review, weir_scope scope)
{
    weir_arena_config config;
    weir_settings_for_arena(review.settings, scope, &config);
    return weir_review_arena(review, scope, &config);
}

weir_status weir_review_all(weir_review review)
{
    for (int kind = 0; kind < WEIR_KINDS; kind++)
        WEIR_TRY(review_scope(review, (weir_scope){kind, WEIR_NO_DEVICE, "", NULL}));
    for (size_t index = 0; index < review.settings->count; index++) {
        const weir_key *key = &review.settings->entries[index].key;
        if (weir_key_is_narrow(key))
            WEIR_TRY(review_scope(review, (weir_scope){key->kind, key->device, key->arena, NULL}));
    }
    return WEIR_OK;
}
