/* environment.h: the user's options. They are read once and then taken out of the environment, where they would
 * override every trial. */
#pragma once

#include <jansson.h>

#include "weir/weir.h"

typedef struct {
    json_t *kept;     /* Those that are not at their defaults, and belong in a tuned file. */
    json_t *emulated; /* emulate.capacity, if it is not at its default. */
    char *weir_conf;  /* What WEIR_CONF held. */
} environment;

weir_status environment_take(const char *conf, environment *self);
void environment_release(environment *self);

/* Warns of each option in the file of WEIR_CONF_FILE that the user's WEIR_CONF would override. */
void environment_warn_of_overrides(const environment *self);
