/* settings.h: what users have set and where, and the options that follow from it.
 *
 * A later source beats an earlier one. Within one source, a device's own setting beats its kind's. A named arena falls
 * back on its kind only for what no source has set for it by name. */
#pragma once

#include "lib/config/key.h"

typedef enum {
    WEIR_FROM_FILE,
    WEIR_FROM_CREATION, /* The string of weir_arena_create. */
    WEIR_FROM_PROGRAM,
    WEIR_FROM_ENVIRONMENT
} weir_source;

typedef struct {
    weir_key key;
    weir_source source;
    unsigned line;
    size_t value;
    weir_path path; /* In place of `value`, for an option that names a file. */
} weir_setting;

/* All zeros is the empty list. No two entries have the same key and source. */
typedef struct {
    weir_setting *entries;
    size_t count;
} weir_settings;

weir_status weir_settings_add(weir_settings *settings, const weir_key *key, const char *value, weir_source source,
                              unsigned line);
void weir_settings_drop_source(weir_settings *settings, weir_source source);
weir_status weir_settings_copy(weir_settings *copy, const weir_settings *settings);
void weir_settings_release(weir_settings *settings);

/* Each name in turn that is set for one device or one arena. False after the last. */
bool weir_settings_narrow_key_at(const weir_settings *settings, size_t index, weir_key *key);

/* Which arena. `name` is empty for a default one, and `creation` may be NULL. */
typedef struct {
    int kind; /* WEIR_NO_KIND for a named arena that does not exist yet. */
    int device;
    const char *name;
    const weir_settings *creation;
} weir_scope;

weir_key weir_scope_key(weir_scope scope, const weir_option *option);

/* The setting that decides an option, or NULL if its default does. */
const weir_setting *weir_settings_find(const weir_settings *settings, const weir_option *option, weir_scope scope);

void weir_settings_for_process(const weir_settings *settings, weir_config *config);
void weir_settings_for_arena(const weir_settings *settings, weir_scope scope, weir_arena_config *config);
