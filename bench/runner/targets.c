#include "bench/runner/targets.h"

#include <math.h>
#include <string.h>

#include "bench/runner/results.h"

/* The first four are a rival's cost over weir's. */
typedef enum {
    SPEED_UP,
    COLD_SPEED_UP,
    TAIL_SPEED_UP,
    SAVING,
    HELD_OVER_LIVE,
    OVERLAP,
    COMPLETES
} measure;

/* The best of these is the rival. */
typedef enum {
    NOBODY,
    ALL_PEERS,
    PLAIN_CALLS,
    DRIVERS_POOL,
    EXPANDABLE_SEGMENTS,
    AS_LEAN, /* Those that hold no more than weir, or all if the workload is not weighed. */
    POOLS_WITH_IPC
} rivals;

/* Among the workloads, "traces" stands for each trace and for their mean, which decides. "mean" is the mean alone,
 * "each_trace" has every trace decide, and "all" is every workload but the mean. */
static const struct aim {
    const char *workloads;
    const char *peer;
    measure measure;
    rivals rivals;
    target_relation relation;
    double wanted;
} aims[] = {
    {"traces", "weir_unregistered", SPEED_UP, ALL_PEERS, AT_LEAST, 3.5},
    {"traces", "weir_run", SPEED_UP, DRIVERS_POOL, AT_LEAST, 8},
    {"traces", "weir", SPEED_UP, ALL_PEERS, AT_LEAST, 10},
    {"traces", "weir_default", SPEED_UP, ALL_PEERS, AT_LEAST, 10},
    {"pair,pair_default,churn", "weir", SPEED_UP, ALL_PEERS, AT_LEAST, 6},
    {"pair,churn", "weir_default", SPEED_UP, ALL_PEERS, AT_LEAST, 6},
    {"threads8", "weir", SPEED_UP, ALL_PEERS, AT_LEAST, 40},
    {"threads8", "weir_unregistered", SPEED_UP, ALL_PEERS, AT_LEAST, 20},
    {"threads8_shared", "weir", SPEED_UP, ALL_PEERS, AT_LEAST, 15},
    {"each_trace", "weir_vmm", SPEED_UP, EXPANDABLE_SEGMENTS, ABOVE, 1},
    {"traces", "weir", COLD_SPEED_UP, ALL_PEERS, AT_LEAST, 0.9},
    {"traces", "weir_unregistered", COLD_SPEED_UP, ALL_PEERS, AT_LEAST, 0.9},
    {"all", "weir", TAIL_SPEED_UP, AS_LEAN, AT_LEAST, 1},
    {"all", "weir_unregistered", TAIL_SPEED_UP, AS_LEAN, AT_LEAST, 1},
    /* The kernels set the pace, so peers that are no slower tie to within a percent. */
    {"pipeline", "weir", SPEED_UP, ALL_PEERS, AT_LEAST, 0.99},
    {"pipeline", "weir", OVERLAP, NOBODY, AT_LEAST, 1.8},
    {"pipeline", "weir", HELD_OVER_LIVE, NOBODY, AT_MOST, 16},
    {"pair,churn,traces", "weir_streamless", SPEED_UP, PLAIN_CALLS, AT_LEAST, 100},
    {"churn,traces", "weir", SAVING, POOLS_WITH_IPC, ABOVE, 1},
    {"mean", "weir_vmm", HELD_OVER_LIVE, NOBODY, AT_MOST, 1.05},
    {"each_trace", "weir_vmm_limited", COMPLETES, NOBODY, AT_LEAST, 1},
};

static double figure_of(const bench_cell *cell, measure what)
{
    const double figures[] = {[SPEED_UP] = cell->figures.median_ns,
                              [COLD_SPEED_UP] = cell->figures.cold_ns,
                              [TAIL_SPEED_UP] = cell->figures.tail_ns,
                              [SAVING] = cell->held_over_live,
                              [HELD_OVER_LIVE] = cell->held_over_live,
                              [OVERLAP] = cell->figures.overlap,
                              [COMPLETES] = 1};
    return cell->outcome.kind == OUTCOME_OK && figures[what] > 0 ? figures[what] : NAN;
}

static bool is_rival(const bench_field *field, const entrant *other, rivals among, bool is_as_lean)
{
    peer_role role = other->runner.role;
    bool is_peer = role == PEER_POOL || role == PEER_UNPOOLED;
    const bool answers[] = {[ALL_PEERS] = is_peer,
                            [PLAIN_CALLS] = role == PEER_UNPOOLED,
                            [DRIVERS_POOL] = field->has_gpu && strcmp(other->runner.name, field->pooled_name) == 0,
                            [EXPANDABLE_SEGMENTS] = strcmp(other->runner.name, "torch_expandable") == 0,
                            [AS_LEAN] = is_peer && is_as_lean,
                            [POOLS_WITH_IPC] = role == PEER_POOL && other->legacy_ipc};
    return answers[among];
}

static void judge(const bench_field *field, const bench_row *row, const struct aim *aim, const bench_cell *ours)
{
    static const char *const names[] = {"speed_up",       "cold_speed_up", "p999_speed_up", "memory_saving",
                                        "held_over_live", "overlap",       "completes"};
    bench_target target = {names[aim->measure],          row->name, aim->peer, NULL, aim->relation, aim->wanted,
                           figure_of(ours, aim->measure)};
    double best = INFINITY;
    for (size_t index = 0; index < field->count; index++) {
        const bench_cell *theirs = &row->cells[index];
        bool is_as_lean = theirs->held_over_live <= ours->held_over_live;
        if (is_rival(field, &field->entrants[index], aim->rivals, is_as_lean) &&
            figure_of(theirs, aim->measure) < best) {
            best = figure_of(theirs, aim->measure);
            target.rival = field->entrants[index].runner.name;
        }
    }
    if (aim->rivals != NOBODY && !target.rival)
        return;
    if (target.rival)
        target.value = best / target.value;
    bool mean_decides = row->is_trace && list_holds(aim->workloads, "traces");
    results_add_target(target, !row->is_apart && (row->is_mean || !mean_decides));
}

static bool applies(const char *workloads, const bench_row *row)
{
    if (row->is_mean)
        return list_holds(workloads, "traces") || list_holds(workloads, "mean");
    return list_holds(workloads, "all") || list_holds(workloads, row->is_trace ? "traces" : row->name) ||
           (row->is_trace && list_holds(workloads, "each_trace"));
}

void targets_judge_row(const bench_field *field, const bench_row *row)
{
    for (const struct aim *aim = aims; aim < aims + sizeof aims / sizeof *aims; aim++) {
        for (size_t index = 0; applies(aim->workloads, row) && index < field->count; index++) {
            const bench_cell *cell = &row->cells[index];
            if (strcmp(field->entrants[index].runner.name, aim->peer) == 0 && cell->outcome.kind != OUTCOME_SKIPPED)
                judge(field, row, aim, cell);
        }
    }
}

void targets_judge_queries(const bench_field *field, query_result result, bool on_one_thread)
{
    const char *const names[] = {"weir_pointer_kind", "weir_pointer_info"};
    const double times[] = {result.kind_ns, result.info_ns};
    for (size_t index = 0; field->has_gpu && index < 2; index++)
        results_add_target((bench_target){"speed_up", on_one_thread ? "query" : "query8", names[index],
                                          field->query_name, AT_LEAST, on_one_thread ? 20 : 100,
                                          result.vendor_ns / times[index]},
                           true);
}

void targets_judge_recording(const char *course, recording_result result)
{
    if (strcmp(course, "threads8") == 0)
        results_add_target(
            (bench_target){"recording_ns", course, "weir", NULL, AT_MOST, 100, result.recorded_ns - result.plain_ns},
            true);
}

void targets_judge_pinning(const bench_field *field, pinning_result result)
{
    const pinning_figures *ours = &result.weir;
    const pinning_figures *plain = &result.vendor;
    results_add_target((bench_target){"speed_up", "pinning", "weir", field->pinned_name, AT_LEAST, 2,
                                      plain->allocate_ns / ours->allocate_ns},
                       true);
    results_add_target(
        (bench_target){"copy_speed", "pinning", "weir", field->pinned_name, AT_LEAST, 0.98,
                       fmin(ours->bandwidth[0] / plain->bandwidth[0], ours->bandwidth[1] / plain->bandwidth[1])},
        true);
    results_add_target((bench_target){"held_over_live", "pinning", "weir", NULL, AT_MOST, 1.03,
                                      (double)result.odd_held_bytes / (double)result.bytes},
                       true);
}
