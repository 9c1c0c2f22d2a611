/* statistics.c: reads statistics by name. */
#include <stdio.h>
#include <string.h>

#include "lib/api/arguments.h"
#include "lib/base/utf8.h"
#include "lib/buffer/counters.h"
#include "lib/debug/finding.h"
#include "lib/observe/figures.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/registry.h"

static weir_status find_figure(const char *full_name, const char *name, weir_figure *figure)
{
    for (*figure = 0; *figure < WEIR_FIGURES; ++*figure) {
        if (strcmp(weir_figure_table[*figure].name, name) == 0)
            return WEIR_OK;
    }
    char known[384] = "";
    for (size_t index = 0, length = 0; index < WEIR_FIGURES; index++)
        length += (size_t)snprintf(known + length, sizeof known - length, " %s", weir_figure_table[index].name);
    return weir_fail(WEIR_ERR_INVALID, "unknown statistic '%.120s'; the figures are:%s", full_name, known);
}

static weir_status pick_for_arena(const char *full_name, const char *name, weir_arena *arena, uint64_t *value)
{
    weir_figure figure;
    WEIR_TRY(find_figure(full_name, name, &figure));
    *value = weir_figures_of_arena(arena, weir_figure_table[figure].reading).of[figure];
    return WEIR_OK;
}

weir_status weir_arena_stat(weir_arena *arena, const char *name, uint64_t *value)
{
    WEIR_REQUIRE(arena);
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(value);
    WEIR_TRY(weir_runtime_check());
    return pick_for_arena(name, name, arena, value);
}

/* What follows "PREFIX.", or NULL. */
static const char *after(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) == 0 && name[length] == '.' ? name + length + 1 : NULL;
}

static weir_status read_named(const char *full_name, const char *rest, uint64_t *value)
{
    char name[WEIR_MAX_ARENA_NAME + 2];
    size_t length = strcspn(rest, ".");
    weir_format(name, sizeof name, "%.*s", (int)weir_min(length, sizeof name), rest);
    weir_arena *arena = weir_arena_visit_named(name);
    if (!arena)
        return weir_fail(WEIR_ERR_INVALID, "unknown statistic '%.120s': there is no arena named '%s'", full_name, name);
    weir_status status = pick_for_arena(full_name, rest + length + (rest[length] == '.'), arena, value);
    weir_arena_end_visit(arena);
    return status;
}

static uint64_t total_of_kind(weir_kind kind, int device, weir_figure figure)
{
    weir_figures total = {0};
    weir_reading reading = weir_figure_table[figure].reading;
    if (reading == WEIR_READ_LEDGER) {
        weir_figures_read_ledger(&total, weir_shared_ledger(kind, device));
        return total.of[figure];
    }
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        if (arena->kind == kind && (device == WEIR_NO_DEVICE || arena->device == device)) {
            weir_figures part = weir_figures_of_arena(arena, reading);
            weir_figures_add(&total, &part);
        }
    }
    return total.of[figure];
}

static weir_status read_kind(const char *full_name, weir_kind kind, const char *rest, uint64_t *value)
{
    weir_stage stage = weir_runtime_stage();
    int device = WEIR_NO_DEVICE;
    size_t digits = strspn(rest, "0123456789");
    if (digits > 0 && rest[digits] == '.' && kind != WEIR_HOST) {
        int count = stage == WEIR_STAGE_RUNNING ? weir_driver.device_count : WEIR_MAX_DEVICES;
        for (device = 0; *rest != '.' && device < count; rest++)
            device = device * 10 + (*rest - '0');
        if (device >= count)
            return weir_fail(WEIR_ERR_INVALID, "unknown statistic '%.120s': there is no such device", full_name);
        rest++;
    }
    weir_figure figure;
    WEIR_TRY(find_figure(full_name, rest, &figure));
    *value = stage == WEIR_STAGE_STOPPED ? 0 : total_of_kind(kind, device, figure);
    return WEIR_OK;
}

weir_status weir_stat(const char *name, uint64_t *value)
{
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(value);
    WEIR_TRY(weir_runtime_check());
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        const char *rest = after(name, weir_kind_name(kind));
        if (rest)
            return read_kind(name, kind, rest, value);
    }
    const char *rest = after(name, "arena");
    if (rest)
        return read_named(name, rest, value);
    rest = after(name, "buffers");
    if (rest && weir_buffer_counter_read(rest, value))
        return WEIR_OK;
    if (strcmp(name, "streams.records") == 0)
        *value = weir_lane_count();
    else if (strcmp(name, "streams.events") == 0)
        *value = weir_fence_event_count();
    else if (strcmp(name, "debug.findings") == 0)
        *value = weir_finding_count();
    else
        return weir_fail(WEIR_ERR_INVALID,
                         "unknown statistic '%.120s'; names look like device.held_bytes, pinned.0.live_bytes, "
                         "arena.NAME.held_bytes, buffers.bytes_to_device and streams.events",
                         name);
    return WEIR_OK;
}
