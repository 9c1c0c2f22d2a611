/* options.h: the table of options, and their values as structs. Every field is a size_t or a weir_path. */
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

enum {
    WEIR_REPORT_OFF,
    WEIR_REPORT_AT_EXIT
};

enum {
    WEIR_REPORT_AS_TABLE,
    WEIR_REPORT_AS_JSON
};

enum {
    WEIR_ANNOTATE_OFF,
    WEIR_ANNOTATE_ON,
    WEIR_ANNOTATE_EARLY
};

enum {
    WEIR_MAX_ARENA_NAME = 63
};

/* Empty for no file. */
typedef struct {
    char text[1024];
} weir_path;

typedef struct {
#define WEIR_OPTION(name, field, type, fallback, meaning)
#define WEIR_FILE_OPTION(name, field, word, meaning)
#define WEIR_ARENA_OPTION(kinds, field, type, fallback, when, meaning) size_t field;
#include "lib/config/options.def"
} weir_arena_config;

typedef struct {
#define WEIR_OPTION(name, field, type, fallback, meaning) size_t field;
#define WEIR_FILE_OPTION(name, field, word, meaning) weir_path field;
#define WEIR_ARENA_OPTION(kinds, field, type, fallback, when, meaning)
#include "lib/config/options.def"
    weir_arena_config kinds[WEIR_KINDS]; /* Without what is set for one device. */
} weir_config;

typedef struct {
    const char *name; /* An arena's option has no prefix here. */
    const weir_value_type *type;
    const char *fallback;
    const char *meaning;
    size_t offset;  /* In a weir_arena_config or, if it has no kinds, in a weir_config. */
    unsigned kinds; /* One bit for each kind that has it. */
    bool live;
    bool names_file;
} weir_option;

/* Ends with a NULL name. */
extern WEIR_HIDDEN const weir_option weir_options[];

WEIR_INLINE bool weir_option_applies(const weir_option *option, weir_kind kind)
{
    return (option->kinds >> kind) & 1;
}

WEIR_INLINE void *weir_option_field(const weir_option *option, void *config)
{
    return (char *)config + option->offset;
}

/* Neither is for an option that names a file. */
size_t weir_option_value(const weir_option *option, const void *config);
size_t weir_option_default(const weir_option *option);

const weir_option *weir_arena_option_at(size_t offset);

/* A named arena follows its kind's options, except those that would count twice. */
bool weir_option_is_inherited(const weir_option *option);

/* The first option in which the two differ, or NULL. For an arena, it is among the live ones or among the rest. */
const weir_option *weir_config_difference(const weir_config *a, const weir_config *b);
const weir_option *weir_arena_config_difference(const weir_arena_config *a, const weir_arena_config *b, bool live);
