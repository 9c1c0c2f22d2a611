/* blocks.h: a list of one arena's live blocks, and the tables of the largest among them. */
#pragma once

#include <jansson.h>

#include "cli/report/survey.h"

typedef struct {
    char *address;
    uint64_t bytes;
    size_t call; /* That of its allocation. */
    uint32_t label;
    int32_t label_row; /* In the table of labels, or -1. */
} listed_block;

typedef struct {
    listed_block *items; /* The caller frees them. */
    size_t count;
} block_list;

block_list blocks_list(const survey *from, size_t arena);

/* Adds "blocks", "sizes", "labels" and "label_count" to `object`. It reorders the list, and sets each label_row. */
void blocks_add_tables(json_t *object, const trace *played, block_list list, size_t rows);
