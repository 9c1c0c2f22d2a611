/* settings.h: sets of options, each a JSON object from a name to its value as text. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "cli/command.h"

/* These act on the name "SCOPE.OPTION". */
void settings_put(json_t *settings, const char *scope, const char *option, const char *value);
void settings_put_size(json_t *settings, const char *scope, const char *option, uint64_t bytes);
const char *settings_get(const json_t *settings, const char *scope, const char *option);
void settings_remove(json_t *settings, const char *scope, const char *option);

json_t *settings_size(uint64_t bytes);

/* Of an option's value. A percentage is of `whole`, and no limit is INFINITY. */
double settings_bytes(const char *value, uint64_t whole);

/* The start and the end may share a dot. */
bool settings_name_is(const char *name, const char *start, const char *end);

/* Names take no note of case, so each set holds them in lower case. */
typedef struct {
    char text[160];
} settings_name;

settings_name settings_lower(const char *name);

/* Adds those of "name=value,...", each after `prefix`. */
void settings_split(json_t *settings, const char *prefix, const char *joined);

/* "name=value,...", which the caller frees. */
char *settings_join(json_t *settings);
