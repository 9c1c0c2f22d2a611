/* Whole passes on the stand-in driver, on one thread and on many. */
#include <stdlib.h>
#include <time.h>

#include "cli/replay/pass.h"
#include "cli/trace/builder.h"
#include "test/fake/fake.h"
#include "test/replay/script.h"
#include "test/support/checks.h"

/* It must follow criterion.h. */
#include <criterion/redirect.h>

static trace played;
static stretch shared;
static crew *helpers;
static pass_outcome outcome;

static void start(const char *conf, bool threads)
{
    fake_gpu.devices = 2;
    shared.played = &played;
    assert_ok(player_open(&played, conf, &shared.player));
    helpers = threads ? crew_start(&shared) : NULL;
    cr_assert(helpers || !threads);
}

static void stop(void)
{
    if (helpers)
        crew_stop(helpers);
    player_close(shared.player);
    cr_assert_null(fake_first_violation(), "%s", fake_first_violation());
}

TestSuite(pass, .fini = stop);

/* Any thread makes any call on any block, so that most calls wait for another thread. */
static trace tangle(uint64_t threads, size_t steps)
{
    static const trace_action on_live[] = {TRACE_FREE, TRACE_FREE,        TRACE_FREE_IDLE, TRACE_RESIZE,
                                           TRACE_USE,  TRACE_SYNCHRONIZE, TRACE_WAIT};
    trace_builder builder = {0};
    uint16_t arenas[] = {
        trace_builder_arena(&builder, WEIR_DEVICE, 0, ""), trace_builder_arena(&builder, WEIR_DEVICE, 1, ""),
        trace_builder_arena(&builder, WEIR_PINNED, 0, ""), trace_builder_arena(&builder, WEIR_DEVICE, 0, "halo")};
    uint64_t state = test_setting("WEIR_TEST_SEED", 1);
    for (size_t step = 0; step < steps; step++) {
        uint64_t address = 1 + random_below(&state, 200);
        bool live = trace_builder_is_live(&builder, address);
        trace_builder_add(
            &builder, &(trace_event){.action = live ? on_live[random_below(&state, COUNT_OF(on_live))] : TRACE_ALLOCATE,
                                     .address = address,
                                     .bytes = random_size(&state, 8, 19),
                                     .stream = random_below(&state, 6),
                                     .other_stream = 1 + random_below(&state, 5),
                                     .thread = random_below(&state, threads),
                                     .arena = arenas[address % COUNT_OF(arenas)]});
    }
    cr_assert_null(builder.mistake, "%s", builder.mistake);
    return trace_builder_finish(&builder);
}

static void assert_all_freed(void)
{
    cr_assert_gt(stat_of("device.1.allocations"), 0);
    assert_stat("device.live_blocks", 0);
    assert_stat("pinned.live_blocks", 0);
}

Test(pass, plays_threads_that_hand_blocks_to_each_other)
{
    played = tangle(4, 3 * test_setting("WEIR_TEST_STEPS", 2000));
    start(NULL, true);
    cr_assert_eq(crew_size(helpers), 4);
    for (size_t number = 1; number <= 2; number++) {
        cr_assert(pass_play(&shared, helpers, number, &outcome));
        cr_assert_eq(outcome.calls, played.call_count + outcome.left_blocks);
        assert_all_freed();
    }
}

Test(pass, bounds_the_number_of_threads)
{
    played = tangle(CREW_MOST_THREADS + 20, 600);
    start(NULL, true);
    cr_assert_eq(crew_size(helpers), CREW_MOST_THREADS);
    cr_assert(pass_play(&shared, helpers, 1, &outcome));
    assert_all_freed();
}

Test(pass, stops_every_thread_when_one_call_fails, .init = cr_redirect_stderr)
{
    played = tangle(4, 2000);
    start("device.limit=1MiB", true);
    cr_assert_not(pass_play(&shared, helpers, 1, &outcome));
    cr_assert_not_null(strstr(shared.message, "device.limit"), "%s", shared.message);
}

static atomic_int arrived;
static atomic_int met;

static void meet(void)
{
    arrived++;
    for (int naps = 0; arrived < 2 && naps < 20000; naps++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    met += arrived >= 2;
}

Test(pass, has_two_threads_in_the_driver_at_once)
{
    trace_call calls[] = {
        {.bytes = 8 * MIB, .slot = 0, .thread = 0, .stream = FIRST},
        {.bytes = 8 * MIB, .slot = 1, .thread = 1, .stream = SECOND},
    };
    played = script_of(calls, COUNT_OF(calls));
    played.peak_live_bytes[WEIR_DEVICE] = 16 * MIB;
    start(NULL, true);
    fake_set_hook("cuMemAlloc_v2", meet);
    cr_assert(pass_play(&shared, helpers, 1, &outcome));
    cr_assert_eq(met, 2);
}

Test(pass, keeps_apart_what_would_raise_the_peak)
{
    trace_call calls[] = {
        {.bytes = 100, .slot = 0, .thread = 0}, {.action = TRACE_FREE, .slot = 0, .thread = 0},
        {.bytes = 100, .slot = 0, .thread = 0}, {.action = TRACE_FREE, .slot = 0, .thread = 0},
        {.bytes = 6, .slot = 1, .thread = 1},   {.action = TRACE_FREE, .slot = 1, .thread = 1},
        {.bytes = 100, .slot = 1, .thread = 1},
    };
    played = script_of(calls, COUNT_OF(calls));
    played.peak_live_bytes[WEIR_DEVICE] = 100;
    start(NULL, true);
    cr_assert_eq(crew_plan(helpers, 0), 6, "only the last call could take the live bytes a sixteenth too high");
    cr_assert_eq(crew_plan(helpers, 6), 7);
}

/* The check is told that the blocks are larger than weir made them. */
static void assert_overlap_is_found(bool threads)
{
    static trace_call calls[] = {{.bytes = MIB, .slot = 0}, {.bytes = MIB, .slot = 1, .thread = 1}};
    static trace_call larger[] = {{.bytes = 2 * MIB, .slot = 0}, {.bytes = 2 * MIB, .slot = 1, .thread = 1}};
    static trace claimed;
    played = script_of(calls, COUNT_OF(calls));
    claimed = script_of(larger, COUNT_OF(larger));
    start("device.initial=8MiB", threads);
    cr_assert(pass_play(&shared, helpers, 1, &outcome));
    shared.played = &claimed;
    cr_assert_not(pass_play(&shared, helpers, 2, &outcome));
    cr_assert_not(shared.failed, "no call failed");
}

Test(pass, finds_an_overlap, .init = cr_redirect_stderr)
{
    assert_overlap_is_found(false);
}

Test(pass, finds_an_overlap_between_threads, .init = cr_redirect_stderr)
{
    assert_overlap_is_found(true);
}
