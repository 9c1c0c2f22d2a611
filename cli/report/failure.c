#include "cli/report/failure.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/report/values.h"

#define LEAST_SEGMENT (UINT64_C(64) << 10)
#define MOST_PROBED (UINT64_C(1) << 40)
#define ADDRESS_SPACE (UINT64_C(1) << 48)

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
    weir_device_attributes device = {.struct_size = sizeof device};
    weir_device_info(0, &device);
    failure self = {.call = from->done - 1, .device_bytes = device.total_bytes};
    for (size_t other = 0; other < from->played->arena_count; other++) {
        uint64_t held = 0;
        if (other != arena && arenas[other].kind == arenas[arena].kind &&
            (!for_each_device || arenas[other].device == arenas[arena].device))
            weir_arena_stat(player_arena(from->player, other), "held_bytes", &held);
        self.others_bytes += held;
    }
    return self;
}

/* Repeats what the program did to its options before the call that failed. */
static void restore_options(player *filler, const trace *played, size_t failed, bool is_named)
{
    for (size_t index = 0; index < failed; index++) {
        trace_call call = played->calls[index];
        bool creates_it = is_named && call.action == TRACE_CREATE && call.arena == played->calls[failed].arena;
        call.arena = 0;
        if (creates_it || call.action == TRACE_SET || call.action == TRACE_RESTART)
            player_make(filler, &call);
    }
}

/* Limits, shares and headroom all bound an arena, and filling an empty one takes in every rule. It stops at `enough`.
 */
static weir_status fill(const trace *played, const char *conf, size_t failed, trace_arena source, uint64_t enough,
                        uint64_t *held)
{
    trace empty = *played;
    empty.arenas = &source;
    empty.arena_count = empty.stream_count = 1;
    empty.slot_count = 0;
    player *filler;
    weir_status status = player_open(&empty, conf, &filler);
    if (status != WEIR_OK)
        return status;
    restore_options(filler, played, failed, source.name[0] != '\0');
    void *block;
    for (uint64_t taken = 0, bytes = MOST_PROBED; taken < enough && bytes >= LEAST_SEGMENT;) {
        if (bytes <= enough && weir_arena_malloc(player_arena(filler, 0), &block, bytes, 0) == WEIR_OK)
            taken += bytes;
        else
            bytes /= 2;
    }
    status = weir_arena_stat(player_arena(filler, 0), "held_bytes", held);
    player_close(filler);
    return status;
}

static weir_status measure_room(failure *self, const trace *played, const char *conf, uint64_t enough)
{
    trace_arena own = played->arenas[played->calls[self->call].arena];
    trace_arena of_kind = {.kind = own.kind, .device = own.device};
    uint64_t shared = 0, alone = UINT64_MAX;
    weir_status status = fill(played, conf, self->call, of_kind, enough + self->others_bytes, &shared);
    if (status == WEIR_OK && own.name[0])
        status = fill(played, conf, self->call, own, enough, &alone);
    self->room_bytes = smaller(alone, excess(shared, self->others_bytes));
    self->device_is_bound = own.kind == WEIR_DEVICE && self->room_bytes + self->others_bytes >= shared &&
                            shared + LEAST_SEGMENT > self->device_bytes;
    return status;
}

/* Idle segments outlast a failure only if the options keep them. */
static uint64_t idle_bytes(const moment *then)
{
    return then->held_bytes - then->live_bytes - then->rounding_bytes;
}

static json_t *describe_split(const moment *then, uint64_t request, uint64_t spare, const char *bound)
{
    if (then->maps_pages)
        return json_sprintf(
            "Enough memory was free, but %s of it lay in pages that live blocks share. Whole pages, idle "
            "or not yet taken, came to %s: %s.",
            precise_size(then->fragmented_bytes).text,
            precise_size(idle_bytes(then) - then->fragmented_bytes + spare).text, bound);
    char kept[96] = "";
    if (idle_bytes(then) > then->fragmented_bytes)
        snprintf(kept, sizeof kept, " %s lay in idle segments that the options keep,",
                 precise_size(idle_bytes(then) - then->fragmented_bytes).text);
    bool hole_is_no_use = request <= then->largest_hole_bytes;
    return json_sprintf(
        "Enough memory was free, but it was split. %s lay between live blocks, in holes of at most %s,%s "
        "and %s was left for a new segment: %s.%s",
        precise_size(then->fragmented_bytes).text, precise_size(then->largest_hole_bytes).text, kept,
        spare ? precise_size(spare).text : "nothing", bound,
        hole_is_no_use ? " A hole among small blocks serves only their size, and an alignment needs "
                         "room of its own."
                       : "");
}

static json_t *describe(const failure *self, const moment *then, uint64_t request, uint64_t spare)
{
    if (self->cause == FAILURE_OUTSIDE)
        return json_string("It failed when it was recorded, but in the replay there is room for it. So the device was "
                           "smaller than the replay's, or something that the trace does not show held the memory.");
    if (request >= ADDRESS_SPACE)
        return json_string("No machine has that much memory. The size may be negative, or have overflowed.");
    char bound[128];
    int length = snprintf(bound, sizeof bound, "%s %s", self->device_is_bound ? "the device has" : "it may hold",
                          precise_size(self->room_bytes).text);
    if (self->others_bytes > 0)
        snprintf(bound + length, sizeof bound - (size_t)length, " beside the %s of other arenas",
                 precise_size(self->others_bytes).text);
    uint64_t free_bytes = idle_bytes(then) + spare;
    if (self->cause == FAILURE_SPLIT)
        return describe_split(then, request, spare, bound);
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
    /* An alignment can take as much again, and no segment is smaller than the least. */
    uint64_t padding = (UINT64_C(1) << call->alignment_log2) + 2 * LEAST_SEGMENT;
    uint64_t enough = then->held_bytes + smaller(call->bytes, MOST_PROBED) + smaller(padding, MOST_PROBED);
    weir_status status = measure_room(self, played, conf, enough);
    if (status != WEIR_OK)
        return status;

    bool recorded = call->action == TRACE_FAILURE;
    uint64_t spare = excess(self->room_bytes, then->held_bytes);
    bool unbounded = self->room_bytes >= enough && call->bytes < ADDRESS_SPACE;
    if (recorded && (unbounded || call->bytes <= spare || call->bytes <= then->largest_hole_bytes))
        self->cause = FAILURE_OUTSIDE;
    else
        self->cause = call->bytes <= spare + idle_bytes(then) ? FAILURE_SPLIT : FAILURE_TOO_MUCH_LIVE;
    self->json = json_pack("{so so so sb ss so}", "call", number_value(self->call + 1), "request_bytes",
                           number_value(call->bytes), "label", label_value(played->labels[call->label]), "recorded",
                           recorded, "cause", causes[self->cause], "text", describe(self, then, call->bytes, spare));
    if (self->cause != FAILURE_OUTSIDE)
        json_object_set_new(self->json, "room_bytes", number_value(self->room_bytes));
    return WEIR_OK;
}
