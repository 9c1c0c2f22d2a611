#include "cli/report/failure.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/report/values.h"

#define LEAST_SEGMENT (UINT64_C(64) << 10)
#define MOST_PROBED (UINT64_C(1) << 40)

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

failure failure_note(const survey *from, size_t arena)
{
    const trace_arena *arenas = from->played->arenas;
    bool for_each_device = arenas[arena].kind == WEIR_DEVICE || arenas[arena].kind == WEIR_MANAGED;
    failure self = {.call = from->done - 1};
    for (size_t other = 0; other < from->played->arena_count; other++) {
        uint64_t held = 0;
        if (other != arena && arenas[other].kind == arenas[arena].kind &&
            (!for_each_device || arenas[other].device == arenas[arena].device))
            weir_arena_stat(player_arena(from->player, other), "held_bytes", &held);
        self.others_bytes += held;
    }
    return self;
}

/* Limits, shares and headroom all bound an arena. Asking an empty one for its largest block takes in every rule. */
static uint64_t probe_room(weir_arena *arena, uint64_t enough)
{
    uint64_t fits = 0;
    uint64_t refused = smaller(enough, MOST_PROBED) / LEAST_SEGMENT + 2;
    while (refused - fits > 1) {
        void *block;
        uint64_t tried = fits + (refused - fits) / 2;
        *(weir_arena_malloc(arena, &block, tried * LEAST_SEGMENT, 0) == WEIR_OK ? &fits : &refused) = tried;
        weir_free_idle(block);
    }
    weir_trim();
    return fits * LEAST_SEGMENT;
}

static weir_status measure_room(failure *self, const trace *played, const char *conf, uint64_t enough)
{
    size_t arena = played->calls[self->call].arena;
    const trace_arena *source = &played->arenas[arena];
    weir_device_attributes device = {.struct_size = sizeof device};
    weir_arena *of_kind;
    player *empty;
    weir_status status = player_open(played, conf, &empty);
    if (status != WEIR_OK)
        return status;
    status = weir_arena_default(source->kind, source->device, &of_kind);
    if (status == WEIR_OK)
        status = weir_device_info(0, &device);
    if (status == WEIR_OK) {
        uint64_t shared = probe_room(of_kind, enough + self->others_bytes);
        uint64_t own = source->name[0] ? probe_room(player_arena(empty, arena), enough) : shared;
        uint64_t left = excess(shared, self->others_bytes);
        self->room_bytes = smaller(own, left);
        self->device_is_bound =
            source->kind == WEIR_DEVICE && own >= left && shared + LEAST_SEGMENT > device.total_bytes;
    }
    player_close(empty);
    return status;
}

static json_t *describe(const failure *self, const moment *then, uint64_t request, uint64_t spare)
{
    if (self->cause == FAILURE_OUTSIDE)
        return json_string("It failed when it was recorded, but in the replay there is room for it. So the device was "
                           "smaller than the replay's, or something that the trace does not show held the memory.");
    char bound[128];
    int length = snprintf(bound, sizeof bound, "%s %s", self->device_is_bound ? "the device has" : "it may hold",
                          precise_size(self->room_bytes).text);
    if (self->others_bytes > 0)
        snprintf(bound + length, sizeof bound - (size_t)length, " beside the %s of other arenas",
                 precise_size(self->others_bytes).text);
    uint64_t free_bytes = then->fragmented_bytes + spare;
    if (self->cause == FAILURE_SPLIT)
        return json_sprintf("The free memory was split. %s was free, but %s of it lay between live blocks, in holes of "
                            "at most %s, and only %s was left for a new segment: %s.",
                            precise_size(free_bytes).text, precise_size(then->fragmented_bytes).text,
                            precise_size(then->largest_hole_bytes).text, precise_size(spare).text, bound);
    if (request > self->room_bytes + self->others_bytes)
        return json_sprintf("The request is too large even with nothing live: %s.", bound);
    return json_sprintf("Too much was live. Live blocks took %s and %s, so %s was free, and the request is %s more.",
                        precise_size(then->live_bytes + then->rounding_bytes).text, bound,
                        precise_size(free_bytes).text, precise_size(excess(request, free_bytes)).text);
}

weir_status failure_explain(failure *self, const trace *played, const char *conf, const moment *then)
{
    static const char *const causes[] = {"too_much_live", "split", "outside"};
    const trace_call *call = &played->calls[self->call];
    uint64_t in_use = then->live_bytes + then->rounding_bytes + then->fragmented_bytes;
    /* An alignment can take as much again, and no segment is smaller than the least. */
    uint64_t padding = (UINT64_C(1) << call->alignment_log2) + 2 * LEAST_SEGMENT;
    uint64_t enough = in_use + smaller(call->bytes, MOST_PROBED) + smaller(padding, MOST_PROBED);
    weir_status status = measure_room(self, played, conf, enough);
    if (status != WEIR_OK)
        return status;

    bool recorded = call->action == TRACE_FAILURE;
    uint64_t spare = excess(self->room_bytes, in_use);
    if (recorded && (call->bytes <= spare || call->bytes <= then->largest_hole_bytes))
        self->cause = FAILURE_OUTSIDE;
    else
        self->cause = call->bytes <= spare + then->fragmented_bytes ? FAILURE_SPLIT : FAILURE_TOO_MUCH_LIVE;
    self->json = json_pack("{so so so sb ss so}", "call", number_value(self->call + 1), "request_bytes",
                           number_value(call->bytes), "label", label_value(played->labels[call->label]), "recorded",
                           recorded, "cause", causes[self->cause], "text", describe(self, then, call->bytes, spare));
    if (self->cause != FAILURE_OUTSIDE)
        json_object_set_new(self->json, "room_bytes", number_value(self->room_bytes));
    return WEIR_OK;
}
