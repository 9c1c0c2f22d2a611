/* choices.h: records what the program decides about its arenas: their options, creation, trimming and end. */
#pragma once

#include "lib/arena/arena.h"

void weir_choices_record_trim(const weir_arena *arena, size_t keep);

/* Whether the program's code decides an option, so that a replay sets it anyway. Not so for a percentage, whose bytes
 * depend on the machine. */
bool weir_choice_is_replayed(const weir_settings *settings, const weir_option *option, weir_scope scope);

/* Records the other options that were set for a new arena. `base` is what a named one inherits, or NULL. */
void weir_choices_record_options(const weir_settings *settings, const weir_arena *arena, const weir_arena_config *base);

/* These need the runtime's mutex. They record what the program's code chose, which no file can override. */
void weir_choices_record_start(const weir_settings *settings);
void weir_choices_record_change(const weir_settings *before, const weir_settings *after);
void weir_choices_record_creation(const weir_arena *arena);
void weir_choices_record_destruction(const weir_arena *arena);
