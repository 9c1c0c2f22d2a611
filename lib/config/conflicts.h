/* conflicts.h: finds the mistakes that no single setting shows, and says where the settings are. */
#pragma once

#include "lib/config/settings.h"

typedef struct {
    const weir_settings *settings;
    const char *file; /* That of the settings which came from one. */
    bool in_use;      /* A limit may then fall below `initial`. */
} weir_review;

/* `config` holds the scope's options, with or without percentages. */
weir_status weir_review_arena(weir_review review, weir_scope scope, const weir_arena_config *config);

/* Reviews each kind, and each device and arena that is named. */
weir_status weir_review_all(weir_review review);
