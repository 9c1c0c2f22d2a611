/* When a report explains a failure or gives advice, and when it says nothing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/values.h"
#include "test/report/script.h"

static const json_t *only_advice(const json_t *made, const char *topic, const char *words)
{
    const json_t *advice = at(made, "arenas.0.advice");
    cr_assert_eq(json_array_size(advice), 1, "%s", json_dumps(advice, 0));
    cr_assert_str_eq(text_at(advice, "0.topic"), topic);
    cr_assert(strstr(text_at(advice, "0.text"), words), "%s", text_at(advice, "0.text"));
    return at(advice, "0");
}

/* A report under the advised setting has the promised figures, and no more to say. */
static void assert_advice_holds(const json_t *advice, const char *conf)
{
    char both[200];
    uint64_t held = number_at(advice, "peak_held_bytes");
    uint64_t driver_allocations = number_at(advice, "driver_allocations");
    snprintf(both, sizeof both, "%s,%s", conf, text_at(advice, "conf"));
    const json_t *arena = at(report(both), "arenas.0");
    cr_assert_eq(number_at(arena, "failures"), 0);
    cr_assert_eq(number_at(arena, "peak_held_bytes"), held);
    cr_assert_eq(number_at(arena, "driver_allocations"), driver_allocations);
    cr_assert_eq(json_array_size(at(arena, "advice")), 0, "%s", json_dumps(at(arena, "advice"), 0));
}

static void assert_failure(const json_t *made, const char *cause, const char *words)
{
    cr_assert_str_eq(text_at(made, "arenas.0.failure.cause"), cause);
    cr_assert(strstr(text_at(made, "arenas.0.failure.text"), words), "%s", text_at(made, "arenas.0.failure.text"));
    cr_assert_eq(number_at(made, "arenas.0.failure.call"), number_at(made, "arenas.0.moments.failure.call"));
}

static void take_and_free(unsigned blocks, uint64_t bytes)
{
    for (unsigned block = 1; block <= blocks; block++)
        call(TRACE_ALLOCATE, block, bytes);
    for (unsigned block = 1; block <= blocks; block++)
        call(TRACE_FREE, block, 0);
}

/* A block of 4 MiB keeps the first segment, so at most 204 MiB is live and 260 MiB is held. */
static void strand_a_segment(void)
{
    call(TRACE_ALLOCATE, 9, 60 * MIB);
    call(TRACE_FREE, 9, 0);
    call(TRACE_ALLOCATE, 9, 4 * MIB);
    take_and_free(1, 200 * MIB);
    call(TRACE_FREE, 9, 0);
}

Test(advice, has_nothing_to_say_of_a_tidy_run)
{
    take_and_free(8, 100 * MIB);
    const json_t *made = report(NULL);
    cr_assert(json_is_array(at(made, "arenas.0.advice")) && !at(made, "arenas.0.advice.0"));
    cr_assert(json_is_null(at(made, "arenas.0.failure")));
}

Test(advice, holds_less)
{
    strand_a_segment();
    assert_advice_holds(only_advice(report(NULL), "held", "rather than 260.0 MiB"), "");
}

Test(advice, shrinks_an_initial_segment)
{
    take_and_free(2, 50 * MIB);
    assert_advice_holds(only_advice(report("device.initial=1GiB"), "held", "rather than 1.00 GiB"), "");
}

Test(advice, calls_the_driver_less)
{
    take_and_free(30, 4 * MIB);
    assert_advice_holds(only_advice(report(NULL), "driver_allocations", "device.initial=120MiB"), "");
}

Test(advice, names_the_device_or_the_arena)
{
    use_arena(WEIR_DEVICE, 1, "");
    take_and_free(30, 8 * MIB);
    use_arena(WEIR_PINNED, 0, "halo");
    take_and_free(30, 4 * MIB);
    const json_t *made = report(NULL);
    cr_assert_str_eq(text_at(made, "arenas.0.advice.0.conf"), "device.1.initial=240MiB");
    cr_assert_str_eq(text_at(made, "arenas.1.advice.0.conf"), "arena.halo.initial=120MiB");
    made = report("arena.halo.limit=10MiB");
    cr_assert_eq(number_at(made, "arenas.0.failure.room_bytes"), 10 * MIB);
    only_advice(made, "failure", "arena.halo.limit=unlimited");
}

Test(advice, turns_pooling_on_again)
{
    for (unsigned round = 0; round < 30; round++)
        take_and_free(1, 4 * MIB);
    assert_advice_holds(only_advice(report("device.pooling=off"), "driver_allocations", "device.pooling=on"),
                        "device.pooling=off");
}

Test(advice, names_rounding)
{
    take_and_free(400, 8);
    cr_assert_null(at(report(NULL), "arenas.0.advice.0"));
    cr_assert_str_eq(text_at(report("device.pooling=off"), "arenas.0.advice.1.topic"), "rounding");
}

Test(advice, names_what_is_never_freed)
{
    call(TRACE_ALLOCATE, 1, 8 * MIB);
    only_advice(report(NULL), "live_at_end", "8.0 MiB in 1 block is");
}

Test(advice, sees_no_leak_in_a_trace_that_was_cut_off)
{
    call(TRACE_ALLOCATE, 1, 8 * MIB);
    builder.made.cut_off = true;
    cr_assert_null(at(report(NULL), "arenas.0.advice.0"));
}

Test(advice, mends_split_memory)
{
    strand_a_segment();
    const json_t *made = report("emulate.capacity=256MiB");
    assert_failure(made, "split", "holes of at most 56.0 MiB, and 196.0 MiB was left");
    cr_assert_eq(number_at(made, "arenas.0.failure.room_bytes"), 256 * MIB);
    cr_assert_eq(number_at(made, "arenas.0.moments.failure.largest_hole_bytes"), 56 * MIB);
    cr_assert_eq(number_at(made, "arenas.0.failure.call"), 4);
    const json_t *advice = only_advice(made, "failure", "every request of this arena fits");
    cr_assert_str_eq(text_at(advice, "conf"), "device.initial=256MiB");
    cr_assert_eq(number_at(report("emulate.capacity=256MiB,device.initial=256MiB"), "arenas.0.failures"), 0);
}

Test(advice, maps_pages_to_hold_less_where_nothing_else_helps)
{
    scatter();
    builder.made.cut_off = true;
    const json_t *advice = at(report(NULL), "arenas.0.advice.0");
    cr_assert_str_eq(text_at(advice, "topic"), "held");
    cr_assert_str_eq(text_at(advice, "conf"), "device.growth=vmm");
    cr_assert(strstr(text_at(advice, "text"), "no legacy IPC handle"));
    uint64_t held = number_at(advice, "peak_held_bytes");
    char *text = strdup(text_at(advice, "text"));

    const json_t *arena = at(report("device.growth=vmm"), "arenas.0");
    cr_assert_eq(number_at(arena, "peak_held_bytes"), held);
    cr_assert_gt(number_at(arena, "moved_bytes"), 0);
    cr_assert(strstr(text, precise_size(number_at(arena, "moved_bytes")).text), "%s", text);
    free(text);
}

Test(advice, maps_pages_to_fit_where_nothing_else_helps)
{
    scatter();
    const json_t *advice = only_advice(report("emulate.capacity=180MiB"), "failure", "no legacy IPC handle");
    cr_assert_str_eq(text_at(advice, "conf"), "device.growth=vmm");
    cr_assert_eq(number_at(report("emulate.capacity=180MiB,device.growth=vmm"), "arenas.0.failures"), 0);
}

Test(advice, maps_only_device_memory)
{
    use_arena(WEIR_PINNED, 0, "");
    scatter();
    const json_t *advice = at(report(NULL), "arenas.0.advice.0");
    cr_assert_str_eq(text_at(advice, "topic"), "held");
    cr_assert(!at(advice, "conf") || !strstr(text_at(advice, "conf"), "vmm"), "%s", json_dumps(advice, 0));
}

Test(advice, explains_pages_that_live_blocks_share)
{
    for (unsigned block = 1; block <= 8; block++)
        call(TRACE_ALLOCATE, block, 3 * MIB);
    call(TRACE_FREE, 2, 0);
    call(TRACE_FREE, 6, 0);
    call(TRACE_ALLOCATE, 9, 6 * MIB);
    assert_failure(
        report("emulate.capacity=24MiB,device.growth=vmm"), "split",
        "2.0 MiB of it lay in pages that live blocks share. Whole pages, idle or not yet taken, came to 4.0 MiB");
}

Test(advice, knows_a_full_device_from_a_limit)
{
    take_and_free(3, 40 * MIB);
    const json_t *made = report("emulate.capacity=100MiB");
    assert_failure(made, "too_much_live", "the device has 100.0 MiB");
    cr_assert_null(at(only_advice(made, "failure", "up to 120.0 MiB live"), "conf"));
    assert_failure(report("emulate.capacity=30MiB"), "too_much_live", "even with nothing live");
    only_advice(report("emulate.capacity=30MiB"), "failure", "Freeing blocks cannot help");
    made = report("device.limit=100MiB");
    assert_failure(made, "too_much_live", "it may hold 100.0 MiB");
    assert_advice_holds(only_advice(made, "failure", "device.limit=unlimited"), "device.limit=100MiB");
}

Test(advice, measures_the_room_under_every_kind_of_bound)
{
    take_and_free(3, 40 * MIB);
    assert_failure(report("emulate.capacity=200MiB,device.limit=50%,ranks_per_device=1"), "too_much_live",
                   "it may hold 100.0 MiB");
    const json_t *made = report("emulate.capacity=200MiB,device.headroom=110MiB");
    assert_failure(made, "too_much_live", "it may hold 90.0 MiB");
    only_advice(made, "failure", "device.headroom=0");
}

Test(advice, sees_idle_segments_that_the_options_keep)
{
    take_and_free(2, 40 * MIB);
    take_and_free(1, 60 * MIB);
    const json_t *made = report("emulate.capacity=100MiB,device.release=off");
    assert_failure(made, "split", "80.0 MiB lay in idle segments that the options keep, and 20.0 MiB was left");
    only_advice(made, "failure", "device.initial=100MiB");
}

Test(advice, counts_the_other_arenas_on_the_device)
{
    call(TRACE_ALLOCATE, 1, 70 * MIB);
    use_arena(WEIR_DEVICE, 1, "");
    call(TRACE_ALLOCATE, 2, 90 * MIB);
    use_arena(WEIR_DEVICE, 0, "work");
    call(TRACE_ALLOCATE, 3, 40 * MIB);
    const json_t *made = report("emulate.capacity=100MiB");
    cr_assert_str_eq(text_at(made, "arenas.0.name"), "work");
    assert_failure(made, "too_much_live", "30.0 MiB beside the 70.0 MiB of other arenas");
}

Test(advice, explains_a_recorded_failure)
{
    call(TRACE_ALLOCATE, 1, 70 * MIB);
    use_label("workspace");
    call(TRACE_FAILURE, 0, 40 * MIB);
    trace_builder_device(&builder, 0, 100 * MIB);
    const json_t *made = report(NULL);
    assert_failure(made, "too_much_live", "10.0 MiB more");
    cr_assert_str_eq(text_at(made, "arenas.0.failure.label"), "workspace");
    only_advice(made, "failure", "Ask for less");
    assert_failure(report("emulate.capacity=1GiB"), "outside", "there is room for it");
    only_advice(report("emulate.capacity=1GiB,device.limit=80MiB"), "failure", "device.limit=unlimited");
    cr_assert_null(at(only_advice(report("device.limit=80MiB"), "failure", "Ask for less"), "conf"));
}

Test(advice, survives_a_size_that_wrapped)
{
    call(TRACE_FAILURE, 0, UINT64_MAX - 7);
    assert_failure(report(NULL), "too_much_live", "may be negative");
}
