/* bench.c: `weir bench`. Chooses the workloads and prints the table; bench/ runs them. */
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/buffers.h"
#include "bench/race.h"
#include "bench/recording.h"
#include "cli/command.h"
#include "cli/trace/workload.h"

#define DEFAULT_TRACES "bench/traces/*.csv"

enum {
    /* Below this, held over live only shows the size of one segment. */
    LEAST_LIVE_BYTES = 64 << 20,
    NAME_WIDTH = 24,
    CELL_WIDTH = 25
};

/* The plain allocator is about a hundred times slower, so it gets shorter courses. */
typedef struct {
    const char *name;
    size_t pair_bytes;
    size_t rounds[2];
    uint32_t live[2];
    size_t threads;
    bool frees_elsewhere;
    bool launches;
} synthetic;

static const synthetic synthetics[] = {
    {"pair", 64 << 10, {100000, 200}, {0, 0}, 1, false, false},
    {"pair16m", 16 << 20, {100000, 200}, {0, 0}, 1, false, false},
    {"churn", 0, {40000, 500}, {10000, 1000}, 1, false, false},
    {"threads8", 0, {10000, 50}, {1000, 50}, 8, false, false},
    {"cross", 64 << 10, {100000, 200}, {0, 0}, 1, true, false},
    {"launch", 64 << 10, {20000, 200}, {0, 0}, 1, false, true},
};

typedef struct {
    double ns[PEER_COUNT]; /* 0 for a peer that did not run. */
    double held_over_live[PEER_COUNT];
    char fourth_pass[PEER_COUNT][24];
} row;

static bool is_chosen(const command_arguments *arguments, const char *name)
{
    return !arguments->only || strcmp(arguments->only, name) == 0;
}

static void print_heading(void)
{
    puts("Each cell: nanoseconds per call, peak held over peak live, driver allocations in the fourth pass.");
    printf("%-*s", NAME_WIDTH, "workload");
    for (peer_id id = 0; id < PEER_COUNT; id++) {
        if (peer_get(id).name)
            printf("%*s", CELL_WIDTH, peer_get(id).name);
    }
    puts(gpu_is_present()               ? "  speed-up over the driver's pool: registered, unregistered"
         : peer_get(PEER_JEMALLOC).name ? "  registered time over jemalloc's"
                                        : "");
}

static void print_row(const char *name, const row *figures)
{
    printf("%-*s", NAME_WIDTH, name);
    for (peer_id id = 0; id < PEER_COUNT; id++) {
        if (!peer_get(id).name)
            continue;
        char ratio[16] = "-";
        if (figures->held_over_live[id] > 0)
            snprintf(ratio, sizeof ratio, "%.3f", figures->held_over_live[id]);
        printf("%*.1f %6s %4s", CELL_WIDTH - 12, figures->ns[id], ratio,
               figures->fourth_pass[id][0] ? figures->fourth_pass[id] : "-");
    }
    double pooled = figures->ns[PEER_VENDOR_POOLED];
    if (pooled > 0)
        printf("  %6.1fx %6.1fx", pooled / figures->ns[PEER_WEIR_REGISTERED],
               pooled / figures->ns[PEER_WEIR_UNREGISTERED]);
    if (figures->ns[PEER_JEMALLOC] > 0)
        printf("  %6.2f", figures->ns[PEER_WEIR_REGISTERED] / figures->ns[PEER_JEMALLOC]);
    putchar('\n');
    fflush(stdout);
}

static row run_row(const char *name, const race_course *course, const race_course *short_course, const char *conf)
{
    row figures = {0};
    size_t live = course->thread_count == 1 ? course->threads[0].peak_live_bytes : 0;
    for (peer_id id = 0; id < PEER_COUNT; id++) {
        peer runner = peer_get(id);
        if (!runner.name)
            continue;
        bool slow = id == PEER_VENDOR_PLAIN;
        race_result result = race_run(&runner, slow ? short_course : course, conf, slow);
        figures.ns[id] = result.ns_per_call;
        figures.held_over_live[id] = live >= LEAST_LIVE_BYTES ? (double)result.peak_held_bytes / (double)live : 0;
        if (result.counts_allocations)
            snprintf(figures.fourth_pass[id], sizeof figures.fourth_pass[id], "%" PRIu64,
                     result.fourth_pass_allocations);
    }
    print_row(name, &figures);
    return figures;
}

static race_course build_course(const synthetic *plan, bool shortened)
{
    race_course course = {
        .thread_count = plan->threads, .frees_elsewhere = plan->frees_elsewhere, .launches = plan->launches};
    for (size_t thread = 0; thread < plan->threads; thread++)
        course.threads[thread] = plan->pair_bytes
                                     ? workload_pairs(plan->pair_bytes, plan->rounds[shortened])
                                     : workload_churn(plan->live[shortened], plan->rounds[shortened], thread + 1);
    return course;
}

static void run_synthetic(const synthetic *plan, const char *conf)
{
    race_course course = build_course(plan, false);
    race_course short_course = build_course(plan, true);
    run_row(plan->name, &course, &short_course, conf);
    race_course_release(&course);
    race_course_release(&short_course);
}

static void run_traces(char *const paths[], const race_course courses[], size_t count, const char *conf)
{
    row mean = {0};
    for (peer_id id = 0; id < PEER_COUNT; id++)
        mean.ns[id] = mean.held_over_live[id] = 1;
    for (size_t index = 0; index < count; index++) {
        row figures = run_row(basename(paths[index]), &courses[index], &courses[index], conf);
        for (peer_id id = 0; id < PEER_COUNT; id++) {
            mean.ns[id] *= pow(figures.ns[id], 1 / (double)count);
            mean.held_over_live[id] *= pow(figures.held_over_live[id], 1 / (double)count);
        }
    }
    if (count > 1)
        print_row("traces, geometric mean", &mean);
}

static void run_queries(const char *conf)
{
    query_result result = race_queries(conf);
    printf("%-*sweir_pointer_kind %.1f ns, weir_pointer_info %.1f ns", NAME_WIDTH, "query", result.kind_ns,
           result.info_ns);
    if (result.vendor_ns > 0)
        printf(", %s %.1f ns: %.1fx and %.1fx", gpu_vendor.query_name, result.vendor_ns,
               result.vendor_ns / result.kind_ns, result.vendor_ns / result.info_ns);
    putchar('\n');
}

static void run_buffers(const char *conf)
{
    buffer_result result = buffers_run(conf);
    printf("%-*sacquire and release %.1f ns to read and %.1f ns to write; allocate and free %.1f ns\n", NAME_WIDTH,
           "buffers", result.read_ns, result.write_ns, result.allocation_ns);
    printf("%-*supdating 1%% of %zu MiB in %d pieces copies %.4f%% of it\n", NAME_WIDTH, "", result.large_bytes >> 20,
           BUFFER_PIECES, 100 * result.copied_share);
    for (weir_side side = WEIR_SIDE_HOST; gpu_is_present() && side <= WEIR_SIDE_DEVICE; side++)
        printf("%-*sa whole copy to the %s %.2f GB/s; plain pinned %.2f GB/s: %.1f%%\n", NAME_WIDTH, "",
               side == WEIR_SIDE_HOST ? "host" : "device", result.bandwidth[side], result.plain_bandwidth[side],
               100 * result.bandwidth[side] / result.plain_bandwidth[side]);
    for (size_t step = 0, ranges = BUFFER_LEAST_RANGES; step < BUFFER_SCALES; step++, ranges *= 10)
        printf("%-*samong %zu ranges, an access %.1f ns to read and %.1f ns to change sides\n", NAME_WIDTH, "", ranges,
               result.scaled_read_ns[step], result.scaled_flip_ns[step]);
}

/* The label comes last, since labels cost a little for good once one has been pushed. */
static void run_recording(const char *conf)
{
    static const char *const names[] = {"pair", "churn", "threads8"};
    for (int labelled = 0; labelled < 2; labelled++) {
        for (size_t index = 0; index < sizeof names / sizeof *names - (size_t)labelled; index++) {
            const synthetic *plan = synthetics;
            while (strcmp(plan->name, names[index]) != 0)
                plan++;
            race_course course = build_course(plan, false);
            recording_result result = recording_run(&course, conf, labelled);
            printf("%-*s%s%s: %.1f ns a call with no trace and %.1f ns with one: %+.1f ns, %.1f bytes\n", NAME_WIDTH,
                   "recording", plan->name, labelled ? " with a label" : "", result.plain_ns, result.recorded_ns,
                   result.recorded_ns - result.plain_ns, result.bytes_per_call);
            race_course_release(&course);
        }
    }
}

static int open_device(const char *conf)
{
    const char *backend;
    weir_device_attributes device = {.struct_size = sizeof device};
    weir_status status = weir_init(conf);
    if (status == WEIR_OK)
        status = weir_backend_name(&backend);
    if (status == WEIR_OK)
        status = weir_device_info(0, &device);
    if (status != WEIR_OK)
        return command_fail(status);
    bool present = strcmp(backend, "cuda") == 0;
    /* Any other backend would take the names that stand for streams here for its own handles. */
    if (!present && strcmp(backend, "host") != 0) {
        fprintf(stderr, "weir: the benchmark has no peers on the %s backend; add --conf backend=host\n", backend);
        return EXIT_BAD_INPUT;
    }
    printf("%s backend, %s%s\n", backend, device.name,
           present ? "" : ". With no GPU, only weir's bookkeeping is timed.");
    gpu_open(present);
    weir_shutdown();
    if (!present)
        peer_find_jemalloc();
    return 0;
}

static bool read_courses(char *const paths[], race_course courses[], size_t count)
{
    for (size_t index = 0; index < count; index++) {
        courses[index].thread_count = 1;
        if (!trace_read_workload(paths[index], &courses[index].threads[0]))
            return false;
        if (courses[index].threads[0].count == 0) {
            fprintf(stderr, "weir: %s has no allocations to time\n", paths[index]);
            return false;
        }
    }
    return true;
}

static int run_all(const command_arguments *arguments, char *const paths[], size_t count)
{
    race_course *courses = memset(resize_array(NULL, count, sizeof *courses), 0, count * sizeof *courses);
    int status = read_courses(paths, courses, count) ? open_device(arguments->conf) : EXIT_BAD_INPUT;
    if (status == 0) {
        print_heading();
        for (size_t index = 0; index < sizeof synthetics / sizeof *synthetics; index++) {
            if (is_chosen(arguments, synthetics[index].name))
                run_synthetic(&synthetics[index], arguments->conf);
        }
        run_traces(paths, courses, count, arguments->conf);
        if (is_chosen(arguments, "query"))
            run_queries(arguments->conf);
        if (is_chosen(arguments, "buffers"))
            run_buffers(arguments->conf);
        if (is_chosen(arguments, "recording"))
            run_recording(arguments->conf);
    }
    for (size_t index = 0; index < count; index++)
        race_course_release(&courses[index]);
    free(courses);
    return status;
}

static int bench(const command_arguments *arguments)
{
    bool known = is_chosen(arguments, "traces") || is_chosen(arguments, "query") || is_chosen(arguments, "buffers") ||
                 is_chosen(arguments, "recording");
    for (size_t index = 0; index < sizeof synthetics / sizeof *synthetics; index++)
        known = known || is_chosen(arguments, synthetics[index].name);
    if (!known) {
        fprintf(stderr, "weir: there is no workload named '%s'; see weir bench --help\n", arguments->only);
        return EXIT_BAD_INPUT;
    }
    if (!is_chosen(arguments, "traces"))
        return run_all(arguments, NULL, 0);
    if (arguments->file_count > 0)
        return run_all(arguments, arguments->files, arguments->file_count);

    glob_t found = {0};
    if (glob(DEFAULT_TRACES, 0, NULL, &found) != 0)
        fprintf(stderr, "weir: skipping the traces: nothing here matches " DEFAULT_TRACES "\n");
    int status = run_all(arguments, found.gl_pathv, found.gl_pathc);
    globfree(&found);
    return status;
}

const subcommand bench_command = {
    .name = "bench",
    .run = bench,
    .flags = " conf only ",
    .most_files = SIZE_MAX,
    .usage = "weir bench [TRACE...] [--conf STRING] [--only NAME]",
    .help = "Races weir against the vendor's allocators. The traces default to bench/traces/*.csv.\n\n" CONF_HELP
            "  --only NAME      runs one of pair, pair16m, churn, threads8, cross, launch, traces, query, buffers and "
            "recording\n",
};
