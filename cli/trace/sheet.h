/* sheet.h: a text table with a header, whose columns are found by name. Mistakes go to the source. */
#pragma once

#include "cli/trace/cells.h"
#include "cli/trace/source.h"

enum {
    SHEET_MAX_NAMES = 16,
    SHEET_MAX_TITLE_LINES = 100
};

/* The reader sets the first four. A column is an index into `names`. */
typedef struct {
    source *input;
    const char *const *names;
    size_t name_count;
    unsigned needed; /* A bit for each column. */

    char separator;
    size_t width;
    size_t places[SHEET_MAX_NAMES];
    cell_row row;
    char thousands_mark;
} sheet;

/* Whether the line is the header, with any separator. */
bool sheet_take_header(sheet *self, const char *line);

/* Skips empty rows, and a last one that is cut short. False at the end. */
bool sheet_next_row(sheet *self);

/* Fails if the row is wider than the header, since its cells may then be in the wrong columns. */
bool sheet_row_fits(sheet *self);

/* Empty if the table or the row lacks the column. */
static inline const char *sheet_cell(const sheet *self, unsigned column)
{
    return self->places[column] < self->row.count ? self->row.cells[self->places[column]] : "";
}

uint64_t sheet_count(sheet *self, unsigned column);
uint64_t sheet_address(sheet *self, unsigned column);
void sheet_refuse(sheet *self, unsigned column, const char *cause);

/* Whatever the letter case. `count` if it is none of them. */
size_t find_name(const char *const names[], size_t count, const char *text);
