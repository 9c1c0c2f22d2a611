#include "cli/replay/findings.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "cli/command.h"

static size_t count_streams(const trace *played)
{
    return played->stream_count > 0 ? played->stream_count - 1 : 0;
}

static double time_of_a_call(const findings *self)
{
    return self->last_pass.calls ? self->last_pass.nanoseconds / (double)self->last_pass.calls : 0;
}

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (1 << 20);
}

static void print_arenas(const findings *self)
{
    printf("\n%-8s %6s %12s %12s %19s  %s\n", "kind", "device", "peak live", "peak held", "driver allocations",
           "arena");
    for (size_t index = 0; index < self->played->arena_count; index++) {
        const trace_arena *arena = &self->played->arenas[index];
        char device[16] = "-";
        if (arena->device >= 0)
            snprintf(device, sizeof device, "%d", arena->device);
        printf("%-8s %6s %12s %12s %19" PRIu64 "  %s\n", command_kind_names[arena->kind], device,
               describe_size(arena->peak_live_bytes).text, describe_size(self->arenas[index].peak_held_bytes).text,
               self->arenas[index].driver_allocations, arena->name[0] ? arena->name : "(default)");
    }
}

/* Each line comes only if it has something to say. */
static void print_circumstances(const findings *self)
{
    const trace *played = self->played;
    size_t failures = count_recorded_failures(played);
    if (count_streams(played) > 1)
        printf("streams             %zu%s\n", count_streams(played),
               self->shares_streams ? ", of which some had to share a stream" : "");
    if (played->thread_count > 1)
        printf("threads             %" PRIu32 ", replayed on %zu\n", played->thread_count, self->replay_threads);
    if (failures > 0)
        printf("recorded failures   %zu, not replayed\n", failures);
    if (played->options[0])
        printf("recorded options    %s (give them to --conf to apply them)\n", played->options);
    if (played->cut_off)
        puts("the trace is cut off, and was replayed up to the cut");
}

void findings_print_text(const findings *self)
{
    const trace *played = self->played;
    bool plain = played->arena_count == 0 || (played->arena_count == 1 && played->arenas[0].kind == WEIR_DEVICE);
    double live = mebibytes(played->peak_live_bytes[WEIR_DEVICE]);
    double held = mebibytes(self->kinds[WEIR_DEVICE].peak_held_bytes);
    printf("backend             %s\n", self->backend);
    printf("calls in a pass     %zu, with no overlap\n", self->last_pass.calls);
    printf("peak live           %.1f MiB%s\n", live, plain ? "" : " of device memory");
    printf("peak held           %.1f MiB", held);
    if (live > 0)
        printf(" (%.3f times live)", held / live);
    if (self->has_drop)
        printf("\nfree memory fell by %.1f MiB", mebibytes(self->free_memory_drop));
    printf("\ntime of a call      %.1f ns in pass %zu\n", time_of_a_call(self), self->passes);
    printf("driver allocations  ");
    for (size_t pass = 0; pass < self->passes; pass++)
        printf("%s%" PRIu64, pass ? ", " : "", self->driver_allocations[pass]);
    putchar('\n');
    if (self->kinds[WEIR_DEVICE].moved_bytes > 0)
        printf("moved pages         %.1f MiB in all\n", mebibytes(self->kinds[WEIR_DEVICE].moved_bytes));
    fit_text words = fit_describe(&self->fit, played);
    printf("need                %s\nfit                 %s\n", words.need, words.fit);
    print_circumstances(self);
    if (!plain)
        print_arenas(self);
}

static json_t *add_figures(json_t *object, uint64_t live, figures taken)
{
    json_object_set_new(object, "peak_live_bytes", number_value(live));
    json_object_set_new(object, "peak_held_bytes", number_value(taken.peak_held_bytes));
    json_object_set_new(object, "driver_allocations", number_value(taken.driver_allocations));
    json_object_set_new(object, "driver_frees", number_value(taken.driver_frees));
    json_object_set_new(object, "moved_bytes", number_value(taken.moved_bytes));
    return object;
}

static void add_breakdown(json_t *root, const findings *self)
{
    const trace *played = self->played;
    json_t *kinds = json_object();
    json_t *arenas = json_array();
    for (size_t index = 0; index < played->arena_count; index++) {
        const trace_arena *arena = &played->arenas[index];
        const char *kind = command_kind_names[arena->kind];
        json_t *entry = json_pack("{ss? ss so}", "name", arena->name[0] ? arena->name : NULL, "kind", kind, "device",
                                  arena->device < 0 ? json_null() : json_integer(arena->device));
        json_array_append_new(arenas, add_figures(entry, arena->peak_live_bytes, self->arenas[index]));
        json_object_set_new(kinds, kind,
                            add_figures(json_object(), played->peak_live_bytes[arena->kind], self->kinds[arena->kind]));
    }
    json_object_set_new(root, "kinds", kinds);
    json_object_set_new(root, "arenas", arenas);
}

static json_t *by_pass(const findings *self, const uint64_t counts[])
{
    json_t *array = json_array();
    for (size_t pass = 0; pass < self->passes; pass++)
        json_array_append_new(array, number_value(counts[pass]));
    return array;
}

void findings_print_json(const findings *self)
{
    const trace *played = self->played;
    json_t *root = json_pack("{ss}", "backend", self->backend);
    json_object_set_new(root, "calls", number_value(self->last_pass.calls));
    json_object_set_new(root, "peak_live_bytes", number_value(played->peak_live_bytes[WEIR_DEVICE]));
    json_object_set_new(root, "peak_held_bytes", number_value(self->kinds[WEIR_DEVICE].peak_held_bytes));
    json_object_set_new(root, "ns_per_call", json_real(round(10 * time_of_a_call(self)) / 10));
    json_object_set_new(root, "driver_allocations", by_pass(self, self->driver_allocations));
    json_object_set_new(root, "driver_frees", by_pass(self, self->driver_frees));
    json_object_set_new(root, "free_memory_drop_bytes",
                        self->has_drop ? number_value(self->free_memory_drop) : json_null());
    json_object_set_new(root, "format", json_string(played->format));
    json_object_set_new(root, "cut_off", json_boolean(played->cut_off));
    json_object_set_new(root, "recorded_options", json_string(played->options));
    json_object_set_new(root, "recorded_failures", number_value(count_recorded_failures(played)));
    json_object_set_new(root, "end_live_blocks", number_value(self->last_pass.left_blocks));
    json_object_set_new(root, "device_count", json_integer(played->device_count));
    json_object_set_new(root, "stream_count", number_value(count_streams(played)));
    json_object_set_new(root, "thread_count", number_value(played->thread_count));
    json_object_set_new(root, "replay_thread_count", number_value(self->replay_threads));
    json_object_set_new(root, "moved_bytes", number_value(self->kinds[WEIR_DEVICE].moved_bytes));
    add_breakdown(root, self);
    fit_add_json(&self->fit, root);
    command_print_json(root);
}
