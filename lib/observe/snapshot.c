#include "lib/observe/snapshot.h"

#include <string.h>
#include <unistd.h>

#include "lib/base/pages.h"
#include "lib/base/sort.h"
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
    weir_owner_row *rows = snapshot->labels + snapshot->label_count;
    size_t added = weir_owners_list(kind, count, rows);
    snapshot->label_count += added;
    for (size_t index = 0; index < added; index++) {
        bytes += rows[index].bytes;
        blocks += rows[index].blocks;
    }
    weir_owner_row rest = {.kind = kind,
                           .bytes = weir_excess(total->of[WEIR_FIGURE_LIVE], bytes),
                           .blocks = weir_excess(total->of[WEIR_FIGURE_LIVE_BLOCKS], blocks)};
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
    weir_sort(snapshot->arenas, snapshot->arena_count, sizeof *snapshot->arenas, compare_arenas);
    snapshot->label_count = weir_owners_rank(snapshot->labels, snapshot->label_count);
    return true;
}

void weir_snapshot_free(weir_snapshot *snapshot)
{
    if (snapshot->arenas)
        weir_pages_unmap(snapshot->arenas, snapshot->arena_bytes);
    if (snapshot->labels)
        weir_pages_unmap(snapshot->labels, snapshot->label_bytes);
}
