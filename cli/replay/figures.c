#include "cli/replay/figures.h"

#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "weir/stream.h"

/* Only a wrong name can fail here. */
static uint64_t read_figure(weir_kind kind, weir_arena *arena, const char *figure)
{
    char name[64];
    uint64_t value = 0;
    snprintf(name, sizeof name, "%s.%s", command_kind_names[kind], figure);
    WEIR_CHECK_OR_ABORT(arena ? weir_arena_stat(arena, figure, &value) : weir_stat(name, &value));
    return value;
}

static figures read_figures(weir_kind kind, weir_arena *arena)
{
    return (figures){read_figure(kind, arena, "peak_held_bytes"), read_figure(kind, arena, "driver_allocations"),
                     read_figure(kind, arena, "driver_frees"), read_figure(kind, arena, "moved_bytes")};
}

figures figures_join(figures earlier, figures rest)
{
    uint64_t earlier_frees = earlier.driver_allocations;
    return (figures){earlier.peak_held_bytes > rest.peak_held_bytes ? earlier.peak_held_bytes : rest.peak_held_bytes,
                     earlier.driver_allocations + rest.driver_allocations, earlier_frees + rest.driver_frees,
                     earlier.moved_bytes + rest.moved_bytes};
}

static figures carried[KIND_COUNT];

figures figures_of_kind(weir_kind kind)
{
    return figures_join(carried[kind], read_figures(kind, NULL));
}

void figures_carry_kinds(void)
{
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        carried[kind] = figures_of_kind(kind);
}

void figures_clear_kinds(void)
{
    memset(carried, 0, sizeof carried);
}

figures figures_of_arena(weir_arena *arena)
{
    return read_figures(WEIR_HOST, arena);
}

uint64_t figures_work(figures taken)
{
    return taken.driver_allocations * WORK_OF_A_SEGMENT +
           (taken.peak_held_bytes + taken.moved_bytes) / BYTES_MAPPED_IN_A_CALL;
}

size_t count_recorded_failures(const trace *played)
{
    size_t count = 0;
    for (size_t index = 0; index < played->call_count; index++)
        count += played->calls[index].action == TRACE_FAILURE;
    return count;
}
