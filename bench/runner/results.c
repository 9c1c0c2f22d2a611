#include "bench/runner/results.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"

enum {
    NAME_WIDTH = 24
};

static const char *const outcome_names[] = {"skipped", "ok", "refused", "failed", "crashed", "timed_out"};
static const char *const role_names[] = {"weir", "pool", "unpooled", "yardstick"};
static const char *const relation_names[] = {">=", ">", "<="};

static const bench_field *field;
static json_t *gathered; /* NULL while printing. */
static struct verdict {
    bench_target target;
    bool binding;
} * targets;
static size_t target_count;

static void print_ratio(double value)
{
    if (value > 0)
        printf(" %9.3f", value);
    else
        printf(" %9s", "-");
}

static void print_row(const bench_row *row)
{
    printf("\n%-*s %10s %10s %10s %10s %10s %9s %9s\n", NAME_WIDTH, row->name, "median", "least", "most", "99.9%",
           "cold", "held 1st", "held all");
    for (size_t index = 0; index < field->count; index++) {
        const bench_cell *cell = &row->cells[index];
        const race_result *figures = &cell->figures;
        if (cell->outcome.kind == OUTCOME_SKIPPED)
            continue;
        printf("  %-*s", NAME_WIDTH - 2, field->entrants[index].runner.name);
        if (cell->outcome.kind != OUTCOME_OK) {
            printf(" %s: %s\n", outcome_names[cell->outcome.kind], cell->outcome.reason);
            continue;
        }
        printf(" %10.1f %10.1f %10.1f %10.0f %10.1f", figures->median_ns, figures->least_ns, figures->most_ns,
               figures->tail_ns, figures->cold_ns);
        print_ratio(cell->first_pass_held_over_live);
        print_ratio(cell->held_over_live);
        if (figures->overlap > 0)
            printf("  overlap %.2f", figures->overlap);
        putchar('\n');
    }
    fflush(stdout);
}

static void print_queries(int threads, query_result result)
{
    printf("%-*s%d at once: weir_pointer_kind %.1f ns, weir_pointer_info %.1f ns", NAME_WIDTH, "query", threads,
           result.kind_ns, result.info_ns);
    if (field->has_gpu)
        printf(", %s %.1f ns", field->query_name, result.vendor_ns);
    putchar('\n');
}

static void print_pinning(const char *name, size_t bytes, pinning_figures figures)
{
    printf("%-*s%s: %zu MiB in %.1f ms, back in %.1f ms; %.2f GB/s to the host, %.2f GB/s to the device\n", NAME_WIDTH,
           "pinning", name, bytes >> 20, figures.allocate_ns / 1e6, figures.release_ns / 1e6, figures.bandwidth[0],
           figures.bandwidth[1]);
}

static void print_buffers(buffer_result result)
{
    printf("%-*sacquire and release %.1f ns to read and %.1f ns to write; allocate and free %.1f ns\n", NAME_WIDTH,
           "buffers", result.read_ns, result.write_ns, result.allocation_ns);
    printf("%-*supdating 1%% of %zu MiB in %d pieces copies %.4f%% of it\n", NAME_WIDTH, "", result.large_bytes >> 20,
           BUFFER_PIECES, 100 * result.copied_share);
    for (weir_side side = WEIR_SIDE_HOST; field->has_gpu && side <= WEIR_SIDE_DEVICE; side++)
        printf("%-*sa whole copy to the %s %.2f GB/s; plain pinned %.2f GB/s: %.1f%%\n", NAME_WIDTH, "",
               side == WEIR_SIDE_HOST ? "host" : "device", result.bandwidth[side], result.plain_bandwidth[side],
               100 * result.bandwidth[side] / result.plain_bandwidth[side]);
    for (size_t step = 0, ranges = BUFFER_LEAST_RANGES; step < BUFFER_SCALES; step++, ranges *= 10)
        printf("%-*samong %zu ranges, an access %.1f ns to read and %.1f ns to change sides\n", NAME_WIDTH, "", ranges,
               result.scaled_read_ns[step], result.scaled_flip_ns[step]);
}

void results_begin(const bench_field *chosen)
{
    field = chosen;
    if (field->arguments->json) {
        gathered = json_pack("{ss so s[] s[] s[] s[] s[] s[]}", "backend", field->backend, "device",
                             command_json_text(field->device.name), "peers", "workloads", "fits", "queries",
                             "recording", "targets");
        return;
    }
    printf("%s backend, %s%s\n", field->backend, field->device.name,
           field->has_gpu ? "" : ". With no GPU, only bookkeeping is timed.");
    if (field->no_jemalloc[0])
        printf("No jemalloc: %s\n", field->no_jemalloc);
    puts("Times are nanoseconds a call. Held is the peak held over the peak live, in the first pass and in all.");
}

static void append(const char *key, json_t *value)
{
    json_array_append_new(json_object_get(gathered, key), value);
}

static json_t *real_if_measured(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

static json_t *mishap_as_json(const outcome *result)
{
    return json_pack("{ss so}", "status", outcome_names[result->kind], "reason", command_json_text(result->reason));
}

static json_t *cell_as_json(const bench_cell *cell, bool counts_allocations)
{
    const race_result *figures = &cell->figures;
    if (cell->outcome.kind != OUTCOME_OK)
        return mishap_as_json(&cell->outcome);
    return json_pack("{ss sf sf sf si sf sf so so so so}", "status", "ok", "ns_per_call", figures->median_ns,
                     "least_ns_per_call", figures->least_ns, "most_ns_per_call", figures->most_ns, "warm_passes",
                     (int)figures->warm_passes, "p999_ns", figures->tail_ns, "cold_ns_per_call", figures->cold_ns,
                     "first_pass_held_over_live", real_if_measured(cell->first_pass_held_over_live), "held_over_live",
                     real_if_measured(cell->held_over_live), "overlap", real_if_measured(figures->overlap),
                     "fourth_pass_driver_allocations",
                     counts_allocations ? number_value(figures->fourth_pass_allocations) : json_null());
}

void results_add_row(const bench_row *row)
{
    if (!gathered) {
        print_row(row);
        return;
    }
    json_t *cells = json_object();
    for (size_t index = 0; index < field->count; index++) {
        const peer *runner = &field->entrants[index].runner;
        const bench_cell *cell = &row->cells[index];
        if (cell->outcome.kind != OUTCOME_SKIPPED)
            json_object_set_new(cells, runner->name,
                                cell_as_json(cell, runner->role == PEER_WEIR && cell->figures.warm_passes >= 3));
    }
    append("workloads",
           json_pack("{so sb so so}", "name", command_json_text(row->name), "apart", row->is_apart, "peak_live_bytes",
                     row->peak_live_bytes ? number_value(row->peak_live_bytes) : json_null(), "peers", cells));
}

static double fit_ratio(const fit_row *row, size_t index)
{
    return row->cells[index].outcome.kind == OUTCOME_OK ? (double)row->cells[index].bytes / (double)row->need_bytes : 0;
}

static void print_fits(const fit_row *row)
{
    printf("\n%-*s %9s, of a need of %" PRIu64 " MiB\n", NAME_WIDTH, row->course->plan.name, "fit",
           row->need_bytes >> 20);
    for (size_t index = 0; index < field->count; index++) {
        const outcome *result = &row->cells[index].outcome;
        if (result->kind == OUTCOME_SKIPPED)
            continue;
        printf("  %-*s", NAME_WIDTH - 2, field->entrants[index].runner.name);
        if (result->kind != OUTCOME_OK)
            printf(" %s: %s\n", outcome_names[result->kind], result->reason);
        else if (row->cells[index].bytes == 0)
            printf(" %9s\n", "none");
        else
            printf(" %9.3f\n", fit_ratio(row, index));
    }
}

void results_add_fits(const fit_row *row)
{
    if (!gathered) {
        print_fits(row);
        return;
    }
    json_t *cells = json_object();
    for (size_t index = 0; index < field->count; index++) {
        const outcome *result = &row->cells[index].outcome;
        if (result->kind != OUTCOME_SKIPPED)
            json_object_set_new(cells, field->entrants[index].runner.name,
                                result->kind == OUTCOME_OK ? json_pack("{ss so}", "status", "ok", "ratio",
                                                                       real_if_measured(fit_ratio(row, index)))
                                                           : mishap_as_json(result));
    }
    append("fits", json_pack("{so so so}", "name", command_json_text(row->course->plan.name), "need_bytes",
                             number_value(row->need_bytes), "peers", cells));
}

void results_add_queries(int threads, query_result result)
{
    if (gathered)
        append("queries", json_pack("{si sf sf so}", "threads", threads, "kind_ns", result.kind_ns, "info_ns",
                                    result.info_ns, "vendor_ns", real_if_measured(result.vendor_ns)));
    else
        print_queries(threads, result);
}

static json_t *pinning_as_json(pinning_figures figures)
{
    return json_pack("{sf sf sf sf}", "allocate_ns", figures.allocate_ns, "release_ns", figures.release_ns,
                     "to_host_gb_per_second", figures.bandwidth[0], "to_device_gb_per_second", figures.bandwidth[1]);
}

void results_add_pinning(pinning_result result)
{
    if (gathered) {
        json_object_set_new(gathered, "pinning",
                            json_pack("{sI so so}", "bytes", (json_int_t)result.bytes, "weir",
                                      pinning_as_json(result.weir), "vendor", pinning_as_json(result.vendor)));
        return;
    }
    print_pinning("weir", result.bytes, result.weir);
    print_pinning(field->pinned_name, result.bytes, result.vendor);
}

static json_t *bandwidth_to(weir_side side, const buffer_result *result)
{
    return field->has_gpu ? json_pack("{sf sf}", "gb_per_second", result->bandwidth[side], "plain_gb_per_second",
                                      result->plain_bandwidth[side])
                          : json_null();
}

void results_add_buffers(buffer_result result)
{
    if (!gathered) {
        print_buffers(result);
        return;
    }
    json_t *scales = json_array();
    for (int step = 0, ranges = BUFFER_LEAST_RANGES; step < BUFFER_SCALES; step++, ranges *= 10)
        json_array_append_new(scales, json_pack("{si sf sf}", "ranges", ranges, "read_ns", result.scaled_read_ns[step],
                                                "change_sides_ns", result.scaled_flip_ns[step]));
    json_object_set_new(gathered, "buffers",
                        json_pack("{sf sf sf sf so so so}", "read_ns", result.read_ns, "write_ns", result.write_ns,
                                  "allocation_ns", result.allocation_ns, "copied_share", result.copied_share, "to_host",
                                  bandwidth_to(WEIR_SIDE_HOST, &result), "to_device",
                                  bandwidth_to(WEIR_SIDE_DEVICE, &result), "scales", scales));
}

void results_add_recording(const char *name, bool labelled, recording_result result)
{
    if (gathered)
        append("recording",
               json_pack("{ss sb sf sf sf}", "name", name, "labelled", labelled, "plain_ns_per_call", result.plain_ns,
                         "recorded_ns_per_call", result.recorded_ns, "bytes_per_call", result.bytes_per_call));
    else
        printf("%-*s%s%s: %.1f ns a call with no trace and %.1f ns with one: %+.1f ns, %.1f bytes\n", NAME_WIDTH,
               "recording", name, labelled ? " with a label" : "", result.plain_ns, result.recorded_ns,
               result.recorded_ns - result.plain_ns, result.bytes_per_call);
}

void results_add_target(bench_target target, bool binding)
{
    targets = resize_array(targets, target_count + 1, sizeof *targets);
    targets[target_count++] = (struct verdict){target, binding};
}

static void show_peer(const entrant *self)
{
    const peer *runner = &self->runner;
    bool tried = field->has_gpu && self->starts[WEIR_BENCH_DEVICE].kind == OUTCOME_OK;
    if (gathered)
        append("peers", json_pack("{ss ss so so}", "name", runner->name, "role", role_names[runner->role], "settings",
                                  command_json_text(runner->settings), "legacy_ipc",
                                  tried ? json_boolean(self->legacy_ipc) : json_null()));
    else
        printf("  %-*s %-11s %s\n", NAME_WIDTH - 2, runner->name,
               !tried             ? "-"
               : self->legacy_ipc ? "yes"
                                  : "no",
               runner->settings);
}

static void show_target(const bench_target *target, bool binding)
{
    bool met = target->relation == AT_LEAST ? target->value >= target->wanted
               : target->relation == ABOVE  ? target->value > target->wanted
                                            : target->value <= target->wanted;
    if (gathered) {
        append("targets",
               json_pack("{so ss ss ss? so ss sf sb sb}", "workload", command_json_text(target->workload), "peer",
                         target->peer, "measure", target->measure, "rival", target->rival, "value",
                         isnan(target->value) ? json_null() : json_real(target->value), "relation",
                         relation_names[target->relation], "wanted", target->wanted, "met", met, "binding", binding));
        return;
    }
    printf("  %-*s %-18s %-15s %-25s", NAME_WIDTH - 2, target->workload, target->peer, target->measure,
           target->rival ? target->rival : "-");
    printf(" %9.3f %2s %-5g %s\n", target->value, relation_names[target->relation], target->wanted,
           met ? "met" : "missed");
}

static void show_targets(const char *title, bool binding)
{
    bool titled = gathered;
    for (const struct verdict *next = targets; next < targets + target_count; next++) {
        if (next->binding != binding)
            continue;
        if (!titled)
            printf("\n%-*s %-18s %-15s %-25s %9s\n", NAME_WIDTH, title, "peer", "measure", "against", "measured");
        titled = true;
        show_target(&next->target, binding);
    }
}

void results_end(void)
{
    if (!gathered)
        printf("\n%-*s %-11s %s\n", NAME_WIDTH, "peers", "legacy IPC", "settings");
    for (size_t index = 0; index < field->count; index++)
        show_peer(&field->entrants[index]);
    show_targets("for information", false);
    show_targets("targets", true);
    if (gathered)
        command_print_json(gathered);
    free(targets);
}
