#include "bench/runner/targets.h"

#include <math.h>
#include <string.h>

#include "bench/runner/results.h"

typedef enum {
    SPEED_UP,            /* Over the fastest peer. */
    SPEED_UP_OVER_PLAIN, /* Over the vendor's plain calls. */
    SAVING,              /* What the leanest pool with legacy IPC holds, over what weir holds. */
    HELD_OVER_LIVE,
    OVERLAP,
    COMPLETES
} measure;

/* "traces" stands for each trace and for their mean, and "mean" for the mean alone. The mean decides. */
static const struct aim {
    const char *workloads;
    const char *peer;
    measure measure;
    target_relation relation;
    double wanted;
} aims[] = {
    {"pair,churn,traces", "weir", SPEED_UP, AT_LEAST, 6},
    {"pair,churn,traces", "weir_default", SPEED_UP, AT_LEAST, 6},
    {"pair_default", "weir", SPEED_UP, AT_LEAST, 6},
    {"traces", "weir_unregistered", SPEED_UP, AT_LEAST, 1.5},
    {"threads8", "weir", SPEED_UP, AT_LEAST, 40},
    /* The kernels set the pace, so peers that are no slower tie to within a percent. */
    {"pipeline", "weir", SPEED_UP, AT_LEAST, 0.99},
    {"pipeline", "weir", OVERLAP, AT_LEAST, 1.8},
    {"pipeline", "weir", HELD_OVER_LIVE, AT_MOST, 16},
    {"pair,churn,traces", "weir_streamless", SPEED_UP_OVER_PLAIN, AT_LEAST, 100},
    {"churn,traces", "weir", SAVING, ABOVE, 1},
    {"mean", "weir_vmm", HELD_OVER_LIVE, AT_MOST, 1.05},
    {"traces", "weir_vmm_limited", COMPLETES, AT_LEAST, 1},
};

static double cost_of(const bench_cell *cell, measure what)
{
    return what == SAVING ? cell->held_over_live : cell->figures.median_ns;
}

static bool is_rival(const entrant *other, measure what)
{
    peer_role role = other->runner.role;
    return what == SAVING ? role == PEER_POOL && other->legacy_ipc
                          : role == PEER_UNPOOLED || (role == PEER_POOL && what == SPEED_UP);
}

/* Names the best rival in the target, and returns its cost, or 0 if there is none. */
static double best_rival(const bench_field *field, const bench_row *row, measure what, bench_target *target)
{
    double best = 0;
    for (size_t index = 0; index < field->count; index++) {
        double cost = cost_of(&row->cells[index], what);
        if (is_rival(&field->entrants[index], what) && cost > 0 && (best == 0 || cost < best)) {
            best = cost;
            target->rival = field->entrants[index].runner.name;
        }
    }
    return best;
}

static void judge(const bench_field *field, const bench_row *row, const struct aim *aim, const bench_cell *cell)
{
    static const char *const names[] = {"speed_up",       "speed_up", "memory_saving",
                                        "held_over_live", "overlap",  "completes"};
    bench_target target = {names[aim->measure], row->name, aim->peer, NULL, aim->relation, aim->wanted, 0};
    if (aim->measure <= SAVING) {
        double rival = best_rival(field, row, aim->measure, &target);
        if (rival == 0)
            return;
        target.value = cell->outcome.kind == OUTCOME_OK ? rival / cost_of(cell, aim->measure) : 0;
    } else if (cell->outcome.kind == OUTCOME_OK) {
        target.value = aim->measure == HELD_OVER_LIVE ? cell->held_over_live
                       : aim->measure == OVERLAP      ? cell->figures.overlap
                                                      : 1;
    }
    results_add_target(target, !row->is_trace || row->is_mean || aim->measure == COMPLETES);
}

void targets_judge_row(const bench_field *field, const bench_row *row)
{
    for (const struct aim *aim = aims; aim < aims + sizeof aims / sizeof *aims; aim++) {
        bool applies = list_holds(aim->workloads, row->is_trace ? "traces" : row->name) ||
                       (row->is_mean && list_holds(aim->workloads, "mean"));
        for (size_t index = 0; applies && index < field->count; index++) {
            if (strcmp(field->entrants[index].runner.name, aim->peer) == 0)
                judge(field, row, aim, &row->cells[index]);
        }
    }
}

void targets_judge_queries(const bench_field *field, query_result result)
{
    const char *const names[] = {"weir_pointer_kind", "weir_pointer_info"};
    const double times[] = {result.kind_ns, result.info_ns};
    for (size_t index = 0; field->has_gpu && index < 2; index++)
        results_add_target((bench_target){"speed_up", "query8", names[index], field->query_name, AT_LEAST, 100,
                                          result.vendor_ns / times[index]},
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
