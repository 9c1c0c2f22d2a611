/* figures.h: the statistics of arenas, by the names that users see. */
#pragma once

#include "lib/arena/arena.h"

typedef enum {
    /* These five add up to the sixth. */
    WEIR_FIGURE_LIVE,
    WEIR_FIGURE_ROUNDING,
    WEIR_FIGURE_CACHED,
    WEIR_FIGURE_PENDING,
    WEIR_FIGURE_FRAGMENTED,
    WEIR_FIGURE_HELD,
    WEIR_FIGURE_PEAK_HELD,
    WEIR_FIGURE_REUSABLE,
    WEIR_FIGURE_CAPTURED,
    WEIR_FIGURE_LARGEST_FREE,
    WEIR_FIGURE_DRIVER_ALLOCATIONS,
    WEIR_FIGURE_DRIVER_FREES,
    WEIR_FIGURE_MOVED,
    WEIR_FIGURE_ALLOCATIONS,
    WEIR_FIGURE_FREES,
    WEIR_FIGURE_LIVE_BLOCKS,
    WEIR_FIGURES
} weir_figure;

/* What must be read to know a figure. Each includes the cheaper ones before it. */
typedef enum {
    WEIR_READ_LEDGER,
    WEIR_READ_COUNTERS,
    WEIR_READ_IDLE_BLOCKS,
    WEIR_READ_ALL_BLOCKS
} weir_reading;

typedef struct {
    const char *name;
    weir_reading reading;
} weir_figure_description;

extern WEIR_HIDDEN const weir_figure_description weir_figure_table[WEIR_FIGURES];

typedef struct {
    uint64_t of[WEIR_FIGURES];
} weir_figures;

/* Figures that the reading does not reach are zero. */
weir_figures weir_figures_of_arena(weir_arena *arena, weir_reading reading);

void weir_figures_add(weir_figures *total, const weir_figures *part);

/* Peaks do not add, and destroyed arenas still count, so a total takes those figures from a ledger of its own. */
void weir_figures_read_ledger(weir_figures *figures, const weir_ledger *ledger);
