#include "bench/trace.h"

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/csv.h"

enum {
    ACTION_COLUMN,
    POINTER_COLUMN,
    SIZE_COLUMN,
    KIND_COLUMN, /* Only in weir's own traces. */
    COLUMNS
};

enum {
    MAX_TITLE_LINES = 20
};

typedef struct {
    uint64_t pointer;
    size_t line_number;
    workload_call call;
} live_block;

typedef struct {
    csv_reader csv;
    char separator;
    size_t columns[COLUMNS];
    workload *work;
    void *by_pointer;     /* A search tree of live blocks. */
    live_block **by_slot; /* NULL for a spare slot. */
    uint32_t *spare_slots;
    size_t spare_count;
    size_t slot_capacity;
    size_t unmatched_frees;
    bool has_kinds;
    size_t other_kinds;
} trace_reader;

static const char *const column_names[COLUMNS] = {"Action", "Pointer", "Size", "Kind"};

static bool is_header(trace_reader *reader)
{
    unsigned found = 0;
    for (size_t field = 0; field < CSV_MAX_FIELDS; field++) {
        for (unsigned column = 0; column < COLUMNS; column++) {
            if (!(found & (1U << column)) && strcasecmp(reader->csv.fields[field], column_names[column]) == 0) {
                reader->columns[column] = field;
                found |= 1U << column;
            }
        }
    }
    reader->has_kinds = found & (1U << KIND_COLUMN);
    return (found | 1U << KIND_COLUMN) == (1U << COLUMNS) - 1;
}

static bool read_header(trace_reader *reader)
{
    while (reader->csv.line_number < MAX_TITLE_LINES && csv_next_line(&reader->csv)) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            reader->separator = *separator;
            if (csv_split(&reader->csv, *separator) && is_header(reader))
                return true;
        }
    }
    if (!reader->csv.failed)
        fprintf(stderr, "weir: %s: found no header with the columns Action, Pointer and Size; is it a log from RMM?\n",
                reader->csv.path);
    return false;
}

static const char *field_of(const trace_reader *reader, unsigned column)
{
    return reader->csv.fields[reader->columns[column]];
}

static bool read_number(trace_reader *reader, unsigned column, int base, uint64_t *number)
{
    const char *text = field_of(reader, column);
    char *end;
    errno = 0;
    *number = strtoull(text, &end, base);
    if (isxdigit((unsigned char)*text) && *end == '\0' && errno == 0 &&
        (column != SIZE_COLUMN || *number <= PTRDIFF_MAX))
        return true;
    if (column == POINTER_COLUMN && strcmp(text, "(nil)") == 0)
        return true;
    csv_fail(&reader->csv, "%s is '%.60s'; expected %s", column_names[column], text,
             column == SIZE_COLUMN ? "a count of bytes in plain digits" : "a hexadecimal address");
    return false;
}

static int compare_pointers(const void *a, const void *b)
{
    uint64_t left = ((const live_block *)a)->pointer;
    uint64_t right = ((const live_block *)b)->pointer;
    return (left > right) - (left < right);
}

static uint32_t take_slot(trace_reader *reader)
{
    if (reader->spare_count > 0)
        return reader->spare_slots[--reader->spare_count];
    if (reader->work->slots == reader->slot_capacity) {
        reader->slot_capacity = reader->slot_capacity * 2 + 64;
        reader->by_slot = resize_array(reader->by_slot, reader->slot_capacity, sizeof(live_block *));
        reader->spare_slots = resize_array(reader->spare_slots, reader->slot_capacity, sizeof(uint32_t));
    }
    return reader->work->slots;
}

static void add_allocation(trace_reader *reader, uint64_t pointer, size_t bytes)
{
    live_block *block = resize_array(NULL, 1, sizeof *block);
    *block = (live_block){pointer, reader->csv.line_number, {.bytes = bytes}};
    live_block **entry = tsearch(block, &reader->by_pointer, compare_pointers);
    if (entry && *entry == block) {
        block->call.slot = take_slot(reader);
        reader->by_slot[block->call.slot] = block;
        workload_add(reader->work, block->call);
        return;
    }
    if (entry)
        csv_fail(&reader->csv, "%s is allocated again, but was not freed after line %zu; are rows missing or sorted?",
                 field_of(reader, POINTER_COLUMN), (*entry)->line_number);
    else
        csv_fail(&reader->csv, "the host is out of memory");
    free(block);
}

static void add_free(trace_reader *reader, live_block *block)
{
    block->call.frees = true;
    workload_add(reader->work, block->call);
    reader->by_slot[block->call.slot] = NULL;
    reader->spare_slots[reader->spare_count++] = block->call.slot;
    tdelete(block, &reader->by_pointer, compare_pointers);
    free(block);
}

static bool is_device_memory(trace_reader *reader)
{
    const char *kind = reader->has_kinds ? field_of(reader, KIND_COLUMN) : "device";
    if (strcasecmp(kind, "device") == 0)
        return true;
    if (strcasecmp(kind, "managed") == 0 || strcasecmp(kind, "pinned") == 0)
        reader->other_kinds++;
    else
        csv_fail(&reader->csv, "Kind is '%.60s'; expected device, managed or pinned", kind);
    return false;
}

static void read_row(trace_reader *reader)
{
    const char *action = field_of(reader, ACTION_COLUMN);
    bool allocates = strcasecmp(action, "allocate") == 0;
    uint64_t pointer;
    uint64_t bytes;
    /* Joined logs repeat the header. */
    if (strcasecmp(action, "allocate failure") == 0 || strcasecmp(action, column_names[ACTION_COLUMN]) == 0)
        return;
    if (!allocates && strcasecmp(action, "free") != 0) {
        /* Only such a line can be a comment: a spreadsheet's #N/A may start a good row. */
        if (reader->csv.fields[0][0] != '#')
            csv_fail(&reader->csv, "Action is '%.60s'; expected allocate, free or allocate failure", action);
        return;
    }
    if (!read_number(reader, POINTER_COLUMN, 16, &pointer) || !read_number(reader, SIZE_COLUMN, 10, &bytes))
        return;
    if (allocates) {
        if (bytes > 0 && is_device_memory(reader))
            add_allocation(reader, pointer, bytes);
        return;
    }
    live_block **entry = tfind(&(live_block){.pointer = pointer}, &reader->by_pointer, compare_pointers);
    if (entry)
        add_free(reader, *entry);
    else
        reader->unmatched_frees += pointer != 0 && bytes > 0;
}

static bool read_rows(trace_reader *reader)
{
    while (csv_next_line(&reader->csv)) {
        if (csv_split(&reader->csv, reader->separator))
            read_row(reader);
    }
    for (uint32_t slot = 0; reader->by_slot && slot < reader->work->slots; slot++) {
        if (reader->by_slot[slot])
            add_free(reader, reader->by_slot[slot]);
    }
    if (reader->unmatched_frees > 0 && !reader->csv.failed)
        fprintf(stderr, "weir: %s: skipped %zu frees of blocks that the log does not show as live\n", reader->csv.path,
                reader->unmatched_frees);
    if (reader->other_kinds > 0 && !reader->csv.failed)
        fprintf(stderr, "weir: %s: skipped %zu allocations of managed and pinned memory\n", reader->csv.path,
                reader->other_kinds);
    return !reader->csv.failed;
}

bool trace_read(const char *path, workload *work)
{
    *work = (workload){0};
    trace_reader reader = {.csv = {.file = fopen(path, "re"), .path = path}, .work = work};
    if (!reader.csv.file) {
        fprintf(stderr, "weir: cannot open %s: %s\n", path, strerror(errno));
        return false;
    }
    bool read = read_header(&reader) && read_rows(&reader);
    fclose(reader.csv.file);
    free(reader.by_slot);
    free(reader.spare_slots);
    if (!read)
        workload_release(work);
    return read;
}
