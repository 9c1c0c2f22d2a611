#include "lib/api/snapshot.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/api/runtime.h"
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
    if (weir_ledger_read(&arena->ledger).driver_allocations == 0)
        return true;
    weir_arena_row *rows = realloc(snapshot->arenas, (snapshot->arena_count + 1) * sizeof *rows);
    if (!rows)
        return false;
    snapshot->arenas = rows;
    weir_arena_row *row = &rows[snapshot->arena_count++];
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
    qsort(rows, snapshot->label_count, sizeof *rows, compare_label_names);
    for (size_t index = 0; index < snapshot->label_count; index++) {
        if (kept > 0 && compare_label_names(&rows[kept - 1], &rows[index]) == 0) {
            rows[kept - 1].bytes += rows[index].bytes;
            rows[kept - 1].blocks += rows[index].blocks;
        } else {
            rows[kept++] = rows[index];
        }
    }
    snapshot->label_count = kept;
    qsort(rows, kept, sizeof *rows, compare_label_sizes);
}

bool weir_snapshot_take(weir_snapshot *snapshot)
{
    *snapshot = (weir_snapshot){.process = getpid(), .exact = true};
    if (weir_runtime_stage() == WEIR_STAGE_STOPPED)
        return true;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        if (!add_arena(snapshot, arena)) {
            weir_arena_end_visit(arena);
            return false;
        }
    }
    uint32_t labels = weir_label_count();
    snapshot->labels = malloc(((size_t)labels + 1) * WEIR_KINDS * sizeof *snapshot->labels);
    if (!snapshot->labels)
        return false;
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        finish_total(&snapshot->kinds[kind], kind);
        add_labels(snapshot, kind, labels);
    }
    if (snapshot->arenas)
        qsort(snapshot->arenas, snapshot->arena_count, sizeof *snapshot->arenas, compare_arenas);
    order_labels(snapshot);
    return true;
}

void weir_snapshot_free(weir_snapshot *snapshot)
{
    free(snapshot->arenas);
    free(snapshot->labels);
}
