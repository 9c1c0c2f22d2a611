#include "cli/summary.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "cli/command.h"

typedef struct {
    uint64_t pooled;
    uint64_t passed;
    uint64_t call_nanoseconds;
    uint64_t wait_nanoseconds;
    uint64_t driver_allocations;
    uint64_t peak_held_bytes[PRELOAD_REPORT_KINDS]; /* Of the process that held most. */
} totals;

static totals add_up(const preload_report *report)
{
    const preload_report_row *rows = report->rows;
    size_t count = report->processes;
    count = count < PRELOAD_REPORT_ROWS ? count : PRELOAD_REPORT_ROWS;
    totals sum = {0};
    for (const preload_report_row *row = rows; row < rows + count; row++) {
        sum.pooled += row->pooled;
        sum.passed += row->passed;
        sum.call_nanoseconds += row->call_nanoseconds;
        sum.wait_nanoseconds += row->wait_nanoseconds;
        for (size_t kind = 0; kind < PRELOAD_REPORT_KINDS; kind++) {
            uint64_t held = row->peak_held_bytes[kind];
            sum.driver_allocations += row->driver_allocations[kind];
            sum.peak_held_bytes[kind] = held > sum.peak_held_bytes[kind] ? held : sum.peak_held_bytes[kind];
        }
    }
    return sum;
}

static void print_memory(const totals *sum, unsigned processes)
{
    fprintf(stderr, "weir: %" PRIu64 " driver allocations; peak held%s", sum->driver_allocations,
            processes > 1 ? " by one process" : "");
    const char *separator = ":";
    for (size_t kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        if (sum->peak_held_bytes[kind] == 0)
            continue;
        fprintf(stderr, "%s %s %.1f MiB", separator, command_kind_names[kind],
                (double)sum->peak_held_bytes[kind] / (1 << 20));
        separator = ",";
    }
    fputc('\n', stderr);
}

static void print_figures(const preload_report *report, unsigned processes)
{
    totals sum = add_up(report);
    fprintf(stderr, "weir: pooled %" PRIu64 " of %" PRIu64 " allocations", sum.pooled, sum.pooled + sum.passed);
    if (processes > 1)
        fprintf(stderr, " in %u processes", processes);
    fprintf(stderr, "; %.2f ms in allocation calls, and %.2f ms waiting for the device in frees\n",
            (double)sum.call_nanoseconds / 1e6, (double)sum.wait_nanoseconds / 1e6);
    if (sum.pooled > 0)
        print_memory(&sum, processes);
}

void summary_print(const preload_report *report, const char *program, bool traced)
{
    unsigned processes = report->processes;
    if (processes > 0)
        print_figures(report, processes);
    else if (!report->loaded)
        fprintf(stderr, "weir: intercepted nothing: %s did not load the preload; is it static, or setuid?\n", program);
    else if (report->refusals == 0)
        fprintf(stderr, "weir: intercepted nothing: %s made no GPU allocation on this machine%s\n", program,
                traced ? ", so there is a trace only if it calls weir itself" : "");
    if (report->refusals > 0)
        fprintf(stderr, "weir: %u allocations ran out of memory. The first: %.*s\n", (unsigned)report->refusals,
                PRELOAD_REFUSAL_BYTES, report->first_refusal);
}

void summary_print_json(const preload_report *report)
{
    totals sum = add_up(report);
    char refusal[PRELOAD_REFUSAL_BYTES];
    snprintf(refusal, sizeof refusal, "%.*s", PRELOAD_REFUSAL_BYTES - 1, report->first_refusal);
    json_t *kinds = json_object();
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        json_object_set_new(kinds, command_kind_names[kind],
                            json_pack("{sI}", "peak_held_bytes", (json_int_t)sum.peak_held_bytes[kind]));
    json_t *summary =
        json_pack("{sb sI sI sI sI sI sI so sI so}", "preload_loaded", (int)report->loaded, "processes",
                  (json_int_t)report->processes, "allocations", (json_int_t)sum.pooled + (json_int_t)sum.passed,
                  "pooled_allocations", (json_int_t)sum.pooled, "call_ns", (json_int_t)sum.call_nanoseconds, "wait_ns",
                  (json_int_t)sum.wait_nanoseconds, "driver_allocations", (json_int_t)sum.driver_allocations, "kinds",
                  kinds, "failures", (json_int_t)report->refusals, "first_failure_text",
                  report->refusals > 0 ? command_json_text(refusal) : json_null());
    json_dumpf(summary, stderr, 0);
    fputc('\n', stderr);
    json_decref(summary);
}
