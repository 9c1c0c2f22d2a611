#include "cli/trace/sheet.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/support.h"

enum {
    ABSENT = MAX_CELLS
};

size_t find_name(const char *const names[], size_t count, const char *text)
{
    size_t index = 0;
    while (index < count && ((*text | 0x20) != (*names[index] | 0x20) || strcasecmp(text, names[index]) != 0))
        index++;
    return index;
}

static bool place_columns(sheet *self)
{
    unsigned found = 0;
    const char *repeated = NULL;
    for (size_t column = 0; column < self->name_count; column++)
        self->places[column] = ABSENT;
    for (size_t place = 0; place < self->row.count; place++) {
        size_t column = find_name(self->names, self->name_count, self->row.cells[place]);
        if (column == self->name_count)
            continue;
        if (found & 1U << column)
            repeated = self->names[column];
        found |= 1U << column;
        self->places[column] = place;
    }
    self->width = self->row.count;
    bool is_header = (found & self->needed) == self->needed;
    if (is_header && repeated)
        source_fail(self->input, "two columns are named %s; rename one", repeated);
    return is_header;
}

bool sheet_take_header(sheet *self, const char *line)
{
    size_t bytes = strlen(line) + 1;
    char *copy = resize_array(NULL, bytes, 1);
    bool found = false;
    for (const char *separator = ",;\t|"; !found && *separator; separator++) {
        self->separator = *separator;
        found = cells_split(memcpy(copy, line, bytes), *separator, &self->row) && place_columns(self);
    }
    self->row.count = 0;
    free(copy);
    return found;
}

bool sheet_next_row(sheet *self)
{
    for (char *line; (line = source_line(self->input));) {
        bool is_comment = *line == '#';
        bool is_whole = cells_split(line, self->separator, &self->row);
        if (is_whole && self->row.filled == 0)
            continue;
        if (self->input->line_is_open && !is_comment && (!is_whole || self->row.count < self->width))
            self->input->cut_off = true;
        else if (is_whole)
            return true;
        else if (!is_comment)
            source_fail(self->input, "the quotes of cell %zu do not close at its end; a cell cannot hold a line break",
                        self->row.count + 1);
    }
    return false;
}

bool sheet_row_fits(sheet *self)
{
    return self->row.filled <= self->width ||
           source_fail(self->input, "the row has %zu cells and the header %zu; does a cell hold a '%c' outside quotes?",
                       self->row.filled, self->width, self->separator);
}

void sheet_refuse(sheet *self, unsigned column, const char *cause)
{
    source_fail(self->input, "%s is '%.60s'; %s", self->names[column], sheet_cell(self, column), cause);
}

uint64_t sheet_count(sheet *self, unsigned column)
{
    uint64_t count;
    const char *cause = cell_count(sheet_cell(self, column), &self->thousands_mark, &count);
    if (cause)
        sheet_refuse(self, column, cause);
    return count;
}

uint64_t sheet_address(sheet *self, unsigned column)
{
    uint64_t address;
    if (!cell_address(sheet_cell(self, column), &address))
        sheet_refuse(self, column, "expected a hexadecimal address");
    return address;
}
