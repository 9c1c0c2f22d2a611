/* release_after gives memory back from a thread of its own, but never before the work that uses it. */
#include <unistd.h>

#include "test/support/gpu.h"

static void await_held(weir_kind kind, uint64_t bytes)
{
    for (unsigned naps = 0; kind_stat(kind, "held_bytes") != bytes; naps++) {
        cr_assert_lt(naps, 20000, "still holding %zu bytes", (size_t)kind_stat(kind, "held_bytes"));
        usleep(1000);
    }
}

static void start_releasing(const char *option, const char *time)
{
    int count;
    gpu_start(NULL);
    assert_ok(weir_device_count(&count));
    assert_ok(weir_option_set(option, time));
}

Test(idle, an_idle_arena_gives_back_all_but_its_live_and_pending_blocks)
{
    start_releasing("device.release_after", "2ms");
    void *busy = gpu_registered_stream();
    void *quiet = gpu_registered_stream();
    void *kept = take(4 * MIB, WEIR_DEVICE);
    void *pending = take_on(8 * MIB, WEIR_DEVICE, busy);
    gpu_fill(quiet, kept, 4 * MIB, 1);
    assert_ok(weir_free_async(take_on(16 * MIB, WEIR_DEVICE, quiet), quiet));
    await_held(WEIR_DEVICE, 12 * MIB);

    gpu_gate *gate = gpu_stall(busy);
    gpu_fill(busy, pending, 8 * MIB, 2);
    gpu_expect(busy, pending, 8 * MIB, 2);
    assert_ok(weir_free_async(pending, busy));
    usleep(30000);
    assert_stat("device.held_bytes", 12 * MIB);
    gpu_open(gate);
    gpu_synchronize_stream(busy);
    await_held(WEIR_DEVICE, 4 * MIB);

    gpu_expect(quiet, kept, 4 * MIB, 1);
    assert_ok(weir_free(kept));
    gpu_synchronize();
    await_held(WEIR_DEVICE, 0);
    gpu_finish();
}

Test(idle, the_time_can_be_set_and_withdrawn_while_weir_runs)
{
    start_releasing("pinned.release_after", "1h");
    assert_ok(weir_free_idle(take(4 * MIB, WEIR_PINNED)));
    /* Each change has the thread look at the arena. */
    for (int look = 0; look < 3; look++) {
        assert_ok(weir_option_set("pinned.release_after", look % 2 ? "1h" : "2h"));
        usleep(5000);
    }
    assert_stat("pinned.held_bytes", 4 * MIB);
    assert_ok(weir_option_set("pinned.release_after", "1ms"));
    await_held(WEIR_PINNED, 0);
    assert_ok(weir_option_set("pinned.release_after", "never"));
    assert_ok(weir_free_idle(take(4 * MIB, WEIR_PINNED)));
    usleep(10000);
    assert_stat("pinned.held_bytes", 4 * MIB);
    gpu_finish();
}

Test(idle, nothing_from_before_a_reset_goes_back_to_the_driver)
{
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    void *clock = take(4 * MIB, WEIR_HOST); /* Its release shows that the thread has had many turns. */
    void *late = take(4 * MIB, WEIR_DEVICE);
    assert_ok(weir_option_set("device.release_after", "1ms"));
    assert_ok(weir_option_set("host.release_after", "50ms"));
    gpu_reset_device();
    char *foreign = gpu_take_foreign(8 * MIB, WEIR_DEVICE);
    assert_ok(weir_free_idle(late));
    assert_ok(weir_free(clock));
    await_held(WEIR_HOST, 0);
    gpu_fill(NULL, foreign, 8 * MIB, 1);
    gpu_expect(NULL, foreign, 8 * MIB, 1);
    assert_ok(weir_free_idle(take(4 * MIB, WEIR_DEVICE)));
    await_held(WEIR_DEVICE, 0);
    gpu_finish();
}
