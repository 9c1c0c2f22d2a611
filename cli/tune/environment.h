/* environment.h: the user's options. They are read once and then taken out of the environment, where they would
 * override every trial. */
#pragma once

#include <jansson.h>

#include "weir/weir.h"

typedef struct {
    json_t *kept;     /* Those that are not at their defaults, and belong in a tuned file. */
    json_t *emulated; /* emulate.capacity, if it is not at its default. */
    json_t *carried;  /* The file's trace, report and emulate options, which pass into the new one untried. */
    bool drops_host;  /* The file has backend=host. */
    char *file;       /* What WEIR_CONF_FILE held. */
    char *weir_conf;  /* What WEIR_CONF held. */
} environment;

weir_status environment_take(const char *conf, environment *self);
void environment_release(environment *self);

/* Says what of the user's file the new one will lack. Call it before `written` is replaced. */
void environment_warn_of_losses(const environment *self, const char *written);

/* Warns of each option in the file of WEIR_CONF_FILE that the user's WEIR_CONF would override. */
void environment_warn_of_overrides(const environment *self);
