/* hypre.c: reads the file of hypre's memory tracker: a CSV since hypre 2.26, and padded columns before. */
#include <string.h>

#include "cli/trace/readers.h"
#include "cli/trace/sheet.h"

enum {
    EVENT,
    ADDRESS,
    BYTES,
    LOCATION,
    FILE_NAME,
    LINE,
    FUNCTION,
    COLUMNS
};

static const char *const column_names[COLUMNS] = {"EVENT", "ADDRESS1", "BYTE", "LOCATION1", "FILE", "LINE", "FUNCTION"};

/* Takes the cells from "ID EVENT ADDRESS BYTE LOCATION FILE ( LINE) FUNCTION | ...". Only a free can lack BYTE. */
static bool next_padded_row(sheet *table)
{
    char *line = source_line(table->input);
    if (!line || (table->input->line_is_open && !strstr(line, "====")))
        return false;
    char *rest;
    table->row.count = 0;
    for (char *word = strtok_r(line, " \t()", &rest); word && table->row.count <= COLUMNS;
         word = strtok_r(NULL, " \t()", &rest))
        table->row.cells[table->row.count++] = word;
    table->width = table->row.filled = table->row.count;
    for (size_t column = 0; column < COLUMNS; column++)
        table->places[column] = column + 1;
    return true;
}

/* Returns the function that gets the next row, or NULL. */
static bool (*read_header(sheet *table))(sheet *)
{
    source *input = table->input;
    for (char *line; input->line_number < SHEET_MAX_TITLE_LINES && (line = source_line(input));) {
        if (sheet_take_header(table, line))
            return sheet_next_row;
        if (strstr(line, "FILE(LINE)"))
            return next_padded_row;
    }
    source_refuse(input, "found no header with hypre's columns EVENT, ADDRESS1, BYTE and LOCATION1");
    return NULL;
}

static weir_kind read_kind(sheet *table)
{
    static const char *const names[] = {"HOST", "DEVICE", "UNIFIED", "HOST PINNED", "HOST_PINNED"};
    static const weir_kind kinds[] = {WEIR_HOST, WEIR_DEVICE, WEIR_MANAGED, WEIR_PINNED, WEIR_PINNED};
    size_t index = find_name(names, sizeof names / sizeof *names, sheet_cell(table, LOCATION));
    if (index < sizeof names / sizeof *names)
        return kinds[index];
    sheet_refuse(table, LOCATION, "expected HOST, HOST PINNED, DEVICE or UNIFIED");
    return WEIR_HOST;
}

static void read_row(sheet *table, trace_builder *builder)
{
    static const char *const events[] = {"malloc", "calloc", "rmalloc", "free", "rfree", "memcpy"};
    static const trace_action actions[] = {TRACE_ALLOCATE, TRACE_ALLOCATE, TRACE_ALLOCATE, TRACE_FREE, TRACE_FREE};
    size_t index = find_name(events, sizeof events / sizeof *events, sheet_cell(table, EVENT));
    if (index == sizeof events / sizeof *events)
        sheet_refuse(table, EVENT, "expected malloc, calloc, rmalloc, free, rfree or memcpy");
    if (index >= sizeof actions / sizeof *actions || !sheet_row_fits(table))
        return;
    trace_event event = {.action = actions[index], .address = sheet_address(table, ADDRESS)};
    if (event.action == TRACE_ALLOCATE) {
        event.bytes = sheet_count(table, BYTES);
        event.arena = trace_builder_arena(builder, read_kind(table), 0, "");
        if (*sheet_cell(table, FUNCTION))
            event.label = trace_builder_place(builder, sheet_cell(table, FUNCTION), sheet_cell(table, FILE_NAME),
                                              *sheet_cell(table, LINE) ? sheet_count(table, LINE) : 0);
    }
    trace_builder_add(builder, &event);
}

/* The totals follow the calls, under a heading of their own. */
static bool is_heading(const cell_row *row)
{
    for (size_t place = 0; place < row->count; place++) {
        if (strncmp(row->cells[place], "====", 4) == 0)
            return true;
    }
    return false;
}

void read_hypre(source *input, trace_builder *builder)
{
    sheet table = {.input = input, .names = column_names, .name_count = COLUMNS, .needed = (1U << FILE_NAME) - 1};
    builder->made.format = "hypre";
    bool (*next_row)(sheet *) = read_header(&table);
    while (next_row && !builder->mistake && next_row(&table)) {
        if (is_heading(&table.row))
            return;
        if (table.row.count > 0)
            read_row(&table, builder);
    }
    input->cut_off = true;
}
