#include "test/readers/flaws.h"

#include <stdlib.h>

#include "cli/trace/stacks.h"

static bool is_within_tables(const trace *loaded, const trace_call *call)
{
    bool names_device = call->action == TRACE_FORGET || (call->action == TRACE_SYNCHRONIZE && !call->stream);
    return call->action <= TRACE_FORGET && call->stream < loaded->stream_count && call->label < loaded->label_count &&
           call->thread < loaded->thread_count &&
           (!trace_action_has_arena(call->action) || call->arena < loaded->arena_count) &&
           (call->action != TRACE_WAIT || call->bytes < loaded->stream_count) &&
           (!names_device || call->bytes < (uint64_t)loaded->device_count);
}

static const char *flaw_in_calls(const trace *loaded, bool live[])
{
    size_t live_count = 0;
    for (size_t index = 0; index < loaded->call_count; index++) {
        const trace_call *call = &loaded->calls[index];
        if (!is_within_tables(loaded, call))
            return "an index is outside its table";
        if (loaded->call_stacks && loaded->call_stacks[index] >= loaded->stacks->node_count)
            return "a stack is outside its store";
        if (index > 0 && call->milliseconds < call[-1].milliseconds)
            return "the time goes back";
        if (call->action == TRACE_RESTART && live_count > 0)
            return "a block is live at a restart";
        if (call->action >= TRACE_SYNCHRONIZE || call->action == TRACE_FAILURE)
            continue;
        if (call->slot >= loaded->slot_count || live[call->slot] == (call->action == TRACE_ALLOCATE))
            return "a slot is used outside its life";
        live_count -= live[call->slot];
        live[call->slot] = call->action != TRACE_FREE && call->action != TRACE_FREE_IDLE;
        live_count += live[call->slot];
    }
    return NULL;
}

static const char *flaw_in_tables(const trace *loaded)
{
    for (size_t index = 0; index < loaded->arena_count; index++) {
        const trace_arena *arena = &loaded->arenas[index];
        if (arena->device >= loaded->device_count || (arena->device < 0) != (arena->kind == WEIR_HOST))
            return "an arena has no device";
        if (arena->peak_live_bytes > 0 && arena->peak_call >= loaded->call_count)
            return "an arena's peak is at no call";
    }
    for (size_t index = 0; index < loaded->stream_count; index++) {
        if (loaded->streams[index].device < 0 || loaded->streams[index].device >= loaded->device_count)
            return "a stream has no device";
    }
    for (size_t index = 0; index < loaded->label_count; index++) {
        for (const char *letter = loaded->labels[index]; *letter; letter++) {
            if (index == 0 || (unsigned char)*letter < ' ')
                return "label 0 is not empty, or a label holds a control character";
        }
    }
    return NULL;
}

const char *trace_flaw(const trace *loaded)
{
    bool *live = calloc(loaded->slot_count + 1, sizeof *live);
    const char *flaw = live ? flaw_in_calls(loaded, live) : "the host has no memory for the check";
    free(live);
    return flaw ? flaw : flaw_in_tables(loaded);
}
