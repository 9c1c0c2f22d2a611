/* The figures, the maps and the bounds of a report. script.c checks the sums of each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/replay/player.h"
#include "cli/report/analysis.h"
#include "cli/report/page.h"
#include "cli/report/values.h"
#include "test/report/script.h"

static uint64_t arena_stat(const player *replay, const char *name)
{
    uint64_t value;
    assert_ok(weir_arena_stat(player_arena(replay, 0), name, &value));
    return value;
}

static void compare_with_the_library(const char *conf)
{
    trace played;
    player *replay;
    cr_assert(trace_read("bench/traces/hypre-amg-pcg.csv", &played));
    const json_t *arena = at(report_on(&played, conf), "arenas.0");
    const json_t *peak = at(arena, "moments.peak_live");
    cr_assert_eq(number_at(peak, "call"), played.arenas[0].peak_call + 1);

    size_t done = 0;
    assert_ok(player_open(&played, conf, &replay));
    while (done < number_at(peak, "call"))
        assert_ok(player_step(replay, done++));
    const char *const figures[] = {"live_bytes", "rounding_bytes", "held_bytes", "live_blocks"};
    for (size_t index = 0; index < COUNT_OF(figures); index++)
        cr_assert_eq(number_at(peak, figures[index]), arena_stat(replay, figures[index]), "%s", figures[index]);
    while (done < played.call_count)
        assert_ok(player_step(replay, done++));
    const char *const totals[] = {"peak_held_bytes", "driver_allocations", "driver_frees",
                                  "moved_bytes",     "allocations",        "frees"};
    for (size_t index = 0; index < COUNT_OF(totals); index++)
        cr_assert_eq(number_at(arena, totals[index]), arena_stat(replay, totals[index]), "%s", totals[index]);
    player_close(replay);
    trace_release(&played);
}

Test(analysis, agrees_with_the_library_on_a_real_trace)
{
    compare_with_the_library(NULL);
    compare_with_the_library("device.growth=vmm");
}

/* The first two blocks share a page, and the third's whole pages lie idle between those and the last block's. */
static void leave_idle_pages(void)
{
    call(TRACE_ALLOCATE, 1, 5 * MIB);
    call(TRACE_ALLOCATE, 2, 4 * MIB);
    call(TRACE_ALLOCATE, 3, 12 * MIB);
    call(TRACE_ALLOCATE, 4, 4 * MIB);
    call(TRACE_FREE, 3, 0);
}

static void assert_two_runs_of_pages(const json_t *end, uint64_t cached)
{
    cr_assert_str_eq(text_at(end, "growth"), "vmm");
    cr_assert_eq(number_at(end, "used_segments"), 2);
    cr_assert_eq(number_at(end, "map.segments.0.bytes"), 10 * MIB);
    cr_assert_eq(number_at(end, "map.segments.1.bytes"), 6 * MIB);
    cr_assert_eq(number_at(end, "map.segments.1.runs.0.0"), MIB);
    cr_assert_eq(number_at(end, "fragmented_bytes"), 3 * MIB);
    cr_assert_eq(number_at(end, "cached_bytes"), cached);
    cr_assert_eq(number_at(end, "held_bytes"), 16 * MIB + cached);
}

Test(analysis, maps_the_pages_that_are_held)
{
    leave_idle_pages();
    assert_two_runs_of_pages(at(report("device.growth=vmm"), "arenas.0.moments.end"), 10 * MIB);
    assert_two_runs_of_pages(at(report("device.growth=vmm,device.cache_limit=0"), "arenas.0.moments.end"), 0);
    cr_assert_str_eq(text_at(report(NULL), "arenas.0.moments.end.growth"), "segments");
}

Test(analysis, sees_no_pages_without_pooling)
{
    call(TRACE_ALLOCATE, 1, 1000);
    const json_t *end = at(report("device.growth=vmm,device.pooling=off"), "arenas.0.moments.end");
    cr_assert_str_eq(text_at(end, "growth"), "segments");
    cr_assert_eq(number_at(end, "map.segments.0.bytes"), number_at(end, "held_bytes"));
}

Test(analysis, knows_the_growth_of_each_arena)
{
    const char *const names[] = {"halo", "no such name", "plain"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        use_arena(WEIR_DEVICE, 0, names[index]);
        call(TRACE_ALLOCATE, index + 1, (30 - 10 * index) * MIB);
    }
    const json_t *arenas = at(report("device.growth=vmm,arena.plain.growth=segments"), "arenas");
    cr_assert_str_eq(text_at(arenas, "0.moments.end.growth"), "vmm");
    cr_assert_str_eq(text_at(arenas, "1.moments.end.growth"), "vmm");
    cr_assert_str_eq(text_at(arenas, "2.moments.end.growth"), "segments");
}

Test(analysis, tells_the_idle_bytes_apart)
{
    call(TRACE_ALLOCATE, 1, 4 * MIB + 1);
    call(TRACE_ALLOCATE, 2, 10 * MIB);
    call(TRACE_FREE, 2, 0);
    const json_t *end = at(report(NULL), "arenas.0.moments.end");
    cr_assert_eq(number_at(end, "rounding_bytes"), 255);
    cr_assert_eq(number_at(end, "fragmented_bytes"), 2 * MIB - 256);
    cr_assert_eq(number_at(end, "largest_hole_bytes"), 2 * MIB - 256);
    cr_assert_eq(number_at(end, "cached_bytes"), 10 * MIB);
}

Test(analysis, keeps_a_peak_of_one_call_in_its_place)
{
    for (unsigned round = 0; round < 10000; round++) {
        call(TRACE_ALLOCATE, 1, round == 7001 ? GIB : 512);
        call(TRACE_FREE, 1, 0);
    }
    const json_t *arena = at(report(NULL), "arenas.0");
    const json_t *highs = at(arena, "timelines.by_call.live_high");
    cr_assert_lt(json_array_size(highs), 2000);
    cr_assert_eq(number_at(arena, "moments.peak_live.call"), 14003);
    size_t step = 14002 / number_at(arena, "timelines.by_call.step");
    cr_assert_eq(json_integer_value(json_array_get(highs, step)), GIB);
    cr_assert_eq(json_integer_value(json_array_get(highs, step + 1)), 512);
}

Test(analysis, ranks_blocks_and_labels_of_each_arena)
{
    use_label("mesh");
    call(TRACE_ALLOCATE, 1, 5 * MIB);
    use_label("basis");
    call(TRACE_ALLOCATE, 2, 3 * MIB);
    call(TRACE_ALLOCATE, 3, MIB);
    call(TRACE_RESIZE, 3, 3 * MIB);
    call(TRACE_FREE, 2, 0);
    use_arena(WEIR_PINNED, 1, "halo");
    call(TRACE_ALLOCATE, 4, 1000);
    use_arena(WEIR_HOST, -1, "unused");
    const json_t *arenas = at(report(NULL), "arenas");
    cr_assert_eq(json_array_size(arenas), 2);
    cr_assert_str_eq(text_at(arenas, "0.moments.peak_live.largest_blocks.0.label"), "mesh");
    cr_assert_str_eq(text_at(arenas, "0.moments.peak_live.labels.0.label"), "basis");
    cr_assert_eq(number_at(arenas, "0.moments.peak_live.sizes.0.live_blocks"), 2);
    cr_assert_str_eq(text_at(arenas, "0.moments.end.labels.0.label"), "mesh");
    cr_assert_eq(number_at(arenas, "0.moments.end.largest_blocks.1.call"), 3);
    cr_assert_str_eq(text_at(arenas, "1.name"), "halo");
    cr_assert_eq(number_at(arenas, "1.histogram.0.up_to_bytes"), 1024);
}

Test(analysis, sees_one_arena_take_the_idle_segments_of_another)
{
    call(TRACE_ALLOCATE, 1, 60 * MIB);
    call(TRACE_FREE, 1, 0);
    use_arena(WEIR_DEVICE, 0, "second");
    call(TRACE_ALLOCATE, 2, 50 * MIB);
    const json_t *held = at(report("emulate.capacity=64MiB"), "arenas.0.timelines.by_call.held");
    cr_assert_eq(number_at(held, "1"), 60 * MIB);
    cr_assert_eq(number_at(held, "2"), 0);
}

Test(analysis, stops_after_many_failures)
{
    for (uint64_t address = 1; address <= 1500; address++)
        call(TRACE_ALLOCATE, address, GIB);
    const json_t *made = report("emulate.capacity=1MiB");
    cr_assert_eq(number_at(made, "replayed_calls"), 1000);
    cr_assert_eq(number_at(made, "arenas.0.failures"), 1000);
}

Test(analysis, stops_sooner_where_each_failure_visits_many_blocks)
{
    for (uint64_t address = 1; address <= 20000; address++)
        call(TRACE_ALLOCATE, address, 256);
    uint64_t failures = number_at(report("emulate.capacity=64KiB"), "arenas.0.failures");
    cr_assert(failures > 10 && failures < 200);
}

/* Every table is full of the labels that grow most when escaped, and every map has too many blocks and segments. */
static void write_crowded_arena(unsigned arena, unsigned blocks)
{
    char text[400];
    uint64_t first = (uint64_t)(arena + 1) << 32;
    snprintf(text, sizeof text, "arena-%u", arena);
    use_arena(WEIR_MANAGED, 0, text);
    memset(text, '<', sizeof text);
    for (unsigned block = 0; block < blocks; block++) {
        snprintf(text + 300, 100, "%u", block % 16);
        use_label(text);
        call(TRACE_ALLOCATE, first + block, block % 8 ? 200 * KIB + block : 2 * MIB);
    }
    call(TRACE_FAILURE, 0, 1);
    call(TRACE_FREE, first, 0);
}

static void assert_page_is_small(const json_t *made)
{
    char *text;
    size_t length;
    FILE *page = open_memstream(&text, &length);
    page_write(page, made);
    fclose(page);
    cr_assert_lt(length, 2500000, "the page has %zu bytes", length);
    cr_assert_null(strstr(text, "<<<"));
    free(text);
}

Test(analysis, merges_what_a_map_cannot_hold)
{
    write_crowded_arena(0, 12000);
    const json_t *made = report(NULL);
    cr_assert_gt(number_at(made, "arenas.0.moments.end.map.rest.bytes"), 0);
    cr_assert_lt(json_array_size(at(made, "arenas.0.moments.end.map.segments")), 1500);
    assert_page_is_small(made);
}

Test(analysis, leaves_out_the_least_of_very_many_arenas)
{
    for (unsigned arena = 0; arena < ANALYSIS_MOST_ARENAS + 6; arena++)
        write_crowded_arena(arena, 64);
    const json_t *made = report(NULL);
    cr_assert_eq(json_array_size(at(made, "arenas")), ANALYSIS_MOST_ARENAS);
    cr_assert_eq(number_at(made, "arenas_left_out"), 6);
    assert_page_is_small(made);
}

Test(analysis, cuts_text_between_characters)
{
    const char *const cases[][2] = {{"a\xFF\xC3\n", "a?? "},
                                    {"\u20AC\u20AC\u20AC\u20AC\u20ACz", "\u20AC\u2026\u20ACz"}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        json_t *text = text_value(cases[index][0], 8);
        cr_assert_str_eq(json_string_value(text), cases[index][1]);
        json_decref(text);
    }
}
