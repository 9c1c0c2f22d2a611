/* What only the stand-in can show of the checks. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/debug/findings.h"
#include "test/fake/fake.h"
#include "test/support/gpu.h"

Test(checks_on_the_stand_in, frees_with_no_stream_call_no_driver)
{
    gpu_start("debug=on,debug.quarantine=1");
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        void *blocks[] = {take(100, kind), take_on(MIB, kind, NULL)};
        uint64_t calls = fake_call_count(NULL);
        assert_ok(weir_free(blocks[0]));
        assert_ok(weir_free_idle(blocks[1]));
        cr_assert_eq(fake_call_count(NULL), calls);
    }
    gpu_finish();
    cr_assert_eq(fake_allocation_count(), 1, "only the harness's own");
}

/* A real driver may crash in that call. */
Test(checks_on_the_stand_in, a_destroyed_stream_is_left_alone_until_a_call_passes_it)
{
    void *ptr;
    gpu_start("debug=on");
    findings_watch();
    void *stream = gpu_registered_stream();
    void *used = take(100, WEIR_DEVICE);
    assert_ok(weir_record_use(used, stream));
    assert_ok(weir_free_idle(used));
    assert_ok(weir_free_async(take_on(100, WEIR_DEVICE, stream), stream));
    gpu_destroy_stream(stream);
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    cr_assert_null(fake_first_violation());
    assert_fails(weir_malloc_async(&ptr, 100, WEIR_DEVICE, stream), WEIR_ERR_STATE, "the driver rejects it");
    assert_findings(1, "unregister a stream before destroying it");
    fake_clear_violations();
    gpu_finish();
}

Test(checks_on_the_stand_in, a_host_that_runs_ahead_does_not_inflate_the_arena)
{
    gpu_start("debug.promises=on");
    void *stream = gpu_registered_stream();
    gpu_stall(stream);
    for (int round = 0; round < 20; round++)
        assert_ok(weir_free_async(take_on(100 * MIB, WEIR_DEVICE, stream), stream));
    cr_assert_leq(stat_of("device.peak_held_bytes"), 400 * MIB);
    gpu_finish();
}

Test(checks_on_the_stand_in, no_failure_of_the_driver_makes_a_finding_or_a_race)
{
    gpu_start("debug=on,debug.quarantine=1");
    findings_watch();
    void *stream = gpu_stream();
    for (unsigned nth = 1, injected = 1; injected > 0; nth++) {
        void *blocks[2] = {NULL};
        unsigned before = fake_failures_injected();
        gpu_delay(stream, 50);
        fake_fail(NULL, nth, 1, 999);
        weir_malloc(&blocks[0], 100, WEIR_PINNED);
        weir_malloc_async(&blocks[1], 100, WEIR_DEVICE, stream);
        for (size_t index = 0; index < 2; index++) {
            if (weir_free_async(blocks[index], stream) != WEIR_OK)
                assert_ok(weir_free(blocks[index]));
        }
        weir_trim();
        fake_fail(NULL, 0, 0, 0);
        injected = fake_failures_injected() - before;
    }
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    gpu_finish();
    assert_no_findings();
}

Test(checks_on_the_stand_in, a_forked_child_checks_nothing)
{
    assert_ok(weir_init("init=none,debug=on,debug.annotate=off,debug.abort=on"));
    char *ptr = take(100, WEIR_HOST);
    pid_t child = fork();
    if (child == 0) {
        ptr[100] = 0;
        exit(weir_free(ptr) != WEIR_ERR_STATE);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

Test(checks_on_the_stand_in, a_stream_that_allocates_what_weir_free_frees_is_held_back_with_no_device_events)
{
    fake_gpu.version = 12040;
    gpu_start("debug.promises=on");
    void *stream = gpu_registered_stream();
    for (int round = 0; round < 20; round++)
        assert_ok(weir_free(take_on(100 * MIB, WEIR_DEVICE, stream)));
    cr_assert_leq(stat_of("device.peak_held_bytes"), 400 * MIB);
    gpu_finish();
}

Test(checks_on_the_stand_in, one_device_never_waits_for_the_frees_of_another)
{
    void *ptr;
    fake_gpu.devices = 2;
    gpu_start_on(1, "debug.promises=on,device.limit=600MiB");
    void *stream = gpu_registered_stream();
    void *block = take_on(300 * MIB, WEIR_DEVICE, stream);
    gpu_gate *gate = gpu_stall(stream);
    assert_ok(weir_free_async(block, stream));
    gpu_use_device(0);
    assert_ok(weir_free(take(MIB, WEIR_DEVICE)));
    assert_fails(weir_malloc(&ptr, GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "");
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_use_device(1);
    gpu_finish();
}

Test(checks_on_the_stand_in, an_overrun_of_a_buffer_is_found)
{
    gpu_start("debug=on");
    findings_watch();
    weir_buffer *buffer = new_buffer(1000, 0);
    char *side = visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    gpu_fill(NULL, side + 1000, 4, 0);
    gpu_synchronize();
    assert_ok(weir_buffer_destroy(buffer));
    assert_ok(weir_trim());
    assert_findings(1, "write past the end", "from offset 1000");
    gpu_finish();
}

Test(checks_on_the_stand_in, an_idle_arena_gives_its_quarantine_back)
{
    gpu_start("debug=on,device.release_after=10ms");
    assert_ok(weir_free(take(MIB, WEIR_DEVICE)));
    for (int naps = 0; naps < 10000 && stat_of("device.held_bytes") > 0; naps++)
        usleep(1000);
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

static void exit_with_violations(void)
{
    _exit(fake_first_violation() != NULL);
}

Test(checks_on_the_stand_in, the_check_at_exit_uses_no_handle_that_a_reset_has_ended)
{
    pid_t child = fork();
    if (child == 0) {
        atexit(exit_with_violations);
        fake_gpu.version = 11080;
        gpu_start("debug=on");
        void *stream = gpu_stream();
        assert_ok(weir_free_async(take_on(100, WEIR_DEVICE, stream), stream));
        assert_ok(weir_free_async(take(100, WEIR_HOST), stream));
        take(100, WEIR_DEVICE);
        gpu_reset_device();
        exit(2);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

Test(pooling_off, a_freed_block_goes_to_the_driver_before_the_next_is_taken)
{
    gpu_start("device.pooling=off");
    for (uint64_t round = 0; round < 4; round++) {
        void *ptr = take(MIB, WEIR_DEVICE);
        assert_stat("device.driver_allocations", round + 1);
        assert_stat("device.driver_frees", round);
        assert_ok(round % 2 ? weir_free(ptr) : weir_free_idle(ptr));
    }
    assert_stat("device.peak_held_bytes", MIB);
    gpu_finish();
}
