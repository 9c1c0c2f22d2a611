#include "cli/report/survey.h"

#include <stdlib.h>

#include "bench/support.h"
#include "cli/progress.h"
#include "cli/replay/figures.h"

enum {
    CALLS_BETWEEN_PROGRESS = 1 << 16,
    MOST_FAILURES = 1000,
    FREE_VISITS = 2000000
};

weir_status survey_open(survey *self, const trace *played, const char *conf)
{
    /* A failure visits every idle block of its arena, and the time must stay in proportion to the trace. */
    size_t affordable = (played->call_count + FREE_VISITS) / ((size_t)played->slot_count + 1);
    *self = (survey){.played = played, .most_failures = affordable < MOST_FAILURES ? affordable : MOST_FAILURES};
    weir_status status = player_open(played, conf, &self->player);
    if (status != WEIR_OK)
        return status;
    self->arenas = resize_array(NULL, played->arena_count, sizeof *self->arenas);
    for (size_t arena = 0; arena < played->arena_count; arena++)
        self->arenas[arena] =
            (arena_figures){.peak_live_call = NO_CALL, .peak_held_call = NO_CALL, .failure_call = NO_CALL};
    self->blocks = zeroed_array(played->slot_count, sizeof *self->blocks);
    return WEIR_OK;
}

void survey_refresh(survey *self, size_t arena)
{
    self->arenas[arena].held_bytes = 0;
    weir_arena_stat(player_arena(self->player, arena), "held_bytes", &self->arenas[arena].held_bytes);
}

static void note_growth(survey *self, size_t arena)
{
    arena_figures *seen = &self->arenas[arena];
    uint64_t before = seen->driver_allocations;
    seen->driver_allocations = player_driver_allocations(self->player, arena);
    uint64_t peak = seen->driver_allocations > before ? player_figures(self->player, arena).peak_held_bytes : 0;
    if (peak > seen->peak_held_bytes) {
        seen->peak_held_bytes = peak;
        seen->peak_held_call = self->done;
    }
}

static void note_block(survey *self, const trace_call *call)
{
    arena_figures *seen = &self->arenas[call->arena];
    surveyed_block *block = &self->blocks[call->slot];
    uint64_t bytes = player_block(self->player, call->slot) ? call->bytes : 0;
    if (call->action == TRACE_ALLOCATE)
        *block = (surveyed_block){.call = self->done, .arena = call->arena};
    seen->allocations += bytes && !block->bytes;
    seen->frees += block->bytes && !bytes;
    seen->live_bytes += bytes - block->bytes;
    block->bytes = bytes;
    if (seen->live_bytes > seen->peak_live_bytes) {
        seen->peak_live_bytes = seen->live_bytes;
        seen->peak_live_call = self->done;
    }
}

static void note_failure(survey *self, const trace_call *call)
{
    arena_figures *seen = &self->arenas[call->arena];
    if (seen->failures++ == 0)
        seen->failure_call = self->done;
}

static bool fits_now(const survey *self, const trace_call *call)
{
    void *block;
    size_t alignment = call->alignment_log2 ? (size_t)1 << call->alignment_log2 : 0;
    return weir_arena_malloc(player_arena(self->player, call->arena), &block, call->bytes, alignment) == WEIR_OK &&
           weir_free_idle(block) == WEIR_OK;
}

static void meet_recorded_failure(survey *self, const trace_call *call)
{
    bool affordable = self->recorded_failures++ < self->most_failures;
    if (affordable && self->retries_failures && fits_now(self, call))
        return;
    /* A pool gives back its idle segments before it lets a request fail. */
    if (affordable)
        self->status = weir_trim();
    note_failure(self, call);
}

bool survey_step(survey *self)
{
    const trace *played = self->played;
    if (self->done == played->call_count || self->replay_failures == self->most_failures || self->status != WEIR_OK)
        return false;
    if (self->done % CALLS_BETWEEN_PROGRESS == CALLS_BETWEEN_PROGRESS - 1)
        progress_show("Replaying", (double)self->done / (double)played->call_count);

    const trace_call *call = &played->calls[self->done];
    bool requests = call->action == TRACE_ALLOCATE || call->action == TRACE_RESIZE;
    weir_status status = player_step(self->player, self->done);
    if (status == WEIR_ERR_NO_MEMORY && requests) {
        self->replay_failures++;
        note_failure(self, call);
    } else if (status == WEIR_ERR_NO_MEMORY && call->action == TRACE_SET) {
        self->replay_failures++;
    } else if (status != WEIR_OK) {
        self->status = status;
        return false;
    } else if (call->action == TRACE_FAILURE) {
        meet_recorded_failure(self, call);
    } else if (requests || call->action == TRACE_FREE || call->action == TRACE_FREE_IDLE) {
        note_block(self, call);
    }
    if (requests || call->action == TRACE_FAILURE)
        note_growth(self, call->arena);
    self->done++;
    return true;
}

void survey_close(survey *self)
{
    progress_clear();
    player_close(self->player);
    free(self->arenas);
    free(self->blocks);
}
