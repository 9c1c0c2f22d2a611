#include "cli/report/advice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/replay/figures.h"
#include "cli/report/values.h"

#define MIB (UINT64_C(1) << 20)

enum {
    WORTH_SAVING_MIB = 16,
    MANY_DRIVER_ALLOCATIONS = 20,
    MOST_TRIALS = 5
};

typedef struct {
    char conf[256];
    bool ran; /* To the last call. */
    bool adds_vmm;
    size_t replay_failures;
    arena_figures figures;
    uint64_t moved_bytes;
} trial;

/* Adds one of the arena's own options to the trial. */
static trial with(trial next, const adviser *self, const arena_findings *arena, const char *setting)
{
    const trace_arena *source = &self->played->arenas[arena->index];
    bool by_device = self->played->device_count > 1 && (source->kind == WEIR_DEVICE || source->kind == WEIR_MANAGED);
    section_name section = trace_arena_section(source, by_device);
    size_t length = strlen(next.conf);
    snprintf(next.conf + length, sizeof next.conf - length, "%s%s.%s", length ? "," : "", section.text, setting);
    return next;
}

/* A name from a file could carry settings of its own. */
static bool can_be_named(const trace_arena *source)
{
    return !source->name[strspn(source->name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")];
}

/* The settings go at the end of WEIR_CONF, where the user is told to put them. */
static trial attempt(adviser *self, const arena_findings *arena, trial next)
{
    if (self->replays_left == 0 || !can_be_named(&self->played->arenas[arena->index]))
        return next;
    self->replays_left--;
    char *before = command_save_options();
    command_force_options(next.conf);
    survey replay;
    if (survey_open(&replay, self->played, self->conf) == WEIR_OK) {
        replay.retries_failures = arena->failure.json != NULL;
        while (replay.arenas[arena->index].failures == 0 && survey_step(&replay))
            continue;
        next.ran = replay.done == self->played->call_count;
        next.replay_failures = replay.replay_failures;
        next.figures = replay.arenas[arena->index];
        next.moved_bytes = player_figures(replay.player, arena->index).moved_bytes;
        survey_close(&replay);
    }
    command_restore_options(before);
    return next;
}

static trial try_setting(adviser *self, const arena_findings *arena, const char *setting)
{
    return attempt(self, arena, with((trial){0}, self, arena, setting));
}

static trial try_initial(adviser *self, const arena_findings *arena, uint64_t mebibytes)
{
    char setting[48];
    snprintf(setting, sizeof setting, "initial=%" PRIu64 "MiB", mebibytes);
    return try_setting(self, arena, setting);
}

/* It comes last, since the trace cannot show whether the program shares this memory with other processes. */
static trial try_vmm(adviser *self, const arena_findings *arena)
{
    if (self->played->arenas[arena->index].kind != WEIR_DEVICE || arena->end.maps_pages)
        return (trial){0};
    trial tried = try_setting(self, arena, "growth=vmm");
    tried.adds_vmm = true;
    return tried;
}

/* Takes `text`. */
static json_t *with_costs(json_t *text, const trial *tried)
{
    if (!tried || !tried->adds_vmm)
        return text;
    json_t *whole = json_sprintf(
        "%s It moves %s of pages, at about %d microseconds for each 2 MiB. Such memory has no legacy IPC handle, which "
        "GPU-aware MPI may need, so use it only if no other process opens these blocks. It needs CUDA.",
        json_string_value(text), precise_size(tried->moved_bytes).text, MICROSECONDS_TO_MOVE_A_PAGE);
    json_decref(text);
    return whole;
}

/* Neither this arena nor another is the worse for it. */
static bool fits(const adviser *self, const trial *tried)
{
    return tried->ran && tried->figures.failures == 0 && tried->replay_failures <= self->replay_failures;
}

static void say(json_t *advice, const char *topic, json_t *text, const trial *shown_by)
{
    json_t *item = json_pack("{ss so}", "topic", topic, "text", with_costs(text, shown_by));
    if (shown_by) {
        const named_number numbers[] = {{"peak_held_bytes", shown_by->figures.peak_held_bytes},
                                        {"driver_allocations", shown_by->figures.driver_allocations},
                                        {0}};
        json_object_set_new(item, "conf", json_string(shown_by->conf));
        add_numbers(item, numbers);
    }
    json_array_append_new(advice, item);
}

static bool say_if_it_fits(json_t *advice, const adviser *self, trial tried)
{
    if (!fits(self, &tried))
        return false;
    say(advice, "failure",
        json_sprintf(
            "Add `%s` to WEIR_CONF. Replayed with that, every request of this arena fits, and it holds at most %s.",
            tried.conf, precise_size(tried.figures.peak_held_bytes).text),
        &tried);
    return true;
}

static void advise_on_failure(json_t *advice, adviser *self, const arena_findings *arena)
{
    const failure *failed = &arena->failure;
    uint64_t wanted = self->played->arenas[arena->index].peak_live_bytes;
    if (failed->cause == FAILURE_OUTSIDE) {
        say(advice, "failure",
            json_string("Look for other processes and libraries that used the same memory. To see the run on a device "
                        "of the size that was left to it, add `--capacity SIZE`."),
            NULL);
        return;
    }
    bool could_fit = failed->cause == FAILURE_SPLIT && wanted <= failed->room_bytes;
    if (could_fit && (say_if_it_fits(advice, self, try_initial(self, arena, failed->room_bytes / MIB)) ||
                      say_if_it_fits(advice, self, try_setting(self, arena, "cache_limit=0")) ||
                      say_if_it_fits(advice, self, try_vmm(self, arena))))
        return;
    if (!failed->device_is_bound && say_if_it_fits(advice, self, try_setting(self, arena, "limit=unlimited")))
        return;
    if (!failed->device_is_bound && self->played->arenas[arena->index].kind == WEIR_DEVICE &&
        say_if_it_fits(advice, self, try_setting(self, arena, "headroom=0")))
        return;
    json_t *text;
    if (could_fit)
        text = json_string("The live blocks would fit if they lay closer. `weir tune` with `--capacity` searches for "
                           "options under which they do.");
    else if (self->played->calls[failed->call].bytes > failed->room_bytes + failed->others_bytes)
        text = json_string("Freeing blocks cannot help. Check how this size is computed, or work in smaller pieces.");
    else if (wanted > failed->room_bytes)
        text = json_sprintf("The trace has up to %s live here, and no packing fits that in %s. Free or shrink the "
                            "largest blocks, or find more room: `weir tune` gives the smallest device that will do.",
                            precise_size(wanted).text, precise_size(failed->room_bytes).text);
    else
        text = json_string("Packing the blocks closer cannot make up the difference. Ask for less, free the largest "
                           "blocks before this call, or find more room.");
    const char *bound = failed->device_is_bound ? "" : " The options `limit` and `headroom` set the room.";
    say(advice, "failure", json_sprintf("%s%s", json_string_value(text), bound), NULL);
    json_decref(text);
}

static void say_better(json_t *advice, const char *topic, const char *goal, const arena_figures *now, const trial *best)
{
    char held[80] = "no more";
    if (best->figures.peak_held_bytes != now->peak_held_bytes)
        snprintf(held, sizeof held, "%s rather than %s", precise_size(best->figures.peak_held_bytes).text,
                 precise_size(now->peak_held_bytes).text);
    say(advice, topic,
        json_sprintf("To %s, add `%s` to WEIR_CONF. Replayed with that, the arena holds %s, and takes %" PRIu64
                     " driver allocation%s where it took %" PRIu64 ".",
                     goal, best->conf, held, best->figures.driver_allocations,
                     best->figures.driver_allocations == 1 ? "" : "s", now->driver_allocations),
        best);
}

static uint64_t mebibytes_for(uint64_t bytes)
{
    return (bytes + 2 * MIB - 1) / (2 * MIB) * 2;
}

static bool saves_memory(const arena_figures *now, const arena_figures *then)
{
    return then->peak_held_bytes + now->peak_held_bytes / 25 <= now->peak_held_bytes;
}

static bool saves_calls(const arena_figures *now, const arena_figures *then)
{
    return 2 * then->driver_allocations <= now->driver_allocations &&
           then->peak_held_bytes <= now->peak_held_bytes + now->peak_held_bytes / 20;
}

static size_t run_trials(trial *trials, adviser *self, const arena_findings *arena, bool holds_much, bool calls_much)
{
    const arena_figures *now = &arena->figures;
    uint64_t needed = arena->peak_live.live_bytes + arena->peak_live.rounding_bytes;
    size_t count = 0;
    if (holds_much)
        trials[count++] = try_initial(self, arena, mebibytes_for(needed + needed / 32));
    if (calls_much)
        trials[count++] = try_initial(self, arena, mebibytes_for(now->peak_held_bytes));
    if (calls_much && 2 * arena->end.driver_frees > now->driver_allocations)
        trials[count++] = attempt(
            self, arena, with(with((trial){0}, self, arena, "pooling=on"), self, arena, "cache_limit=unlimited"));
    if (holds_much) {
        trials[count++] = try_initial(self, arena, mebibytes_for(needed + needed / 10));
        trials[count++] = try_setting(self, arena, "initial=0");
    }
    return count;
}

static void advise_on_costs(json_t *advice, adviser *self, const arena_findings *arena)
{
    const arena_figures *now = &arena->figures;
    uint64_t needed = arena->peak_live.live_bytes + arena->peak_live.rounding_bytes;
    bool holds_much = now->peak_held_bytes > needed + needed / 10 + WORTH_SAVING_MIB * MIB;
    bool calls_much = now->driver_allocations >= MANY_DRIVER_ALLOCATIONS;
    trial trials[MOST_TRIALS];
    const trial *leanest = NULL, *quietest = NULL;
    size_t count = run_trials(trials, self, arena, holds_much, calls_much);
    for (const trial *tried = trials; tried < trials + count; tried++) {
        const arena_figures *then = &tried->figures;
        if (holds_much && fits(self, tried) && saves_memory(now, then) &&
            (!leanest || then->peak_held_bytes < leanest->figures.peak_held_bytes))
            leanest = tried;
        if (calls_much && fits(self, tried) && saves_calls(now, then) &&
            (!quietest || then->driver_allocations < quietest->figures.driver_allocations))
            quietest = tried;
    }

    trial paged = holds_much && !leanest ? try_vmm(self, arena) : (trial){0};
    if (fits(self, &paged) && saves_memory(now, &paged.figures))
        leanest = &paged;

    if (leanest)
        say_better(advice, "held", "hold less", now, leanest);
    else if (holds_much)
        say(advice, "held",
            json_sprintf("The held peak is %s above the live peak. `weir tune --goal memory` searches for options "
                         "that hold less.",
                         precise_size(now->peak_held_bytes - now->peak_live_bytes).text),
            NULL);
    if (!calls_much || (leanest && saves_calls(now, &leanest->figures)))
        return;
    if (quietest)
        say_better(advice, "driver_allocations", "call the driver less", now, quietest);
    else
        say(advice, "driver_allocations",
            json_sprintf("The arena allocated from the driver %" PRIu64 " times. `weir tune --goal speed` searches for "
                         "options that need fewer.",
                         now->driver_allocations),
            NULL);
}

static void advise_on_blocks(json_t *advice, const adviser *self, const arena_findings *arena)
{
    const moment *peak = &arena->peak_live;
    const moment *end = &arena->end;
    if (peak->rounding_bytes > peak->live_bytes / 10 && peak->rounding_bytes >= WORTH_SAVING_MIB * MIB)
        say(advice, "rounding",
            json_sprintf("Rounding adds %s to %s at the live peak, where the mean block is %s. A block takes at least "
                         "256 bytes, or 64 KiB with `pooling=off` or an alignment above 4 KiB. Join small arrays into "
                         "fewer blocks.",
                         precise_size(peak->rounding_bytes).text, precise_size(peak->live_bytes).text,
                         precise_size(peak->live_bytes / peak->live_blocks).text),
            NULL);
    if (self->reached_the_end && end->live_bytes > peak->live_bytes / 100)
        say(advice, "live_at_end",
            json_sprintf(
                "%s in %" PRIu64 " %s is still live at the end. If that is a leak, the largest blocks there show "
                "where to look.%s",
                precise_size(end->live_bytes).text, end->live_blocks, end->live_blocks == 1 ? "block" : "blocks",
                self->played->label_count > 1 || self->played->call_stacks
                    ? ""
                    : " Recording with `--stacks` would name their owners."),
            NULL);
}

json_t *advise(adviser *self, const arena_findings *arena)
{
    json_t *advice = json_array();
    if (arena->failure.json)
        advise_on_failure(advice, self, arena);
    else if (self->replayed_all)
        advise_on_costs(advice, self, arena);
    advise_on_blocks(advice, self, arena);
    return advice;
}
