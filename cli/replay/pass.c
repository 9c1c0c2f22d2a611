#include "cli/replay/pass.h"

#include <inttypes.h>
#include <stdio.h>

#include "bench/support.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/replay/figures.h"
#include "cli/replay/overlap.h"

/* Returns the end of the stretch. */
static size_t play_stretch(stretch *shared, crew *helpers, size_t first, double *nanoseconds)
{
    size_t left = shared->played->call_count - first;
    size_t end = helpers ? crew_plan(helpers, first) : first + (left < STRETCH_MOST_CALLS ? left : STRETCH_MOST_CALLS);
    shared->logged = 0;
    shared->concurrent = helpers != NULL;
    double began = nanoseconds_now();
    if (helpers)
        crew_play(helpers);
    for (size_t index = first; !helpers && index < end && stretch_step(shared, index);)
        index++;
    *nanoseconds += nanoseconds_now() - began;
    return end;
}

static bool check_stretch(const stretch *shared, overlap_check *check, size_t number)
{
    const stretch_entry *end = shared->log + shared->logged;
    for (const stretch_entry *entry = shared->log; entry < end; entry++) {
        const trace_call *call = &shared->played->calls[entry->call];
        if (!entry->block) {
            overlap_remove(check, call->slot);
        } else if (!overlap_add(check, call->slot, entry->block, call->bytes)) {
            command_say("call %zu of pass %zu got %" PRIu64 " bytes at %p, which overlap a live block; "
                        "please report this",
                        entry->call + 1, number, call->bytes, entry->block);
            return false;
        }
    }
    if (shared->failed) {
        command_say("call %zu of pass %zu failed: %s", shared->failed_call + 1, number, shared->message);
        if (shared->concurrent)
            command_say("--threads reorders the calls, which can take more memory than the recorded order");
    }
    return !shared->failed;
}

static bool free_what_is_left(const stretch *shared, size_t number, pass_outcome *outcome)
{
    const trace *played = shared->played;
    for (uint32_t slot = 0; slot < played->slot_count; slot++)
        outcome->left_blocks += player_block(shared->player, slot) != NULL;
    outcome->calls = played->call_count - count_recorded_failures(played) + outcome->left_blocks;

    double began = nanoseconds_now();
    weir_status status = player_rewind(shared->player);
    outcome->nanoseconds += nanoseconds_now() - began;
    if (status != WEIR_OK) {
        command_say("a free at the end of pass %zu failed: %s", number, weir_last_error());
    }
    return status == WEIR_OK;
}

bool pass_play(stretch *shared, crew *helpers, size_t number, pass_outcome *outcome)
{
    char task[48];
    size_t count = shared->played->call_count;
    overlap_check check = overlap_open(shared->played->slot_count);
    bool sound = true;
    snprintf(task, sizeof task, "replaying pass %zu", number);
    *outcome = (pass_outcome){0};
    for (size_t first = 0; sound && first < count;) {
        progress_show(task, (double)first / (double)count);
        first = play_stretch(shared, helpers, first, &outcome->nanoseconds);
        sound = check_stretch(shared, &check, number);
    }
    overlap_close(&check);
    return sound && free_what_is_left(shared, number, outcome);
}
