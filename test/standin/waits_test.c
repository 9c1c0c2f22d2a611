/* Waits on a stream that loses every wait for an event, and the relays that make up for them. */
#include <dlfcn.h>

#include "lib/backend/cuda_loader.h"
#include "lib/backend/library.h"
#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

enum {
    UNKNOWN_ERROR = 999
};

static void *launching(void *stream)
{
    void *building = gpu_stream();
    gpu_begin_capture(building);
    gpu_delay(building, 0);
    gpu_launch_executable(stream, gpu_instantiate(gpu_end_capture_as_graph(building)));
    gpu_destroy_stream(building);
    fake_gpu.is_launching = true;
    return stream;
}

typedef struct {
    void *stream;
    gpu_gate *gate;
    void *block;
} writer;

static writer stalled_writer(void)
{
    writer made = {gpu_stream(), NULL, gpu_take_foreign(KIB, WEIR_MANAGED)};
    made.gate = gpu_stall(made.stream);
    gpu_fill(made.stream, made.block, KIB, 1);
    return made;
}

static void read_after(void *follower, writer leader)
{
    assert_ok(weir_stream_wait(follower, leader.stream));
    gpu_expect(follower, leader.block, KIB, 1);
    cr_assert_not(gpu_host_waited_for(leader.gate));
}

static bool is_done(void *stream)
{
    return cu.cuStreamQuery(stream) == CUDA_SUCCESS;
}

Test(waits, the_stand_in_loses_every_plain_wait)
{
    gpu_start(NULL);
    void *follower = launching(gpu_stream());
    writer leader = stalled_writer();
    for (int wait = 0; wait < 3; wait++) {
        gpu_follow(follower, leader.stream);
        gpu_follow(gpu_stream(), follower);
    }
    cr_assert(is_done(follower));
    gpu_finish();
}

Test(waits, every_sort_of_stream_follows)
{
    gpu_start(NULL);
    void *followers[] = {gpu_stream(), gpu_registered_stream(), gpu_blocking_stream(), NULL, WEIR_STREAM_PER_THREAD};
    for (size_t index = 0; index < COUNT_OF(followers); index++)
        read_after(launching(followers[index]), stalled_writer());
    gpu_finish();
}

Test(waits, an_acquire_follows_the_last_writer)
{
    gpu_start(NULL);
    void *leader = gpu_stream();
    void *follower = launching(gpu_stream());
    weir_buffer *buffer = new_buffer(KIB, 0);
    void *ptr = acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, leader);
    gpu_gate *gate = gpu_stall(leader);
    gpu_fill(leader, ptr, KIB, 1);
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, leader));
    gpu_expect(follower, acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, follower), KIB, 1);
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, follower));
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(waits, a_stream_follows_one_of_another_device)
{
    fake_gpu.devices = 2;
    gpu_start_on(1, NULL);
    writer leader = stalled_writer();
    gpu_use_device(0);
    read_after(launching(gpu_stream()), leader);
    gpu_finish();
}

Test(waits, finished_work_needs_no_relay)
{
    gpu_start(NULL);
    writer leader = stalled_writer();
    gpu_open(leader.gate);
    read_after(launching(gpu_stream()), leader);
    cr_assert_eq(fake_call_count("cuStreamWriteValue64_v2"), 0);
    gpu_finish();
}

/* The stalled follower is destroyed, so the other has its handle. */
Test(waits, one_follower_does_not_wait_for_anothers_leader)
{
    gpu_start(NULL);
    writer slow = stalled_writer();
    writer quick = stalled_writer();
    void *first = gpu_stream();
    read_after(first, slow);
    gpu_destroy_stream(first);
    void *second = gpu_stream();
    cr_assert_eq(second, first);
    read_after(launching(second), quick);
    gpu_open(quick.gate);
    cr_assert(is_done(second));
    gpu_finish();
}

Test(waits, a_follower_that_comes_late_passes_a_word_that_was_reused)
{
    gpu_start(NULL);
    void *late = launching(gpu_stream());
    gpu_gate *gate = gpu_stall(late);
    writer first = stalled_writer();
    writer second = stalled_writer();
    void *other = launching(gpu_stream());
    read_after(late, first);
    gpu_open(first.gate);
    size_t streams = fake_stream_count();
    read_after(other, second);
    cr_assert_eq(fake_stream_count(), streams);
    gpu_open(gate);
    cr_assert(is_done(late) && !is_done(other));
    gpu_finish();
}

Test(waits, there_are_as_many_relays_as_followers_at_one_time_and_none_after_the_close)
{
    void *followers[120];
    gpu_start(NULL);
    void *leader = gpu_stream();
    for (size_t index = 0; index < COUNT_OF(followers); index++)
        followers[index] = gpu_stream();
    size_t streams = fake_stream_count();
    size_t pinned = fake_pinned_bytes();
    for (size_t at_once = 1; at_once <= COUNT_OF(followers); at_once += COUNT_OF(followers) - 1) {
        for (size_t round = 0; round < 3; round++) {
            gpu_gate *gate = gpu_stall(leader);
            for (size_t wait = 0; wait < 3 * at_once; wait++)
                assert_ok(weir_stream_wait(followers[(round + wait % at_once) % COUNT_OF(followers)], leader));
            cr_assert_eq(fake_stream_count(), streams + at_once);
            gpu_open(gate);
        }
    }
    gpu_finish();
    cr_assert(fake_stream_count() == streams && fake_pinned_bytes() == pinned);
}

static void *follow_often(void *follower)
{
    gpu_use_device(0);
    void *leader = gpu_stream();
    void *block = gpu_take_foreign(KIB, WEIR_DEVICE);
    for (uint32_t turn = 0; turn < 200; turn++) {
        gpu_delay(leader, 50);
        gpu_fill(leader, block, KIB, turn);
        assert_ok(weir_stream_wait(follower, leader));
        gpu_expect(follower, block, KIB, turn);
        assert_ok(weir_stream_wait(leader, follower));
    }
    return NULL;
}

Test(waits, threads_share_a_follower)
{
    pthread_t threads[4];
    gpu_start("init=eager");
    void *follower = launching(gpu_stream());
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(follow_often, follower);
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    gpu_finish();
}

Test(waits, whichever_call_fails_the_wait_is_made_or_refused_and_nothing_is_tied_or_leaked)
{
    for (unsigned nth = 1; fake_failures_injected() == nth - 1; nth++) {
        weir_event *event;
        gpu_start("init=eager");
        writer slow = stalled_writer();
        writer quick = stalled_writer();
        void *first = launching(gpu_stream());
        void *second = launching(gpu_stream());
        size_t held[] = {fake_stream_count(), fake_event_count(), fake_pinned_bytes()};
        assert_ok(weir_event_create(0, &event));
        assert_ok(weir_event_record(event, slow.stream));
        fake_fail(NULL, nth, 1, UNKNOWN_ERROR);
        weir_status status = weir_stream_wait_event(first, event);
        fake_fail(NULL, 0, 0, 0);
        cr_assert(status == WEIR_OK ? !is_done(first) : status == WEIR_ERR_BACKEND, "with call %u failing", nth);
        read_after(second, quick);
        gpu_open(quick.gate);
        cr_assert(is_done(second), "after call %u failed", nth);
        read_after(first, slow);
        assert_ok(weir_event_destroy(event));
        gpu_finish();
        cr_assert(fake_stream_count() == held[0] && fake_event_count() == held[1] && fake_pinned_bytes() == held[2],
                  "after call %u failed", nth);
    }
    cr_assert_geq(fake_failures_injected(), 10);
}

static void check_plain_wait(void)
{
    read_after(gpu_stream(), stalled_writer());
    cr_assert_eq(fake_call_count("cuStreamWaitValue64_v2"), 0);
    gpu_finish();
}

Test(waits, a_device_without_stream_values_takes_the_plain_wait)
{
    fake_gpu.lacks_stream_values = true;
    gpu_start(NULL);
    check_plain_wait();
    cr_assert_eq(fake_call_count("cuStreamWriteValue64_v2"), 0);
}

Test(waits, a_device_that_refuses_stream_values_takes_the_plain_wait)
{
    gpu_start(NULL);
    fake_fail("cuStreamWriteValue64_v2", 1, 1, CUDA_ERROR_NOT_SUPPORTED);
    check_plain_wait();
}

Test(waits, a_driver_without_the_functions_loads_and_takes_the_plain_wait)
{
    weir_library_call absent = {"cuNoSuchFunction", WEIR_OPTIONAL_CALL,
                                offsetof(weir_cuda_calls, cuStreamWaitValue64_v2)};
    gpu_start("init=eager");
    cr_assert_null(weir_library_resolve(RTLD_DEFAULT, &absent, 1, fake_gpu.version, &weir_cuda));
    check_plain_wait();
}
