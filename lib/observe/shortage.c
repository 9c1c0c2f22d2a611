#include "lib/observe/shortage.h"

#include <stdio.h>
#include <string.h>

#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/observe/owners.h"
#include "lib/observe/survey.h"
#include "lib/observe/unpooled.h"

typedef struct {
    char text[288];
} phrase;

static phrase describe_memory(const weir_arena *arena)
{
    static const char *const kinds[WEIR_KINDS] = {"pageable host", "device", "managed", "pinned host"};
    phrase out;
    int length = snprintf(out.text, sizeof out.text, "%s memory", kinds[arena->kind]);
    if (weir_kind_is_on_device(arena->kind))
        length += snprintf(out.text + length, sizeof out.text - (size_t)length, " on device %d", arena->device);
    if (arena->name[0])
        snprintf(out.text + length, sizeof out.text - (size_t)length, " in arena '%s'", arena->name);
    return out;
}

static phrase describe_device(const weir_arena *arena, size_t request)
{
    phrase out = {""};
    size_t bytes;
    if (!weir_kind_is_on_device(arena->kind) || !weir_origin_is_driver(&arena->supply.origin) ||
        weir_driver.device_free_bytes(arena->device, &bytes) != WEIR_OK)
        return out;
    int length = snprintf(out.text, sizeof out.text, ", free on the device %s", weir_describe_size(bytes).text);
    const char *call = strcmp(weir_driver.name, "hip") == 0    ? "hipMalloc"
                       : strcmp(weir_driver.name, "sycl") == 0 ? "malloc_device"
                                                               : "cudaMalloc";
    if (arena->kind == WEIR_DEVICE)
        snprintf(out.text + length, sizeof out.text - (size_t)length,
                 weir_would_fit_unpooled(arena, request, bytes) ? "; it would have fitted with %s"
                                                                : "; it would not have fitted with %s either",
                 call);
    return out;
}

static phrase describe_parts(const weir_usage *usage, const weir_survey *survey)
{
    phrase out;
    char captured[64] = "";
    if (usage->captured_bytes > 0)
        snprintf(captured, sizeof captured, " (captured %s)", weir_describe_size(usage->captured_bytes).text);
    snprintf(out.text, sizeof out.text, "live %s, rounding %s, cached %s, pending %s%s, fragmented %s",
             weir_describe_size(usage->live_bytes).text, weir_describe_size(survey->rounding_bytes).text,
             weir_describe_size(survey->cached_bytes).text,
             weir_describe_size(usage->pending_bytes + usage->captured_bytes).text, captured,
             weir_describe_size(survey->fragmented_bytes).text);
    return out;
}

static atomic_bool preloaded;

void weir_shortage_note_preload(void)
{
    atomic_store(&preloaded, true);
}

/* The preload takes from the default arenas. */
static bool serves_preload(const weir_arena *arena)
{
    return atomic_load(&preloaded) && !arena->name[0] && arena->kind != WEIR_HOST;
}

static const char *advise_caller(const weir_arena *arena, const weir_usage *usage, const weir_survey *survey,
                                 size_t bytes)
{
    if (arena->nonblocking && usage->reusable_bytes + usage->pending_bytes > 0)
        return "call weir_trim, which nonblocking=true leaves to the program";
    if (!arena->config.release && survey->cached_bytes > 0 && !arena->supply.origin.upstream.base)
        return "set initial or a larger segment_step, since release=off keeps segments that are too small";
    if (survey->fragmented_bytes >= bytes)
        return "give long-lived blocks an arena of their own, since they split the free memory";
    return "free some blocks";
}

/* Whoever runs an unmodified program can change only the options and the problem. `room` is what the limits leave. */
static const char *advise_user(const weir_arena *arena, const weir_survey *survey, size_t bytes, size_t room)
{
    size_t free_bytes = 0;
    if (weir_kind_is_on_device(arena->kind) && weir_driver.device_free_bytes(arena->device, &free_bytes) == WEIR_OK)
        room = weir_min(room, weir_excess(free_bytes, WEIR_LIVE_OPTION(&arena->config, headroom)));
    else if (room >= bytes)
        room = 0;
    if (!arena->config.release && survey->cached_bytes > 0)
        return "drop release=off, which keeps segments that are too small";
    if (survey->fragmented_bytes == 0 || survey->fragmented_bytes + room < bytes)
        return "run a smaller problem (weir run --stacks --trace FILE and weir report show what is live)";
    if (arena->kind == WEIR_DEVICE && weir_driver.range_reserve && !weir_arena_maps_pages(arena))
        return "the free memory is in pieces, so record the run with weir run --trace FILE and let weir tune choose "
               "options, or add --conf device.growth=vmm, which joins the pieces but makes MPI stage buffers through "
               "the host";
    return "the free memory is in pieces, so record the run with weir run --trace FILE and let weir tune choose "
           "options";
}

static phrase describe_obstacle(const weir_arena *arena, const weir_ledger *tightest, bool limit_allows)
{
    phrase out;
    size_t headroom = WEIR_LIVE_OPTION(&arena->config, headroom);
    unsigned sharers = weir_ledger_read(tightest).sharers;
    bool on_device = weir_kind_is_on_device(arena->kind);
    const weir_origin *origin = &arena->supply.origin;
    if (origin->upstream.base)
        snprintf(out.text, sizeof out.text, "%s",
                 weir_supply_held(&arena->supply) > 0 ? "give the arena a larger range"
                                                      : "create the arena again, since its range went with its device");
    else if (limit_allows && origin->upstream.allocate && (headroom == 0 || atomic_load(&origin->refusal) != 0))
        snprintf(out.text, sizeof out.text, "make room in the upstream, whose allocate function returned %d",
                 atomic_load(&origin->refusal));
    else if (limit_allows && headroom > 0)
        snprintf(out.text, sizeof out.text, "lower the headroom of %s", weir_describe_size(headroom).text);
    else if (limit_allows)
        snprintf(out.text, sizeof out.text, "make room on the %s", on_device ? "device" : "host");
    else if (tightest == &arena->supply.ledger)
        snprintf(out.text, sizeof out.text, "raise the arena's limit");
    else
        snprintf(out.text, sizeof out.text, "raise %s.limit", weir_kind_name(arena->kind));
    size_t length = strlen(out.text);
    if (!limit_allows && sharers > 1)
        snprintf(out.text + length, sizeof out.text - length, ", a percentage that %u ranks divide%s", sharers,
                 on_device ? " (see ranks_per_device)" : "");
    return out;
}

weir_status weir_arena_fail_out_of_memory(weir_arena *arena, size_t bytes)
{
    size_t room;
    const weir_ledger *tightest = weir_ledger_tightest(&arena->supply.ledger, &room);
    weir_ledger ledger = weir_ledger_read(tightest);
    weir_usage usage = weir_arena_usage(arena);
    /* A program may fail and try again in a loop, so the live blocks are not visited. */
    weir_survey survey = weir_arena_survey(arena, false);
    survey.rounding_bytes =
        weir_excess(weir_supply_held(&arena->supply),
                    usage.live_bytes + usage.reusable_bytes + usage.pending_bytes + usage.captured_bytes);
    size_t held = ledger.limit == WEIR_UNLIMITED ? weir_supply_held(&arena->supply) : ledger.held;
    const char *advice =
        serves_preload(arena) ? advise_user(arena, &survey, bytes, room) : advise_caller(arena, &usage, &survey, bytes);
    char owners[1400];
    weir_owners_describe_largest(arena->kind, owners, sizeof owners);
    return weir_fail(
        WEIR_ERR_NO_MEMORY,
        "cannot allocate %zu bytes (%s) of %s: %s, largest free block %s, held %s, limit %s%s; %s, or %s%s", bytes,
        weir_describe_size(bytes).text, describe_memory(arena).text, describe_parts(&usage, &survey).text,
        weir_describe_size(survey.largest_free_bytes).text, weir_describe_size(held).text,
        weir_describe_size(ledger.limit).text, describe_device(arena, bytes).text, advice,
        describe_obstacle(arena, tightest, room >= weir_large_size(bytes) + WEIR_GRANULE).text, owners);
}
