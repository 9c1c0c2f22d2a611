/* cells.h: the cells of a text table, as programs and spreadsheets write them.
 *
 * Neither conda-forge nor Spack has libcsv, and it would replace only cells_split. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_CELLS = 64
};

typedef struct {
    const char *cells[MAX_CELLS]; /* Trimmed and unquoted. Later ones are dropped. */
    size_t count;
    size_t filled; /* How many there are without the empty ones at the end. */
} cell_row;

/* Cuts the line up in place. False if a quote is not closed. */
bool cells_split(char *line, char separator, cell_row *row);

/* With or without 0x. "(nil)" is 0. */
bool cell_address(const char *text, uint64_t *address);

/* A whole number, which may have marks between its thousands and zeroes for decimals. "1.000" can be either, so
 * `thousands_mark` keeps what the file's earlier numbers have shown, and starts at 0. Returns NULL or the cause. */
const char *cell_count(const char *text, char *thousands_mark, uint64_t *count);

/* "12:34:56.789", or the "34:56.8" that a spreadsheet makes of it. `period` is when such a clock starts again. */
bool cell_time(const char *text, uint64_t *milliseconds, uint64_t *period);
