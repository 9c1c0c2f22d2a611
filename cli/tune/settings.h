/* settings.h: sets of options, each a JSON object from a name to its value as text. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* The step in which drivers hand out device memory. */
#define DRIVER_PAGE (UINT64_C(2) << 20)

/* These act on the name "SCOPE.OPTION". */
void settings_put(json_t *settings, const char *scope, const char *option, const char *value);
void settings_put_size(json_t *settings, const char *scope, const char *option, uint64_t bytes);
const char *settings_get(const json_t *settings, const char *scope, const char *option);
void settings_remove(json_t *settings, const char *scope, const char *option);

/* "name=value,...", which the caller frees. */
char *settings_join(json_t *settings);
