/* value.h: the types of option values, read from text and written back. */
#pragma once

#include "lib/base/status.h"

/* The value of the word "auto". */
#define WEIR_AUTO (SIZE_MAX - 1)

/* A percentage is this bit, and then its millionths. No size is as large. */
#define WEIR_SHARE ((size_t)1 << 63)
#define WEIR_WHOLE_SHARE ((size_t)1000000)

WEIR_INLINE bool weir_is_share(size_t value)
{
    return value - WEIR_SHARE <= WEIR_WHOLE_SHARE;
}

typedef struct {
    const char *word;
    size_t value;
} weir_word;

typedef enum {
    WEIR_NUMBER_NONE,
    WEIR_NUMBER_COUNT,
    WEIR_NUMBER_BYTES,
    WEIR_NUMBER_MILLISECONDS
} weir_number_form;

typedef struct {
    const char *expected;   /* For messages. */
    const weir_word *words; /* Ends with a NULL word. The first spelling of a value is the one that is printed. */
    weir_number_form number;
    size_t least;
    size_t most;
    bool power_of_two;
    bool takes_share;
} weir_value_type;

/* Sets no message, and leaves `*value` alone on failure. */
bool weir_value_parse(const weir_value_type *type, const char *text, size_t *value);

/* Text that parses to exactly `value`. */
weir_size_text weir_value_format(const weir_value_type *type, size_t value);

/* A size or a percentage, for people to read. */
weir_size_text weir_amount_describe(size_t value);
