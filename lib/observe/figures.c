#include "lib/observe/figures.h"

#include "lib/arena/arena.h"
#include "lib/observe/survey.h"

const weir_figure_description weir_figure_table[WEIR_FIGURES] = {
    [WEIR_FIGURE_LIVE] = {"live_bytes", WEIR_READ_COUNTERS},
    [WEIR_FIGURE_ROUNDING] = {"rounding_bytes", WEIR_READ_ALL_BLOCKS},
    [WEIR_FIGURE_CACHED] = {"cached_bytes", WEIR_READ_IDLE_BLOCKS},
    [WEIR_FIGURE_PENDING] = {"pending_bytes", WEIR_READ_COUNTERS},
    [WEIR_FIGURE_FRAGMENTED] = {"fragmented_bytes", WEIR_READ_IDLE_BLOCKS},
    [WEIR_FIGURE_HELD] = {"held_bytes", WEIR_READ_LEDGER},
    [WEIR_FIGURE_PEAK_HELD] = {"peak_held_bytes", WEIR_READ_LEDGER},
    [WEIR_FIGURE_REUSABLE] = {"reusable_bytes", WEIR_READ_COUNTERS},
    [WEIR_FIGURE_CAPTURED] = {"captured_bytes", WEIR_READ_COUNTERS},
    [WEIR_FIGURE_LARGEST_FREE] = {"largest_free_bytes", WEIR_READ_IDLE_BLOCKS},
    [WEIR_FIGURE_DRIVER_ALLOCATIONS] = {"driver_allocations", WEIR_READ_LEDGER},
    [WEIR_FIGURE_DRIVER_FREES] = {"driver_frees", WEIR_READ_LEDGER},
    [WEIR_FIGURE_MOVED] = {"moved_bytes", WEIR_READ_LEDGER},
    [WEIR_FIGURE_ALLOCATIONS] = {"allocations", WEIR_READ_COUNTERS},
    [WEIR_FIGURE_FREES] = {"frees", WEIR_READ_COUNTERS},
    [WEIR_FIGURE_LIVE_BLOCKS] = {"live_blocks", WEIR_READ_COUNTERS},
};

void weir_figures_read_ledger(weir_figures *figures, const weir_ledger *ledger)
{
    weir_ledger now = weir_ledger_read(ledger);
    figures->of[WEIR_FIGURE_HELD] = now.held;
    figures->of[WEIR_FIGURE_PEAK_HELD] = now.peak_held;
    figures->of[WEIR_FIGURE_DRIVER_ALLOCATIONS] = now.driver_allocations;
    figures->of[WEIR_FIGURE_DRIVER_FREES] = now.driver_frees;
    figures->of[WEIR_FIGURE_MOVED] = now.moved;
}

weir_figures weir_figures_of_arena(weir_arena *arena, weir_reading reading)
{
    weir_usage usage = reading >= WEIR_READ_COUNTERS ? weir_arena_usage(arena) : (weir_usage){0};
    weir_survey survey =
        reading >= WEIR_READ_IDLE_BLOCKS ? weir_arena_survey(arena, reading == WEIR_READ_ALL_BLOCKS) : (weir_survey){0};
    weir_figures figures = {{
        [WEIR_FIGURE_LIVE] = usage.live_bytes,
        [WEIR_FIGURE_ROUNDING] = survey.rounding_bytes,
        [WEIR_FIGURE_CACHED] = survey.cached_bytes,
        [WEIR_FIGURE_PENDING] = usage.pending_bytes + usage.captured_bytes,
        [WEIR_FIGURE_FRAGMENTED] = survey.fragmented_bytes,
        [WEIR_FIGURE_REUSABLE] = usage.reusable_bytes,
        [WEIR_FIGURE_CAPTURED] = usage.captured_bytes,
        [WEIR_FIGURE_LARGEST_FREE] = survey.largest_free_bytes,
        [WEIR_FIGURE_ALLOCATIONS] = usage.allocations,
        [WEIR_FIGURE_FREES] = usage.frees,
        [WEIR_FIGURE_LIVE_BLOCKS] = weir_excess(usage.allocations, usage.frees),
    }};
    weir_figures_read_ledger(&figures, &arena->supply.ledger);
    return figures;
}

void weir_figures_add(weir_figures *total, const weir_figures *part)
{
    for (weir_figure figure = 0; figure < WEIR_FIGURES; figure++) {
        total->of[figure] = figure == WEIR_FIGURE_LARGEST_FREE ? weir_max(total->of[figure], part->of[figure])
                                                               : total->of[figure] + part->of[figure];
    }
}
