#include "lib/config/key.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/status.h"

enum {
    MAX_NAME = 200
};

static const weir_kind listed_kinds[] = {WEIR_DEVICE, WEIR_MANAGED, WEIR_PINNED, WEIR_HOST};

bool weir_key_at(size_t index, weir_key *key)
{
    *key = (weir_key){.kind = WEIR_NO_KIND, .device = WEIR_NO_DEVICE};
    for (key->option = weir_options; key->option->name; key->option++) {
        if (key->option->kinds == 0 && index-- == 0)
            return true;
        for (size_t turn = 0; turn < WEIR_COUNT(listed_kinds); turn++) {
            if (weir_option_applies(key->option, listed_kinds[turn]) && index-- == 0) {
                key->kind = (int)listed_kinds[turn];
                return true;
            }
        }
    }
    return false;
}

size_t weir_key_count(void)
{
    size_t count = 0;
    for (const weir_option *option = weir_options; option->name; option++)
        count += option->kinds ? (size_t)__builtin_popcount(option->kinds) : 1;
    return count;
}

weir_key_text weir_key_format(const weir_key *key)
{
    weir_key_text out;
    const char *name = key->option->name;
    if (key->arena[0])
        snprintf(out.text, sizeof out.text, "arena.%s.%s", key->arena, name);
    else if (key->kind == WEIR_NO_KIND)
        snprintf(out.text, sizeof out.text, "%s", name);
    else if (key->device == WEIR_NO_DEVICE)
        snprintf(out.text, sizeof out.text, "%s.%s", weir_kind_name((weir_kind)key->kind), name);
    else
        snprintf(out.text, sizeof out.text, "%s.%d.%s", weir_kind_name((weir_kind)key->kind), key->device, name);
    return out;
}

bool weir_key_equals(const weir_key *a, const weir_key *b)
{
    return a->option == b->option && a->kind == b->kind && a->device == b->device &&
           strcasecmp(a->arena, b->arena) == 0;
}

weir_status weir_check_arena_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (length == 0 || length > WEIR_MAX_ARENA_NAME || name[length] != '\0')
        return weir_fail(WEIR_ERR_INVALID, "the arena name '%.80s' is not 1 to %d letters, digits, '_' and '-'", name,
                         WEIR_MAX_ARENA_NAME);
    return WEIR_OK;
}

/* Some locales give 'I' a small form other than 'i'. */
static int small_letter(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Levenshtein distance, without regard to case. */
static size_t edit_distance(const char *typed, const char *known)
{
    size_t row[sizeof(weir_key_text)];
    size_t length = weir_min(strlen(known), WEIR_COUNT(row) - 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (small_letter(*typed) != small_letter(known[j - 1]));
            diagonal = row[j];
            row[j] = weir_min(replaced, weir_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

/* Gives a kind's option the device or the arena of `scope`. False if it can have none. */
static bool narrow(weir_key *key, const weir_key *scope)
{
    if (scope->arena[0]) {
        memcpy(key->arena, scope->arena, sizeof key->arena);
        key->kind = WEIR_NO_KIND;
        return key->option->kinds != 0;
    }
    key->device = scope->device;
    return scope->device == WEIR_NO_DEVICE || (key->kind != WEIR_NO_KIND && key->kind != WEIR_HOST);
}

/* Sets `*key` to the nearest option in the scope, and says whether that is the name itself. A name that lacks only its
 * prefix is nearer than any misspelling. */
static bool find_nearest(const char *name, bool prefixed, const weir_key *scope, weir_key *key)
{
    size_t least = SIZE_MAX;
    weir_key candidate;
    for (size_t index = 0; weir_key_at(index, &candidate); index++) {
        if (!narrow(&candidate, scope))
            continue;
        weir_key_text full = weir_key_format(&candidate);
        size_t distance = 2 * edit_distance(name, prefixed ? full.text : candidate.option->name);
        if (distance > 0 && strcasecmp(name, candidate.option->name) == 0)
            distance = 1;
        if (distance < least) {
            least = distance;
            *key = candidate;
        }
    }
    return least == 0;
}

/* The middle of three parts is a device if it is a number that does not follow "arena", and otherwise an arena. */
static weir_status read_scope(const char *name, weir_key *scope)
{
    const char *first = strchr(name, '.');
    const char *last = strrchr(name, '.');
    char middle[MAX_NAME + 1];
    if (first == last)
        return WEIR_OK;
    snprintf(middle, sizeof middle, "%.*s", (int)(last - first - 1), first + 1);
    bool says_arena = strncasecmp(name, "arena.", strlen("arena.")) == 0;
    if (!says_arena && *middle && !middle[strspn(middle, "0123456789")]) {
        unsigned long device = strtoul(middle, NULL, 10);
        if (device >= WEIR_MAX_DEVICES)
            return weir_fail(WEIR_ERR_CONFIG, "option '%.80s': devices are numbered from 0 to %d", name,
                             WEIR_MAX_DEVICES - 1);
        scope->device = (int)device;
    } else if (weir_check_arena_name(middle) == WEIR_OK) {
        memcpy(scope->arena, middle, strlen(middle) + 1);
    } else if (says_arena) {
        weir_prefix_error("option '%.80s'", name);
        return WEIR_ERR_CONFIG;
    }
    return WEIR_OK;
}

static weir_status check_length(const char *name)
{
    if (strnlen(name, MAX_NAME + 1) > MAX_NAME)
        return weir_fail(WEIR_ERR_CONFIG, "unknown option '%.80s...'; no name is that long", name);
    return WEIR_OK;
}

static weir_status fail_unknown(const char *name, const char *nearest)
{
    return weir_fail(WEIR_ERR_CONFIG, "unknown option '%.120s'; the nearest name is '%s'", name, nearest);
}

weir_status weir_key_parse(const char *name, weir_key *key)
{
    weir_key scope = {.device = WEIR_NO_DEVICE};
    WEIR_TRY(check_length(name));
    WEIR_TRY(read_scope(name, &scope));
    return find_nearest(name, true, &scope, key) ? WEIR_OK : fail_unknown(name, weir_key_format(key).text);
}

weir_status weir_key_parse_in(const char *arena, const char *name, weir_key *key)
{
    weir_key scope = {.device = WEIR_NO_DEVICE};
    WEIR_TRY(check_length(name));
    snprintf(scope.arena, sizeof scope.arena, "%s", arena);
    return find_nearest(name, false, &scope, key) ? WEIR_OK : fail_unknown(name, key->option->name);
}
