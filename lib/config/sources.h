/* sources.h: reads settings from option strings, the configuration file and the environment.
 *
 * A failure can leave the target half written, so callers pass a copy. */
#pragma once

#include "lib/config/options.h"

/* Applies "name=value,name=value". NULL is empty. */
weir_status weir_settings_apply(const char *text, weir_setter *set, void *target);

/* Applies the defaults, then the file that WEIR_CONF_FILE names. */
weir_status weir_config_begin(weir_config *config);

/* Applies WEIR_CONF, which has the last word, and checks the result. */
weir_status weir_config_finish(weir_config *config);
