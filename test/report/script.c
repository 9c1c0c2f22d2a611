#include "test/report/script.h"

#include <stdlib.h>
#include <string.h>

#include "cli/report/analysis.h"

trace_builder builder;
trace_event next;

void use_arena(weir_kind kind, int device, const char *name)
{
    next.arena = trace_builder_arena(&builder, kind, device, name);
}

void use_label(const char *label)
{
    next.label = trace_builder_label(&builder, label);
}

void call(trace_action action, uint64_t address, uint64_t bytes)
{
    if (builder.made.arena_count == 0)
        use_arena(WEIR_DEVICE, 0, "");
    next.action = action;
    next.address = address;
    next.bytes = bytes;
    next.stream = TRACE_DEFAULT_STREAM;
    next.milliseconds++;
    trace_builder_add(&builder, &next);
}

void scatter(void)
{
    for (unsigned block = 1; block <= 40; block++)
        call(TRACE_ALLOCATE, block, 17 * MIB / 4);
    for (unsigned block = 1; block <= 40; block++) {
        if (block % 4 != 0)
            call(TRACE_FREE, block, 0);
    }
    for (unsigned block = 41; block <= 46; block++)
        call(TRACE_ALLOCATE, block, 16 * MIB);
}

json_t *at(const json_t *root, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *value =
        json_is_array(root) ? json_array_get(root, strtoul(path, NULL, 10)) : json_object_getn(root, path, length);
    for (path += length; *path; path += length) {
        length = strcspn(++path, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                     : json_object_getn(value, path, length);
    }
    return value;
}

/* Criterion's assertions are too slow for the loops below. */
#define REQUIRE(condition) ((condition) ? (void)0 : refute(#condition))

static void refute(const char *claim)
{
    cr_assert_fail("this does not hold: %s", claim);
}

uint64_t number_at(const json_t *root, const char *path)
{
    if (!json_is_integer(at(root, path)) || json_integer_value(at(root, path)) < 0)
        cr_assert_fail("%s is not a count", path);
    return (uint64_t)json_integer_value(at(root, path));
}

const char *text_at(const json_t *root, const char *path)
{
    cr_assert(json_is_string(at(root, path)), "%s is not a text", path);
    return json_string_value(at(root, path));
}

static uint64_t item(const json_t *list, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(list, index));
}

static uint64_t sum_of(const json_t *list, const char *key)
{
    uint64_t sum = 0;
    for (size_t index = 0; index < json_array_size(list); index++)
        sum += key ? number_at(json_array_get(list, index), key) : item(list, index);
    return sum;
}

static uint64_t most_of(const json_t *list)
{
    uint64_t most = 0;
    for (size_t index = 0; index < json_array_size(list); index++)
        most = item(list, index) > most ? item(list, index) : most;
    return most;
}

static void check_segment(const json_t *segment)
{
    const json_t *runs = at(segment, "runs");
    uint64_t reached = 0, live = 0;
    for (size_t index = 0; index < json_array_size(runs); index++) {
        const json_t *run = json_array_get(runs, index);
        REQUIRE(item(run, 0) >= reached && item(run, 2) + item(run, 3) <= item(run, 1));
        reached = item(run, 0) + item(run, 1);
        live += item(run, 2);
    }
    REQUIRE(reached <= number_at(segment, "bytes") && live == number_at(segment, "live_bytes"));
}

static void check_moment(const json_t *moment)
{
    uint64_t live = number_at(moment, "live_bytes");
    uint64_t in_use = live + number_at(moment, "rounding_bytes") + number_at(moment, "fragmented_bytes");
    const json_t *segments = at(moment, "map.segments");
    REQUIRE(in_use + number_at(moment, "cached_bytes") == number_at(moment, "held_bytes"));
    if (strcmp(text_at(moment, "growth"), "vmm") == 0)
        REQUIRE(in_use % (2 * MIB) == 0 && number_at(moment, "idle_segments") == 0);
    else
        REQUIRE((number_at(moment, "cached_bytes") > 0) == (number_at(moment, "idle_segments") > 0));
    REQUIRE(in_use <= number_at(moment, "held_bytes"));
    REQUIRE(sum_of(segments, "live_bytes") + number_at(moment, "map.rest.live_bytes") == live);
    REQUIRE(sum_of(segments, "bytes") + number_at(moment, "map.rest.bytes") == in_use);
    for (size_t index = 0; index < json_array_size(segments); index++)
        check_segment(json_array_get(segments, index));
    if (number_at(moment, "label_count") == json_array_size(at(moment, "labels")))
        REQUIRE(sum_of(at(moment, "labels"), "live_bytes") == live);
}

static void check_timeline(const json_t *timeline, const json_t *arena)
{
    const json_t *low = at(timeline, "live_low"), *high = at(timeline, "live_high"), *held = at(timeline, "held");
    REQUIRE(most_of(high) == number_at(arena, "peak_live_bytes"));
    REQUIRE(most_of(held) == number_at(arena, "peak_held_bytes"));
    REQUIRE(sum_of(at(timeline, "driver_allocations"), NULL) == number_at(arena, "driver_allocations"));
    for (size_t index = 0; index < json_array_size(held); index++)
        REQUIRE(item(low, index) <= item(high, index) && item(high, index) <= item(held, index));
}

static void check_arena(const json_t *arena)
{
    json_t *moments = at(arena, "moments"), *timelines = at(arena, "timelines");
    for (void *each = json_object_iter(moments); each; each = json_object_iter_next(moments, each))
        check_moment(json_object_iter_value(each));
    for (void *each = json_object_iter(timelines); each; each = json_object_iter_next(timelines, each))
        check_timeline(json_object_iter_value(each), arena);
    REQUIRE(at(timelines, "by_call"));
    REQUIRE(number_at(moments, "end.live_bytes") == number_at(arena, "end_live_bytes"));
    REQUIRE(!number_at(arena, "allocations") ||
            number_at(moments, "peak_live.live_bytes") == number_at(arena, "peak_live_bytes"));
    REQUIRE(sum_of(at(arena, "histogram"), "allocations") == number_at(arena, "allocations"));
    REQUIRE(sum_of(at(arena, "histogram"), "peak_live_bytes") == number_at(arena, "peak_live_bytes"));
}

json_t *report_on(const trace *played, const char *conf)
{
    static json_t *made;
    json_decref(made);
    made = json_object();
    setenv("WEIR_CONF", "backend=host", 1);
    assert_ok(analyse(played, conf, 0, made));
    const char *left = getenv("WEIR_CONF");
    REQUIRE(left && strcmp(left, "backend=host") == 0);
    for (size_t index = 0; index < json_array_size(at(made, "arenas")); index++)
        check_arena(json_array_get(at(made, "arenas"), index));
    return made;
}

json_t *report(const char *conf)
{
    static trace written;
    if (!written.format) {
        cr_assert_null(builder.mistake);
        builder.made.format = "weir";
        builder.made.has_times = true;
        written = trace_builder_finish(&builder);
    }
    return report_on(&written, conf);
}
