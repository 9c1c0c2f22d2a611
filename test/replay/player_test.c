/* The player, on the stand-in driver, which also reports a handle that is used on the wrong device. */
#include "cli/replay/figures.h"
#include "cli/replay/player.h"
#include "test/fake/fake.h"
#include "test/replay/script.h"
#include "test/support/checks.h"

static trace played;
static player *self;

static void set_up(void)
{
    fake_gpu.devices = 2;
}

static void tear_down(void)
{
    if (self)
        player_close(self);
    cr_assert_null(fake_first_violation(), "%s", fake_first_violation());
}

TestSuite(player, .init = set_up, .fini = tear_down);

static void play(trace_call *calls, size_t count, const char *conf)
{
    played = script_of(calls, count);
    assert_ok(player_open(&played, conf, &self));
    for (size_t index = 0; index < count; index++)
        assert_ok(player_step(self, index));
}

Test(player, puts_each_block_in_its_arena)
{
    trace_call calls[] = {
        {.bytes = 100, .slot = 0, .arena = DEVICE_1, .stream = DEFAULT_OF_1},
        {.bytes = 100, .slot = 1, .arena = DEVICE_0},
        {.bytes = 100, .slot = 2, .arena = DEVICE_1},
        {.bytes = 100, .slot = 3, .arena = DEVICE_0, .stream = DEFAULT_OF_0},
        {.bytes = 100, .slot = 4, .arena = DEVICE_1, .stream = STREAM_OF_1},
        {.bytes = 100, .slot = 5, .arena = DEVICE_0, .stream = STREAM_OF_1},
        {.bytes = 100, .slot = 6, .arena = PINNED, .stream = FIRST},
        {.bytes = 100, .slot = 7, .arena = HOST},
        {.bytes = 100, .slot = 8, .arena = NAMED, .stream = FIRST},
        {.bytes = 100, .slot = 9, .arena = NAMESAKE},
        {.bytes = 100, .slot = 10, .arena = DEVICE_0, .alignment_log2 = 20},
    };
    play(calls, COUNT_OF(calls), NULL);
    for (uint32_t slot = 0; slot < COUNT_OF(calls); slot++) {
        weir_pointer_attributes info = info_of(player_block(self, slot));
        cr_assert_eq(info.owner, player_arena(self, calls[slot].arena), "slot %u", slot);
        cr_assert_eq(info.kind, played.arenas[calls[slot].arena].kind);
        cr_assert_eq(info.device, played.arenas[calls[slot].arena].device);
    }
    cr_assert_eq((uintptr_t)player_block(self, 10) % MIB, 0);
    assert_stat("arena.halo.live_bytes", 100);
    assert_ok(player_rewind(self));
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        cr_assert_eq(kind_stat(kind, "live_bytes"), 0);
}

Test(player, makes_uses_waits_synchronisations_and_trims)
{
    trace_call calls[] = {
        {.bytes = 8 * MIB, .stream = FIRST},
        {.action = TRACE_WAIT, .stream = SECOND, .bytes = FIRST},
        {.action = TRACE_WAIT, .stream = DEFAULT_OF_0, .bytes = DEFAULT_OF_1},
        {.action = TRACE_WAIT, .stream = FIRST, .bytes = DEFAULT_OF_1},
        {.action = TRACE_SYNCHRONIZE, .stream = DEFAULT_OF_1},
        {.action = TRACE_SYNCHRONIZE, .bytes = 1},
        {.action = TRACE_FAILURE, .bytes = 1000 * GIB},
        {.action = TRACE_USE, .stream = SECOND},
        {.action = TRACE_FREE, .stream = FIRST},
    };
    play(calls, COUNT_OF(calls), NULL);
    cr_assert_geq(fake_call_count("cuStreamWaitEvent"), 3);
    cr_assert_eq(fake_call_count("cuStreamSynchronize"), 1);
    cr_assert_eq(fake_call_count("cuCtxSynchronize"), 1);
    assert_stat("device.held_bytes", 8 * MIB);
    calls[0] = (trace_call){.action = TRACE_TRIM};
    assert_ok(player_step(self, 0));
    assert_stat("device.held_bytes", 0);
}

Test(player, moves_a_block_that_cannot_grow)
{
    trace_call calls[] = {
        {.bytes = 4 * MIB, .stream = FIRST},
        {.action = TRACE_RESIZE, .bytes = 16 * MIB, .stream = FIRST},
    };
    play(calls, COUNT_OF(calls), "device.initial=16MiB");
    assert_stat("device.allocations", 1);
    player_close(self);
    play(calls, COUNT_OF(calls), NULL);
    assert_stat("device.allocations", 2);
    assert_stat("device.live_bytes", 16 * MIB);
}

Test(player, carries_the_figures_over_a_restart)
{
    static char *labels[] = {""};
    trace_call calls[] = {
        {.bytes = 40 * MIB},       {.bytes = 4 * MIB, .slot = 1}, {.action = TRACE_FREE_IDLE},
        {.bytes = 60 * MIB},       {.action = TRACE_FREE_IDLE},   {.action = TRACE_FREE_IDLE, .slot = 1},
        {.action = TRACE_RESTART},
    };
    played = script_of(calls, COUNT_OF(calls));
    played.labels = labels;
    assert_ok(player_open(&played, "device.growth=vmm,device.limit=64MiB", &self));
    for (size_t index = 0; index + 1 < COUNT_OF(calls); index++)
        assert_ok(player_step(self, index));
    figures once = player_figures(self, DEVICE_0);
    cr_assert_eq(once.moved_bytes, 40 * MIB);
    cr_assert_eq(once.driver_frees, 0);

    assert_ok(player_step(self, COUNT_OF(calls) - 1));
    for (size_t index = 0; index + 1 < COUNT_OF(calls); index++)
        assert_ok(player_step(self, index));
    figures twice = {once.peak_held_bytes, 2 * once.driver_allocations, once.driver_allocations, 2 * once.moved_bytes};
    figures found[] = {player_figures(self, DEVICE_0), figures_of_kind(WEIR_DEVICE)};
    for (size_t index = 0; index < COUNT_OF(found); index++)
        cr_assert_arr_eq(&found[index], &twice, sizeof twice);
    cr_assert_eq(player_driver_allocations(self, DEVICE_0), twice.driver_allocations);
}

Test(player, skips_the_calls_on_a_block_that_did_not_fit)
{
    trace_call calls[] = {
        {.bytes = 4 * MIB},
        {.action = TRACE_RESIZE, .bytes = MIB},
        {.action = TRACE_USE, .stream = FIRST},
        {.action = TRACE_FREE_IDLE},
    };
    played = script_of(calls, COUNT_OF(calls));
    assert_ok(player_open(&played, "device.limit=2MiB", &self));
    assert_fails(player_step(self, 0), WEIR_ERR_NO_MEMORY, "device.limit");
    for (size_t index = 1; index < COUNT_OF(calls); index++)
        assert_ok(player_step(self, index));
    assert_stat("device.allocations", 0);
}

Test(player, makes_one_stream_for_each_up_to_a_bound)
{
    static trace_stream many[1000];
    play(NULL, 0, NULL);
    cr_assert_eq(fake_call_count("cuStreamCreate"), 3);
    cr_assert_not(player_shares_streams(self));
    player_close(self);
    played.streams = many;
    played.stream_count = COUNT_OF(many);
    assert_ok(player_open(&played, NULL, &self));
    cr_assert_eq(fake_call_count("cuStreamCreate"), 3 + PLAYER_MOST_STREAMS);
    cr_assert(player_shares_streams(self));
}

Test(player, emulates_the_devices_that_the_machine_lacks_only_on_the_host_backend)
{
    size_t total;
    fake_gpu.devices = 1;
    played = script_of(NULL, 0);
    played.device_bytes[1] = 3 * GIB;
    assert_fails(player_open(&played, NULL, &self), WEIR_ERR_INVALID, "no device 1; the cuda backend has 1");
    assert_ok(player_open(&played, "backend=host", &self));
    assert_ok(weir_device_memory(1, NULL, &total));
    cr_assert_eq(total, 3 * GIB);
}
