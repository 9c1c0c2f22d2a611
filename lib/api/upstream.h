/* upstream.h: the extra steps in creating an arena over the program's memory. */
#pragma once

#include "lib/arena/arena.h"

weir_status weir_upstream_check(const weir_upstream *upstream, weir_upstream *checked);

/* The options that such an arena needs, whatever its kind has. As settings, they show in queries and in a trace. */
weir_status weir_upstream_add_settings(const weir_upstream *upstream, weir_kind kind, const char *name,
                                       weir_settings *creation);

/* Checks that nothing has overridden those, and takes a fixed range. */
weir_status weir_upstream_begin(weir_arena *arena);
