/* snapshot_table.c: a snapshot as tables. Sizes are whole bytes, since rounded ones would not add up. */
#include <string.h>

#include "lib/base/status.h"
#include "lib/observe/snapshot.h"

/* The columns are the first figures. */
static const char *const headings[] = {"live",         "+ rounding", "+ cached", "+ pending",
                                       "+ fragmented", "= held",     "peak held"};
_Static_assert(WEIR_COUNT(headings) == WEIR_FIGURE_PEAK_HELD + 1, "one heading for each column");

typedef struct {
    char text[WEIR_MAX_ARENA_NAME + 32];
} cell;

typedef struct {
    int name;
    int figures[WEIR_COUNT(headings)];
} widths;

/* With commas whatever the locale. */
static cell number(uint64_t value)
{
    cell out = {""};
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%ju", (uintmax_t)value);
    for (int index = 0, length = 0; index < count; index++) {
        if (index > 0 && (count - index) % 3 == 0)
            out.text[length++] = ',';
        out.text[length++] = digits[index];
    }
    return out;
}

static cell name_of(const weir_arena_row *row)
{
    cell out;
    char device[16] = "";
    if (row->kind != WEIR_HOST)
        snprintf(device, sizeof device, ".%d", row->device);
    snprintf(out.text, sizeof out.text, "%s%s%s%s", weir_kind_name(row->kind), device, row->name[0] ? " " : "",
             row->name);
    return out;
}

static void widen(int *width, const char *text)
{
    *width = (int)weir_max((size_t)*width, strlen(text));
}

static widths measure(const weir_snapshot *snapshot)
{
    widths out = {0};
    widen(&out.name, "managed total");
    for (size_t index = 0; index < snapshot->arena_count; index++)
        widen(&out.name, name_of(&snapshot->arenas[index]).text);
    for (size_t column = 0; column < WEIR_COUNT(headings); column++) {
        widen(&out.figures[column], headings[column]);
        for (size_t kind = 0; kind < WEIR_KINDS; kind++)
            widen(&out.figures[column], number(snapshot->kinds[kind].of[column]).text);
    }
    return out;
}

/* NULL figures give the headings. */
static void write_row(const char *name, const weir_figures *figures, const widths *width, FILE *out)
{
    fprintf(out, "%-*s", width->name, name);
    for (size_t column = 0; column < WEIR_COUNT(headings); column++) {
        cell value = number(figures ? figures->of[column] : 0);
        fprintf(out, "  %*s", width->figures[column], figures ? value.text : headings[column]);
    }
    fputc('\n', out);
}

static void write_arenas(const weir_snapshot *snapshot, FILE *out)
{
    widths width = measure(snapshot);
    write_row("arena", NULL, &width, out);
    size_t index = 0;
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        for (; index < snapshot->arena_count && snapshot->arenas[index].kind == kind; index++)
            write_row(name_of(&snapshot->arenas[index]).text, &snapshot->arenas[index].figures, &width, out);
        cell name;
        snprintf(name.text, sizeof name.text, "%s total", weir_kind_name(kind));
        if (snapshot->kinds[kind].of[WEIR_FIGURE_DRIVER_ALLOCATIONS] > 0)
            write_row(name.text, &snapshot->kinds[kind], &width, out);
    }
}

static void write_labels(const weir_snapshot *snapshot, FILE *out)
{
    if (snapshot->label_count == 0) {
        fputs("No block is live.\n", out);
        return;
    }
    int bytes = (int)strlen("live");
    int blocks = (int)strlen("blocks");
    const char *heading = "label";
    for (size_t index = 0; index < snapshot->label_count; index++) {
        heading = snapshot->labels[index].owner ? "owner" : heading;
        widen(&bytes, number(snapshot->labels[index].bytes).text);
        widen(&blocks, number(snapshot->labels[index].blocks).text);
    }
    fprintf(out, "\n%*s  %*s  %-7s  %s\n", bytes, "live", blocks, "blocks", "kind", heading);
    for (size_t index = 0; index < snapshot->label_count; index++) {
        const weir_owner_row *row = &snapshot->labels[index];
        fprintf(out, "%*s  %*s  %-7s  ", bytes, number(row->bytes).text, blocks, number(row->blocks).text,
                weir_kind_name(row->kind));
        weir_owner_write(row, out);
        fputc('\n', out);
    }
}

void weir_snapshot_write_table(const weir_snapshot *snapshot, FILE *out)
{
    fprintf(out, "weir: the memory of process %ld, in bytes\n", snapshot->process);
    write_arenas(snapshot, out);
    write_labels(snapshot, out);
    if (!snapshot->exact)
        fputs("Other threads were allocating or freeing, so these figures do not add up.\n", out);
}
