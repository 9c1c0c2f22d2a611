/* sources.h: reads settings from option strings, the configuration file and the environment.
 *
 * The library may need only the C library, which has no reader of such files.
 * A failure can leave the list half written, so callers pass a copy. */
#pragma once

#include "lib/config/settings.h"

/* Adds "name=value,name=value". NULL is empty. Given an `arena`, the names are its own and have no prefix. */
weir_status weir_settings_read_string(weir_settings *settings, const char *text, weir_source source, const char *arena);

weir_status weir_settings_read_file(weir_settings *settings, const char *path);
