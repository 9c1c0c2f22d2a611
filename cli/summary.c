#include "cli/summary.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/output.h"

enum {
    LEAST_PERCENT = 1 /* Of the run. A smaller gain is lost in its noise. */
};

static const struct {
    const char *key;
    const char *words;
} reasons[PRELOAD_ROUTES] = {
    [PRELOAD_PASSED_NOT_POOLING] = {"not_pooling", "pooling was off, or weir could not start"},
    [PRELOAD_PASSED_GRAPH] = {"graph", "a graph owns the memory"},
    [PRELOAD_PASSED_CAPTURE] = {"capture", "a graph was being captured"},
    [PRELOAD_PASSED_POOL] = {"pool", "the memory pool is exportable, limited, shared with peers or not on the device"},
    [PRELOAD_PASSED_CONTEXT] = {"context", "the context is not the device's primary one"},
    [PRELOAD_PASSED_FLAGS] = {"flags", "weir cannot stand in for the flags or the kind of memory"},
    [PRELOAD_PASSED_VIRTUAL] = {"virtual", "the program maps its own memory"},
    [PRELOAD_PASSED_ARRAY] = {"array", "arrays have the driver's own layout"},
    [PRELOAD_PASSED_UPSTREAM] = {"upstream", "the program was supplying or registering a segment for weir"},
    [PRELOAD_PASSED_FAILURE] = {"failure", "weir failed, and not for lack of memory"},
};

typedef struct {
    uint64_t all_allocations;
    uint64_t allocations[PRELOAD_ROUTES];
    uint64_t bytes[PRELOAD_ROUTES];
    uint64_t call_nanoseconds;
    uint64_t wait_nanoseconds;
    uint64_t price_nanoseconds;
    uint64_t passed_nanoseconds;
    uint64_t run_nanoseconds;
    uint64_t driver_allocations;
    uint64_t peak_held_bytes[PRELOAD_REPORT_KINDS]; /* Of the process that held most. */
    int ranks[2 * PRELOAD_REPORT_ROWS];             /* In order, each once. */
    size_t rank_count;
    char host[HOST_NAME_MAX + 1];
} totals;

static int compare_ranks(const void *first, const void *second)
{
    return *(const int *)first - *(const int *)second;
}

/* Those that `weir run` ran as, and those that allocated under it. */
static void list_ranks(const preload_report *report, size_t rows, totals *sum)
{
    size_t count = 0;
    for (; count < report->member_count && count < PRELOAD_REPORT_ROWS; count++)
        sum->ranks[count] = report->members[count];
    for (size_t row = 0; row < rows; row++) {
        if (report->rows[row].rank > 0)
            sum->ranks[count++] = report->rows[row].rank - 1;
    }
    qsort(sum->ranks, count, sizeof *sum->ranks, compare_ranks);
    for (size_t index = 0; index < count; index++) {
        if (sum->rank_count == 0 || sum->ranks[index] != sum->ranks[sum->rank_count - 1])
            sum->ranks[sum->rank_count++] = sum->ranks[index];
    }
}

static totals add_up(const preload_report *report)
{
    const preload_report_row *rows = report->rows;
    size_t count = report->processes;
    count = count < PRELOAD_REPORT_ROWS ? count : PRELOAD_REPORT_ROWS;
    totals sum = {0};
    for (const preload_report_row *row = rows; row < rows + count; row++) {
        for (size_t route = 0; route < PRELOAD_ROUTES; route++) {
            uint64_t allocations = row->allocations[route];
            sum.all_allocations += allocations;
            sum.allocations[route] += allocations;
            sum.bytes[route] += row->bytes[route];
        }
        sum.call_nanoseconds += row->call_nanoseconds;
        sum.wait_nanoseconds += row->wait_nanoseconds;
        sum.price_nanoseconds += row->price_nanoseconds;
        sum.passed_nanoseconds += row->passed_nanoseconds;
        for (size_t kind = 0; kind < PRELOAD_REPORT_KINDS; kind++) {
            uint64_t held = row->peak_held_bytes[kind];
            sum.driver_allocations += row->driver_allocations[kind];
            sum.peak_held_bytes[kind] = held > sum.peak_held_bytes[kind] ? held : sum.peak_held_bytes[kind];
        }
    }
    for (size_t thread = 0; thread < report->threads && thread < PRELOAD_REPORT_ROWS; thread++) {
        const preload_report_slate *slate = &report->slates[thread];
        uint64_t allocations = slate->allocations;
        sum.all_allocations += allocations;
        sum.allocations[PRELOAD_POOLED] += allocations;
        sum.call_nanoseconds += slate->call_nanoseconds;
        sum.price_nanoseconds += slate->price_nanoseconds;
    }
    sum.run_nanoseconds = report->began ? preload_report_clock() - report->began : 0;
    list_ranks(report, count, &sum);
    gethostname(sum.host, sizeof sum.host - 1);
    return sum;
}

/* As in "ranks 0-3,8 on HOST: ". */
static void print_ranks(FILE *out, const totals *sum)
{
    if (sum->rank_count == 0)
        return;
    fputs(sum->rank_count > 1 ? "ranks" : "rank", out);
    for (size_t first = 0, last; first < sum->rank_count; first = last + 1) {
        for (last = first; last + 1 < sum->rank_count && sum->ranks[last + 1] == sum->ranks[last] + 1;)
            last++;
        fprintf(out, "%c%d", first > 0 ? ',' : ' ', sum->ranks[first]);
        if (last > first)
            fprintf(out, "-%d", sum->ranks[last]);
    }
    fprintf(out, " on %s: ", sum->host);
}

static void print_memory(FILE *out, const totals *sum, unsigned processes)
{
    fprintf(out, "weir: %" PRIu64 " driver allocations; peak held%s", sum->driver_allocations,
            processes > 1 ? " by one process" : "");
    const char *separator = ":";
    for (size_t kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        if (sum->peak_held_bytes[kind] == 0)
            continue;
        fprintf(out, "%s %s %.1f MiB", separator, command_kind_names[kind],
                (double)sum->peak_held_bytes[kind] / (1 << 20));
        separator = ",";
    }
    fputc('\n', out);
}

static void print_passed(FILE *out, const totals *sum)
{
    for (size_t route = PRELOAD_POOLED + 1; route < PRELOAD_ROUTES; route++) {
        if (sum->allocations[route] == 0)
            continue;
        fprintf(out, "weir: left %" PRIu64 " to the driver", sum->allocations[route]);
        if (sum->bytes[route] > 0)
            fprintf(out, " (%s)", describe_size(sum->bytes[route]).text);
        fprintf(out, ": %s\n", reasons[route].words);
    }
}

/* Negative if weir took longer than the driver might have. */
static int64_t saved_nanoseconds(const totals *sum)
{
    return (int64_t)(sum->price_nanoseconds + sum->passed_nanoseconds - sum->call_nanoseconds);
}

/* The processes are taken to have run side by side, as ranks do. */
static double percent_of_run(double nanoseconds, const totals *sum, unsigned processes)
{
    double percent = 100 * nanoseconds / processes / (double)sum->run_nanoseconds;
    return percent < 100 ? percent : 100;
}

static void print_verdict(FILE *out, const totals *sum, unsigned processes)
{
    double saved = (double)saved_nanoseconds(sum);
    double run = (double)sum->run_nanoseconds;
    const char *each = processes > 1 ? " in each process" : "";
    double percent = saved > 0 ? 100 * saved / (saved + run * processes) : 0;
    if (percent >= LEAST_PERCENT)
        fprintf(out, "weir: pooling saved about %.0f ms%s, or %.0f%% of the run, by an estimate of the driver's time\n",
                saved / 1e6 / processes, each, percent);
    else
        fprintf(out, "weir: pooling saved under %d%% of this run of %.2f s, by an estimate of the driver's time\n",
                LEAST_PERCENT, run / 1e9);
    double waited = (double)sum->wait_nanoseconds;
    percent = percent_of_run(waited, sum, processes);
    if (percent >= LEAST_PERCENT)
        fprintf(out, "weir: --conf preload.wait=off would save at most %.0f ms%s, or %.0f%% of the run\n",
                waited / 1e6 / processes, each, percent);
    else if (waited > 0)
        fprintf(out, "weir: --conf preload.wait=off would save under %d%% of the run\n", LEAST_PERCENT);
}

static void print_figures(FILE *out, const totals *sum, unsigned processes)
{
    fprintf(out, "pooled %" PRIu64 " of %" PRIu64 " allocations", sum->allocations[PRELOAD_POOLED],
            sum->all_allocations);
    if (processes > 1)
        fprintf(out, " in %u processes", processes);
    fprintf(out, "; %.2f ms in allocation calls, and %.2f ms waiting for the device in frees\n",
            (double)sum->call_nanoseconds / 1e6, (double)sum->wait_nanoseconds / 1e6);
    if (sum->allocations[PRELOAD_POOLED] > 0) {
        print_verdict(out, sum, processes);
        print_memory(out, sum, processes);
    }
    print_passed(out, sum);
}

static void print_text(FILE *out, const preload_report *report, const command_arguments *arguments, bool unfinished)
{
    totals sum = add_up(report);
    unsigned processes = report->processes;
    const char *program = arguments->files[0];
    if (processes > 0 || report->refusals == 0 || sum.rank_count > 0)
        fputs("weir: ", out);
    print_ranks(out, &sum);
    if (processes > 0)
        print_figures(out, &sum, processes);
    else if (!report->loaded)
        fprintf(out, "intercepted nothing: %s did not load the preload; is it static, or setuid?\n", program);
    else if (report->refusals == 0)
        fprintf(out, "intercepted nothing: %s made no GPU allocation on this machine%s\n", program,
                arguments->trace ? ", so there is a trace only if it calls weir itself" : "");
    else if (sum.rank_count > 0)
        fputs("no allocation succeeded\n", out);
    if (unfinished)
        fputs("weir: a rank failed while others were running, so these are their figures so far\n", out);
    if (report->unshared > 0)
        fprintf(out,
                "weir: %" PRIu64 " times MPI could not pass a buffer directly between ranks because of "
                "device.growth=vmm, so it staged the buffer through the host, which is many times slower; drop that "
                "option\n",
                (uint64_t)report->unshared);
    if (report->refusals > 0)
        fprintf(out, "weir: %u allocations ran out of memory. The first: %.*s\n", (unsigned)report->refusals,
                PRELOAD_REFUSAL_BYTES, report->first_refusal);
}

static json_t *passed_json(const totals *sum)
{
    json_t *passed = json_object();
    for (size_t route = PRELOAD_POOLED + 1; route < PRELOAD_ROUTES; route++) {
        if (sum->allocations[route] > 0)
            json_object_set_new(passed, reasons[route].key,
                                json_pack("{so so ss}", "allocations", number_value(sum->allocations[route]), "bytes",
                                          number_value(sum->bytes[route]), "reason", reasons[route].words));
    }
    return passed;
}

static void print_json(FILE *out, const preload_report *report, bool unfinished)
{
    totals sum = add_up(report);
    char refusal[PRELOAD_REFUSAL_BYTES];
    snprintf(refusal, sizeof refusal, "%.*s", PRELOAD_REFUSAL_BYTES - 1, report->first_refusal);
    json_t *kinds = json_object();
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        json_object_set_new(kinds, command_kind_names[kind],
                            json_pack("{sI}", "peak_held_bytes", (json_int_t)sum.peak_held_bytes[kind]));
    json_t *summary =
        json_pack("{sb sI sI sI sI sI sI so sI so so so}", "preload_loaded", (int)report->loaded, "processes",
                  (json_int_t)report->processes, "allocations", (json_int_t)sum.all_allocations, "pooled_allocations",
                  (json_int_t)sum.allocations[PRELOAD_POOLED], "call_ns", (json_int_t)sum.call_nanoseconds, "wait_ns",
                  (json_int_t)sum.wait_nanoseconds, "driver_allocations", (json_int_t)sum.driver_allocations, "kinds",
                  kinds, "failures", (json_int_t)report->refusals, "first_failure_text",
                  report->refusals > 0 ? command_json_text(refusal) : json_null(), "passed", passed_json(&sum),
                  "unshared", number_value(report->unshared));
    json_object_set_new(summary, "run_ns", number_value(sum.run_nanoseconds));
    json_object_set_new(summary, "estimated_saving_ns", json_integer(saved_nanoseconds(&sum)));
    json_t *ranks = json_array();
    for (size_t index = 0; index < sum.rank_count; index++)
        json_array_append_new(ranks, json_integer(sum.ranks[index]));
    json_object_set_new(summary, "ranks", ranks);
    json_object_set_new(summary, "host", command_json_text(sum.host));
    json_object_set_new(summary, "unfinished", json_boolean(unfinished));
    json_dumpf(summary, out, 0);
    fputc('\n', out);
    json_decref(summary);
}

void summary_print(const preload_report *report, const command_arguments *arguments, bool unfinished)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *whole = open_memstream(&text, &bytes);
    FILE *out = whole ? whole : stderr;
    if (arguments->json)
        print_json(out, report, unfinished);
    else
        print_text(out, report, arguments, unfinished);
    if (whole && fclose(whole) == 0)
        weir_write_all(STDERR_FILENO, text, bytes);
    free(text);
}
