#include "cli/bench_results.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "cli/command.h"

enum {
    NAME_WIDTH = 24,
    CELL_WIDTH = 25
};

static json_t *gathered; /* NULL while printing. */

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

static void print_row(const char *name, const bench_row *figures)
{
    printf("%-*s", NAME_WIDTH, name);
    for (peer_id id = 0; id < PEER_COUNT; id++) {
        if (!peer_get(id).name)
            continue;
        char ratio[16] = "-";
        if (figures->held_over_live[id] > 0)
            snprintf(ratio, sizeof ratio, "%.3f", figures->held_over_live[id]);
        char allocations[24] = "-";
        if (figures->counts_allocations[id])
            snprintf(allocations, sizeof allocations, "%" PRIu64, figures->fourth_pass_allocations[id]);
        printf("%*.1f %6s %4s", CELL_WIDTH - 12, figures->ns[id], ratio, allocations);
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

static void print_queries(query_result result)
{
    printf("%-*sweir_pointer_kind %.1f ns, weir_pointer_info %.1f ns", NAME_WIDTH, "query", result.kind_ns,
           result.info_ns);
    if (result.vendor_ns > 0)
        printf(", %s %.1f ns: %.1fx and %.1fx", gpu_vendor.query_name, result.vendor_ns,
               result.vendor_ns / result.kind_ns, result.vendor_ns / result.info_ns);
    putchar('\n');
}

static void print_buffers(buffer_result result)
{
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

void results_begin(bool json, const char *backend, const char *device, const char *no_jemalloc)
{
    if (json) {
        gathered = json_pack("{ss so s[] s[]}", "backend", backend, "device", command_json_text(device), "workloads",
                             "recording");
        return;
    }
    printf("%s backend, %s%s\n", backend, device,
           gpu_is_present() ? "" : ". With no GPU, only weir's bookkeeping is timed.");
    if (no_jemalloc)
        printf("No jemalloc column: %s\n", no_jemalloc);
    print_heading();
}

static json_t *real_if_measured(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

void results_add_row(const char *name, const bench_row *figures)
{
    if (!gathered) {
        print_row(name, figures);
        return;
    }
    json_t *peers = json_object();
    for (peer_id id = 0; id < PEER_COUNT; id++) {
        if (peer_get(id).name)
            json_object_set_new(peers, peer_get(id).name,
                                json_pack("{sf so so}", "ns_per_call", figures->ns[id], "held_over_live",
                                          real_if_measured(figures->held_over_live[id]),
                                          "fourth_pass_driver_allocations",
                                          figures->counts_allocations[id]
                                              ? json_integer((json_int_t)figures->fourth_pass_allocations[id])
                                              : json_null()));
    }
    json_array_append_new(json_object_get(gathered, "workloads"),
                          json_pack("{so so}", "name", command_json_text(name), "peers", peers));
}

void results_add_queries(query_result result)
{
    if (gathered)
        json_object_set_new(gathered, "query",
                            json_pack("{sf sf so}", "kind_ns", result.kind_ns, "info_ns", result.info_ns, "vendor_ns",
                                      real_if_measured(result.vendor_ns)));
    else
        print_queries(result);
}

static json_t *bandwidth_to(weir_side side, const buffer_result *result)
{
    return gpu_is_present() ? json_pack("{sf sf}", "gb_per_second", result->bandwidth[side], "plain_gb_per_second",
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
        json_array_append_new(json_object_get(gathered, "recording"),
                              json_pack("{ss sb sf sf sf}", "name", name, "labelled", labelled, "plain_ns_per_call",
                                        result.plain_ns, "recorded_ns_per_call", result.recorded_ns, "bytes_per_call",
                                        result.bytes_per_call));
    else
        printf("%-*s%s%s: %.1f ns a call with no trace and %.1f ns with one: %+.1f ns, %.1f bytes\n", NAME_WIDTH,
               "recording", name, labelled ? " with a label" : "", result.plain_ns, result.recorded_ns,
               result.recorded_ns - result.plain_ns, result.bytes_per_call);
}

void results_end(void)
{
    if (gathered)
        command_print_json(gathered);
    gathered = NULL;
}
