/* scopes.h: the sections of the file that can be tuned, such as "device", "device.1" and "arena.halo". */
#pragma once

#include "cli/tune/job.h"

typedef struct {
    char name[80];
    weir_kind kind;
    uint64_t devices;         /* For a kind's own section, one bit for each device whose default arena it serves. */
    uint64_t peak_live_bytes; /* The most in any one of its arenas. */
} tune_scope;

/* Values of the tuned options, as shares of a scope's live peak. */
typedef struct {
    double initial;
    double cache_limit; /* INFINITY for none. */
    double segment_step;
} recipe;

extern const recipe default_recipe;

/* Whether a full name, such as "device.1.initial", is that of an option that a recipe sets. */
bool is_tuned_option(const char *name);

/* Those of one kind. The caller frees them. */
tune_scope *scopes_find(const tune_job *job, weir_kind kind, size_t *count);

/* Whether any of the scopes has a cache_limit. */
bool scopes_shed(const tune_scope scopes[], size_t count, const json_t *settings);

/* Sizes are rounded to the driver's pages. */
void scope_apply(const tune_job *job, const tune_scope *scope, recipe values, json_t *settings);

/* By the user or the program. It must stay, since that arena's blocks may need legacy IPC. */
bool scope_has_set_growth(const tune_job *job, const tune_scope *scope);
