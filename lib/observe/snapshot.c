#include "lib/observe/snapshot.h"

#include <string.h>
#include <unistd.h>

#include "lib/base/pages.h"
#include "lib/trace/label.h"

enum {
    MAX_READINGS = 3 /* Of one arena, while other threads spoil its sum. */
};

static bool adds_up(const weir_figures *figures)
{
    uint64_t sum = 0;
    for (weir_figure part = 0; part < WEIR_FIGURE_HELD; part++)
        sum += figures->of[part];
    return sum == figures->of[WEIR_FIGURE_HELD];
}

static bool add_arena(weir_snapshot *snapshot, weir_arena *arena)
{
    if (weir_ledger_read(&arena->supply.ledger).driver_allocations == 0)
        return true;
    void *rows = snapshot->arenas;
    if (!weir_pages_grow(&rows, &snapshot->arena_bytes, (snapshot->arena_count + 1) * sizeof *snapshot->arenas))
        return false;
    snapshot->arenas = rows;
    weir_arena_row *row = &snapshot->arenas[snapshot->arena_count++];
    memcpy(row->name, arena->name, sizeof row->name);
    row->kind = arena->kind;
    row->device = arena->device;
    unsigned readings = 0;
    do
        row->figures = weir_figures_of_arena(arena, WEIR_READ_ALL_BLOCKS);
    while (!adds_up(&row->figures) && ++readings < MAX_READINGS);
    snapshot->exact &= adds_up(&row->figures);
    weir_figures_add(&snapshot->kinds[arena->kind], &row->figures);
    return true;
}

/* The held bytes stay the sum of the rows, whatever has happened since. */
static void finish_total(weir_figures *total, weir_kind kind)
{
    uint64_t held = total->of[WEIR_FIGURE_HELD];
    weir_figures_read_ledger(total, weir_shared_ledger(kind, WEIR_NO_DEVICE));
    total->of[WEIR_FIGURE_HELD] = held;
}

static void add_labels(weir_snapshot *snapshot, weir_kind kind, uint32_t count)
{
    const weir_figures *total = &snapshot->kinds[kind];
    uint64_t bytes = 0;
    uint64_t blocks = 0;
    for (uint32_t index = 0; index < count; index++) {
        weir_label_usage live = weir_label_live(index + 1, kind);
        if (live.blocks == 0)
            continue;
        snapshot->labels[snapshot->label_count++] =
            (weir_label_row){weir_label_text(index + 1), kind, live.bytes, live.blocks};
        bytes += live.bytes;
        blocks += live.blocks;
    }
    weir_label_row rest = {NULL, kind, weir_excess(total->of[WEIR_FIGURE_LIVE], bytes),
                           weir_excess(total->of[WEIR_FIGURE_LIVE_BLOCKS], blocks)};
    if (rest.blocks > 0) {
        snapshot->labels[snapshot->label_count++] = rest;
        bytes += rest.bytes;
    }
    snapshot->exact &= bytes == total->of[WEIR_FIGURE_LIVE];
}

/* A Shell sort, since qsort calls malloc. */
static void sort(void *rows, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    char held[sizeof(weir_arena_row)];
    _Static_assert(sizeof(weir_label_row) <= sizeof held, "either row fits");
    for (size_t gap = count; gap > 1;) {
        gap = weir_max(gap * 4 / 9, 1);
        for (size_t next = gap; next < count; next++) {
            for (size_t at = next; at >= gap; at -= gap) {
                char *high = (char *)rows + at * size;
                char *low = high - gap * size;
                if (compare(low, high) <= 0)
                    break;
                memcpy(held, low, size);
                memcpy(low, high, size);
                memcpy(high, held, size);
            }
        }
    }
}

static int compare_arenas(const void *first, const void *second)
{
    const weir_arena_row *a = first;
    const weir_arena_row *b = second;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return a->device != b->device ? a->device - b->device : strcmp(a->name, b->name);
}

static int compare_label_names(const void *first, const void *second)
{
    const weir_label_row *a = first;
    const weir_label_row *b = second;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return strcmp(a->label ? a->label : "", b->label ? b->label : "");
}

static int compare_label_sizes(const void *first, const void *second)
{
    const weir_label_row *a = first;
    const weir_label_row *b = second;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return compare_label_names(a, b);
}

/* "a/b" pushed whole, and "b" pushed within "a", are two labels with one text. They share a row. */
static void order_labels(weir_snapshot *snapshot)
{
    weir_label_row *rows = snapshot->labels;
    size_t kept = 0;
    sort(rows, snapshot->label_count, sizeof *rows, compare_label_names);
    for (size_t index = 0; index < snapshot->label_count; index++) {
        if (kept > 0 && compare_label_names(&rows[kept - 1], &rows[index]) == 0) {
            rows[kept - 1].bytes += rows[index].bytes;
            rows[kept - 1].blocks += rows[index].blocks;
        } else {
            rows[kept++] = rows[index];
        }
    }
    snapshot->label_count = kept;
    sort(rows, kept, sizeof *rows, compare_label_sizes);
}

bool weir_snapshot_take(weir_snapshot *snapshot, bool has_started)
{
    *snapshot = (weir_snapshot){.process = getpid(), .exact = true};
    if (!has_started)
        return true;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        if (!add_arena(snapshot, arena)) {
            weir_arena_end_visit(arena);
            return false;
        }
    }
    uint32_t labels = weir_label_count();
    snapshot->label_bytes = ((size_t)labels + 1) * WEIR_KINDS * sizeof *snapshot->labels;
    snapshot->labels = weir_pages_map(snapshot->label_bytes);
    if (!snapshot->labels)
        return false;
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        finish_total(&snapshot->kinds[kind], kind);
        add_labels(snapshot, kind, labels);
    }
    sort(snapshot->arenas, snapshot->arena_count, sizeof *snapshot->arenas, compare_arenas);
    order_labels(snapshot);
    return true;
}

void weir_snapshot_free(weir_snapshot *snapshot)
{
    if (snapshot->arenas)
        weir_pages_unmap(snapshot->arenas, snapshot->arena_bytes);
    if (snapshot->labels)
        weir_pages_unmap(snapshot->labels, snapshot->label_bytes);
}
