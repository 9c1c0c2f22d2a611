/* values.h: makes JSON values of figures and of users' text. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "cli/command.h"

/* As describe_size, but fine enough to tell a tenth more at a gibibyte. */
size_text precise_size(uint64_t bytes);

typedef struct {
    const char *name;
    uint64_t value;
} named_number;

/* The list ends with a NULL name. Returns `object`. */
json_t *add_numbers(json_t *object, const named_number *numbers);

/* Any bytes will do, as for text_mend. Past `most_bytes`, the middle is cut out. */
json_t *text_value(const char *text, size_t most_bytes);

/* null for none. */
json_t *label_value(const char *label);
