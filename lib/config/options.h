/* options.h: the options as structs, and access to them by name. Every field is a size_t. */
#pragma once

#include "lib/config/value.h"

enum {
    WEIR_BACKEND_AUTO,
    WEIR_BACKEND_CUDA,
    WEIR_BACKEND_HIP,
    WEIR_BACKEND_SYCL,
    WEIR_BACKEND_HOST
};

enum {
    WEIR_INIT_LAZY,
    WEIR_INIT_EAGER,
    WEIR_INIT_NONE
};

enum {
    WEIR_HOST_ALLOCATOR_AUTO,
    WEIR_HOST_ALLOCATOR_JEMALLOC,
    WEIR_HOST_ALLOCATOR_SYSTEM
};

enum {
    WEIR_GROWTH_SEGMENTS,
    WEIR_GROWTH_VMM
};

enum {
    WEIR_ARENA_ADVICE_NONE,
    WEIR_ARENA_READ_MOSTLY,
    WEIR_ARENA_PREFER_DEVICE,
    WEIR_ARENA_PREFER_HOST,
    WEIR_ARENA_ACCESSED_BY_DEVICE
};

typedef struct {
#define WEIR_OPTION(name, field, type, fallback)
#define WEIR_ARENA_OPTION(field, type, fallback) size_t field;
#define WEIR_KIND_OPTION(prefix, kind, field, type, fallback) size_t field;
#include "lib/config/options.def"
} weir_arena_config;

typedef struct {
#define WEIR_OPTION(name, field, type, fallback) size_t field;
#define WEIR_ARENA_OPTION(field, type, fallback)
#define WEIR_KIND_OPTION(prefix, kind, field, type, fallback)
#include "lib/config/options.def"
    weir_arena_config kinds[WEIR_KINDS];
} weir_config;

void weir_config_defaults(weir_config *config);

/* Takes a `weir_config` or a `weir_arena_config` as `target`. */
typedef weir_status weir_setter(void *target, const char *name, const char *value);
weir_setter weir_config_set;
weir_setter weir_arena_config_set;

weir_status weir_config_get(const weir_config *config, const char *name, char *value, size_t capacity);

/* Checks what no single setting can show. `owner` names the arena or the kind in messages. */
weir_status weir_arena_config_check(const weir_arena_config *config, weir_kind kind, const char *owner);

/* The name of the first option that differs, or NULL. */
const char *weir_config_difference(const weir_config *a, const weir_config *b);
