/* owners.h: the live blocks of a kind, summed by label and by the lines that allocated them. */
#pragma once

#include <stdio.h>

#include "lib/base/common.h"

typedef struct {
    const char *label; /* NULL for none, as may be the next. */
    const char *owner; /* As naming.h gives it. */
    uint32_t stack;
    weir_kind kind;
    uint64_t bytes;
    uint64_t blocks;
} weir_owner_row;

/* Adds a row for each of the first `labels` labels that has live blocks of the kind. Returns their number. */
size_t weir_owners_list(weir_kind kind, uint32_t labels, weir_owner_row *rows);

/* Names the rows, merges those that read the same, and puts the largest first. Returns how many are left. */
size_t weir_owners_rank(weir_owner_row *rows, size_t count);

/* The label and the owner, escaped. */
void weir_owner_write(const weir_owner_row *row, FILE *out);

/* Lines for the end of a message, each after a line break. Empty if no block has a label or a stack. */
void weir_owners_describe_largest(weir_kind kind, char *text, size_t room);
