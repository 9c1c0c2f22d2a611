/* The first replay finds the calls that matter, and the second stops at them. */
#include "cli/report/analysis.h"

#include <stdlib.h>

#include "bench/support.h"
#include "cli/report/advice.h"
#include "cli/report/flame.h"
#include "cli/report/timeline.h"
#include "cli/report/values.h"

/* The arenas share what keeps a page under 5 MB. */
enum {
    ALL_STEPS = 10000,
    ALL_SEGMENTS = 1200,
    ALL_CELLS = 3000,
    ALL_ROWS = 128,
    MOST_STEPS = 1200,
    MOST_ROWS = 10
};

/* Advice takes at least LEAST_REPLAYS, and more while they come to less than CALLS_FOR_ADVICE. */
enum {
    LEAST_REPLAYS = 2,
    MOST_REPLAYS = 64,
    CALLS_FOR_ADVICE = 10000000
};

enum {
    LEAST_BIN = 8, /* Bin n holds the sizes above 2^(n-1), up to 2^n. */
    BIN_COUNT = 63
};

typedef struct {
    uint64_t allocations;
    uint64_t peak_live_bytes;
} size_bin;

typedef struct {
    arena_findings found;
    arena_figures planned; /* From the first replay. */
    uint64_t charted_driver_allocations;
    moment peak_held;
    moment at_failure;
    timeline by_call;
    timeline by_time;
    size_bin bins[BIN_COUNT];
} section;

typedef struct {
    const trace *played;
    ownership who;
    size_t at;
    section *sections;
    size_t count;
    section **by_arena; /* NULL for one that is left out. */
    size_t left_out;
    size_t replayed_calls;
    uint32_t milliseconds;
} analysis;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t bin_of(uint64_t bytes)
{
    return bytes <= 1 << LEAST_BIN ? LEAST_BIN : smaller(64 - (size_t)__builtin_clzll(bytes - 1), BIN_COUNT - 1);
}

/* Those that failed come first, in the order of their failures, and then the largest. */
static int by_interest(const void *a, const void *b, void *figures)
{
    size_t first_index = *(const size_t *)a, second_index = *(const size_t *)b;
    const arena_figures *first = (arena_figures *)figures + first_index;
    const arena_figures *second = (arena_figures *)figures + second_index;
    if (first->failure_call != second->failure_call)
        return first->failure_call < second->failure_call ? -1 : 1;
    if (first->peak_held_bytes != second->peak_held_bytes)
        return first->peak_held_bytes > second->peak_held_bytes ? -1 : 1;
    return first_index < second_index ? -1 : 1;
}

static void choose_sections(analysis *self, const survey *first)
{
    size_t arena_count = self->played->arena_count;
    size_t *used = resize_array(NULL, arena_count, sizeof *used);
    size_t used_count = 0;
    self->by_arena = resize_array(NULL, arena_count, sizeof(section *));
    for (size_t arena = 0; arena < arena_count; arena++) {
        self->by_arena[arena] = NULL;
        if (first->arenas[arena].allocations || first->arenas[arena].failures)
            used[used_count++] = arena;
    }
    qsort_r(used, used_count, sizeof *used, by_interest, first->arenas);
    self->count = smaller(used_count, ANALYSIS_MOST_ARENAS);
    self->left_out = used_count - self->count;
    self->sections = resize_array(NULL, self->count, sizeof *self->sections);
    for (size_t index = 0; index < self->count; index++) {
        size_t steps = smaller(ALL_STEPS / self->count, MOST_STEPS);
        self->sections[index] = (section){.found.index = used[index],
                                          .planned = first->arenas[used[index]],
                                          .by_call = timeline_start(first->done, steps),
                                          .by_time = timeline_start((uint64_t)self->milliseconds + 1, steps)};
        self->by_arena[used[index]] = &self->sections[index];
    }
    free(used);
}

/* The first arena gets half of what the maps may take. */
static size_t shares_for(const analysis *self, const section *part)
{
    return part == self->sections ? smaller(self->count, 2) : 2 * (self->count - 1);
}

static moment_detail detail_for(const analysis *self, const section *part)
{
    size_t shares = shares_for(self, part);
    return (moment_detail){.rows = smaller(ALL_ROWS / self->count, MOST_ROWS),
                           .segments = ALL_SEGMENTS / shares,
                           .cells = ALL_CELLS / shares};
}

static weir_status plan(analysis *self, const char *conf)
{
    survey first;
    weir_status status = survey_open(&first, self->played, conf);
    if (status != WEIR_OK)
        return status;
    while (survey_step(&first)) {
        uint32_t time = self->played->calls[first.done - 1].milliseconds;
        self->milliseconds = time > self->milliseconds ? time : self->milliseconds;
    }
    self->replayed_calls = first.done;
    choose_sections(self, &first);
    survey_close(&first);
    return first.status;
}

/* Returns whether the arena took or gave back a segment. */
static bool chart(section *part, survey *replay)
{
    size_t call = replay->done - 1;
    const arena_figures *now = &replay->arenas[part->found.index];
    survey_refresh(replay, part->found.index);
    uint64_t taken = now->driver_allocations - part->charted_driver_allocations;
    uint64_t passing = now->peak_held_call == call ? now->peak_held_bytes : 0;
    bool moved = taken > 0 || now->held_bytes != part->by_call.last.held;
    part->charted_driver_allocations = now->driver_allocations;
    timeline_add(&part->by_call, call, now->live_bytes, now->held_bytes, passing, taken);
    timeline_add(&part->by_time, replay->played->calls[call].milliseconds, now->live_bytes, now->held_bytes, passing,
                 taken);
    return moved;
}

static void take_moments(const analysis *self, section *part, survey *replay)
{
    size_t call = replay->done - 1;
    size_t arena = part->found.index;
    if (call == part->planned.peak_live_call) {
        part->found.peak_live = moment_take(replay, &self->who, arena, detail_for(self, part));
        for (const surveyed_block *block = replay->blocks; block < replay->blocks + self->played->slot_count; block++) {
            if (block->arena == arena)
                part->bins[bin_of(block->bytes)].peak_live_bytes += block->bytes;
        }
    }
    /* If the live peak comes with the most held too, it is the one to see. */
    if (call == part->planned.peak_held_call && call != part->planned.peak_live_call)
        part->peak_held = moment_take(replay, &self->who, arena, detail_for(self, part));
    if (call == replay->arenas[arena].failure_call) {
        part->at_failure = moment_take(replay, &self->who, arena, detail_for(self, part));
        part->found.failure = failure_note(replay, arena);
    }
}

static void observe(const analysis *self, survey *replay, size_t failures_before)
{
    const trace_call *call = &self->played->calls[replay->done - 1];
    if (call->action == TRACE_SYNCHRONIZE || call->action == TRACE_WAIT)
        return;
    section *part = trace_action_has_arena(call->action) ? self->by_arena[call->arena] : NULL;
    bool moved = part ? chart(part, replay) : trace_action_stands_alone(call->action);
    /* An arena that is short of room takes the others' idle segments. */
    if (moved || replay->replay_failures + replay->recorded_failures > failures_before) {
        for (size_t index = 0; index < self->count; index++)
            chart(&self->sections[index], replay);
    }
    if (!part)
        return;
    if (call->action == TRACE_ALLOCATE && replay->blocks[call->slot].bytes)
        part->bins[bin_of(call->bytes)].allocations++;
    take_moments(self, part, replay);
}

static weir_status examine(analysis *self, const char *conf, json_t *report, adviser *advice)
{
    survey replay;
    weir_device_attributes device = {.struct_size = sizeof device};
    weir_status status = survey_open(&replay, self->played, conf);
    if (status != WEIR_OK)
        return status;
    for (size_t failures = 0; replay.done < self->replayed_calls && survey_step(&replay);
         failures = replay.replay_failures + replay.recorded_failures)
        observe(self, &replay, failures);
    for (section *part = self->sections; part < self->sections + self->count; part++) {
        part->found.end = moment_take(&replay, &self->who, part->found.index, detail_for(self, part));
        part->found.figures = replay.arenas[part->found.index];
    }
    if (weir_device_info(0, &device) == WEIR_OK)
        json_object_set_new(report, "capacity_bytes", number_value(device.total_bytes));
    advice->replay_failures = replay.replay_failures;
    advice->replayed_all = replay.done == self->played->call_count;
    advice->reached_the_end =
        advice->replayed_all && !self->played->cut_off && replay.replay_failures + replay.recorded_failures == 0;
    survey_close(&replay);
    return replay.status;
}

static json_t *histogram_of(const size_bin *bins)
{
    json_t *histogram = json_array();
    size_t first = 0, end = BIN_COUNT;
    while (first < end && !bins[first].allocations && !bins[first].peak_live_bytes)
        first++;
    while (end > first && !bins[end - 1].allocations && !bins[end - 1].peak_live_bytes)
        end--;
    for (size_t bin = first; bin < end; bin++) {
        const named_number figures[] = {{"up_to_bytes", UINT64_C(1) << bin},
                                        {"allocations", bins[bin].allocations},
                                        {"peak_live_bytes", bins[bin].peak_live_bytes},
                                        {0}};
        json_array_append_new(histogram, add_numbers(json_object(), figures));
    }
    return histogram;
}

static void add_owners(const analysis *self, const section *part, json_t *object)
{
    size_t failed = part->planned.failure_call;
    flame_detail detail = {shares_for(self, part), {self->at, failed == NO_CALL ? 0 : failed}};
    bool has_owners = self->who.table->owner_count > 1;
    json_t *flame = has_owners ? flame_of(&self->who, part->found.index, detail) : NULL;
    if (flame) {
        json_object_set_new(object, "flame", flame);
        owners_add_tables(object, &self->who, part->found.index, detail_for(self, part).rows);
    } else {
        json_object_update_new(object, json_pack("{s[] s[]}", "busiest", "growing"));
    }
    if (part->found.failure.json) {
        json_t *row =
            owner_row(self->who.table, owner_of_call(&self->who, part->found.failure.call), &(named_number){0});
        json_object_set(part->found.failure.json, "owner", json_object_get(row, "owner"));
        json_decref(row);
    }
}

/* Takes over all that the section holds. */
static json_t *finish_section(const analysis *self, section *part, json_t *advice)
{
    const arena_findings *found = &part->found;
    const trace_arena *source = &self->played->arenas[found->index];
    const named_number figures[] = {
        {"peak_live_bytes", found->figures.peak_live_bytes},
        {"peak_held_bytes", found->figures.peak_held_bytes},
        {"end_live_bytes", found->figures.live_bytes},
        {"allocations", found->figures.allocations},
        {"frees", found->figures.frees},
        {"failures", found->figures.failures},
        {"driver_allocations", found->figures.driver_allocations},
        {"driver_frees", found->end.driver_frees},
        {"moved_bytes", found->end.moved_bytes},
        {0},
    };
    json_t *object =
        json_pack("{ss so so}", "kind", command_kind_names[source->kind], "device",
                  source->device < 0 ? json_null() : json_integer(source->device), "name", label_value(source->name));
    json_t *moments = json_pack("{so* so* so* so*}", "failure", part->at_failure.json, "peak_live",
                                found->peak_live.json, "peak_held", part->peak_held.json, "end", found->end.json);
    json_t *timelines =
        json_pack("{so so}", "by_call", timeline_finish(&part->by_call), "by_time", timeline_finish(&part->by_time));
    if (part->peak_held.held_bytes <= found->peak_live.held_bytes)
        json_object_del(moments, "peak_held");
    if (!self->played->has_times || self->milliseconds == 0)
        json_object_del(timelines, "by_time");
    json_object_update_new(add_numbers(object, figures),
                           json_pack("{so? so? so so so}", "failure", found->failure.json, "advice", advice, "moments",
                                     moments, "histogram", histogram_of(part->bins), "timelines", timelines));
    add_owners(self, part, object);
    return object;
}

weir_status analyse(const trace *played, const char *conf, size_t at, json_t *report)
{
    stack_store own_stacks = stack_store_open();
    site_table table = site_table_open(played->stacks ? played->stacks : &own_stacks);
    uint32_t *sites = sites_of_calls(&table, played);
    analysis self = {.played = played, .who = {played, &table, sites}, .at = at};
    size_t replays = smaller(LEAST_REPLAYS + CALLS_FOR_ADVICE / (played->call_count + 1), MOST_REPLAYS);
    adviser advice = {.played = played, .conf = conf, .replays_left = replays};
    weir_status status = plan(&self, conf);
    const named_number figures[] = {{"trace_calls", played->call_count},    {"replayed_calls", self.replayed_calls},
                                    {"thread_count", played->thread_count}, {"milliseconds", self.milliseconds},
                                    {"arenas_left_out", self.left_out},     {0}};
    json_object_update_new(report, json_pack("{ss sb sb}", "format", played->format, "cut_off", played->cut_off,
                                             "has_times", played->has_times));
    add_numbers(report, figures);
    if (status == WEIR_OK)
        status = examine(&self, conf, report, &advice);

    json_t *arenas = json_array();
    for (section *part = self.sections; self.count > 0 && part < self.sections + self.count; part++) {
        if (status == WEIR_OK && part->at_failure.json)
            status = failure_explain(&part->found.failure, played, conf, &part->at_failure);
        json_t *said = status == WEIR_OK ? advise(&advice, &part->found) : NULL;
        json_array_append_new(arenas, finish_section(&self, part, said));
    }
    json_object_set_new(report, "arenas", arenas);
    free(self.sections);
    free(self.by_arena);
    free(sites);
    site_table_close(&table);
    stack_store_close(&own_stacks);
    return status;
}

void analysis_drop_charts(json_t *report)
{
    const json_t *arenas = json_object_get(report, "arenas");
    for (size_t index = 0; index < json_array_size(arenas); index++) {
        json_t *arena = json_array_get(arenas, index);
        json_t *moments = json_object_get(arena, "moments");
        json_object_del(arena, "timelines");
        json_object_del(arena, "flame");
        for (void *at = json_object_iter(moments); at; at = json_object_iter_next(moments, at))
            json_object_del(json_object_iter_value(at), "map");
    }
}
