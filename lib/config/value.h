/* value.h: the types of option values, read from text and written back. */
#pragma once

#include "lib/base/common.h"

/* The value of the word "auto". */
#define WEIR_AUTO (SIZE_MAX - 1)

typedef struct {
    const char *word;
    size_t value;
} weir_word;

typedef enum {
    WEIR_NUMBER_NONE,
    WEIR_NUMBER_COUNT,
    WEIR_NUMBER_BYTES
} weir_number_form;

typedef struct {
    const char *expected;   /* For messages. */
    const weir_word *words; /* Ends with a NULL word. The first spelling of a value is the one that is printed. */
    weir_number_form number;
    size_t least;
    size_t most;
    bool power_of_two;
} weir_value_type;

/* Sets no message, and leaves `*value` alone on failure. */
bool weir_value_parse(const weir_value_type *type, const char *text, size_t *value);

/* Writes text that parses to exactly `value`. Returns its length, as snprintf does. */
size_t weir_value_format(const weir_value_type *type, size_t value, char *text, size_t capacity);
