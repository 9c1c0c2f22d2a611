/* key.h: an option's full name, such as device.1.limit, taken apart. */
#pragma once

#include "lib/config/options.h"

/* An option of the process has no kind, device or arena. One of a named arena has only the arena. */
typedef struct {
    const weir_option *option;
    int kind;
    int device;
    char arena[WEIR_MAX_ARENA_NAME + 1];
} weir_key;

enum {
    WEIR_NO_KIND = -1
};

typedef struct {
    char text[128];
} weir_key_text;

/* A failure suggests the nearest name. */
weir_status weir_key_parse(const char *name, weir_key *key);

/* The same for a name without a prefix, as a named arena's own string has them. */
weir_status weir_key_parse_in(const char *arena, const char *name, weir_key *key);

weir_key_text weir_key_format(const weir_key *key);

/* Arenas' names are compared without regard to case, as all else is. */
bool weir_key_equals(const weir_key *a, const weir_key *b);

/* Whether it is for one device or one arena. */
WEIR_INLINE bool weir_key_is_narrow(const weir_key *key)
{
    return key->arena[0] || key->device != WEIR_NO_DEVICE;
}

/* Each option of the process and of a kind in turn. False after the last. */
bool weir_key_at(size_t index, weir_key *key);
size_t weir_key_count(void);

weir_status weir_check_arena_name(const char *name);
