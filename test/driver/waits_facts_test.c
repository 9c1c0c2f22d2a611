/* Waits that race with launches of graphs. WEIR_TEST_WAITS sets how many each test makes. */
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "lib/base/common.h"
#include "test/support/gpu_cuda.h"
#include "test/support/gpu_vendor.h"

enum {
    LAUNCHERS = 3,
    LAUNCHES_PER_TURN = 4,
    CROWD = 64,
    CROWD_MICROSECONDS = 100000,
    GATE_MICROSECONDS = 1000000,
    HEAD_START_NANOSECONDS = 120000, /* For a follower that does not wait. */
    QUEUED_WAITS = 100
};

typedef enum {
    BY_THE_DRIVER,
    BY_A_STREAM_WAIT,
    BY_AN_ACQUIRE
} ordering;

typedef struct {
    atomic_uint opened; /* These two are the gate's. */
    atomic_uint gave_up;
    atomic_uint lost;
} kernel_flags;

static kernel_flags *shared;
static void *leader;
static void *follower;
static CUevent event;
static weir_buffer *buffer;
static void *word;
static atomic_uint launching_turn;
static atomic_bool stopping;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void spin(uint64_t nanoseconds)
{
    for (uint64_t end = now() + nanoseconds; now() < end;)
        continue;
}

static void *launch_in_each_turn(void *executable)
{
    gpu_use_device(0);
    for (unsigned served = 0; !atomic_load(&stopping); sched_yield()) {
        unsigned turn = atomic_load(&launching_turn);
        for (int launch = 0; turn != served && launch < LAUNCHES_PER_TURN; launch++)
            gpu_launch_executable(follower, executable);
        served = turn;
    }
    return NULL;
}

static void start(void)
{
    gpu_start(NULL);
    shared = memset(gpu_take_foreign(sizeof *shared, WEIR_PINNED), 0, sizeof *shared);
    leader = gpu_stream();
    follower = gpu_stream();
    buffer = new_buffer(GPU_STAMP_STRIDE, 0);
    word = visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, leader);
    assert_cuda(cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
}

static void stall_leader(void)
{
    vendor_launch(GPU_GATE, leader, NULL, 0, GATE_MICROSECONDS, shared);
}

static void follow(ordering way)
{
    if (way == BY_THE_DRIVER) {
        assert_cuda(cu.cuEventRecord(event, leader));
        assert_cuda(cu.cuStreamWaitEvent(follower, event, 0));
    } else if (way == BY_A_STREAM_WAIT) {
        assert_ok(weir_stream_wait(follower, leader));
    } else {
        assert_that(acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, follower) == word);
    }
}

/* The follower reads what the stalled leader has yet to write. */
static void take_turn(ordering way, unsigned turn)
{
    atomic_store(&shared->opened, 0);
    if (way == BY_AN_ACQUIRE)
        acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, leader);
    stall_leader();
    gpu_fill(leader, word, sizeof turn, turn);
    if (way == BY_AN_ACQUIRE)
        assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, leader));
    atomic_store(&launching_turn, turn);
    spin(turn % 16 * UINT64_C(1000));
    follow(way);
    vendor_launch(GPU_CHECK, follower, word, sizeof turn, turn, &shared->lost);
    if (way == BY_AN_ACQUIRE)
        assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, follower));
    spin(HEAD_START_NANOSECONDS);
    atomic_store(&shared->opened, 1);
    gpu_synchronize_stream(follower);
    gpu_synchronize_stream(leader);
}

/* The gate gives up only if the host waits for it. The crowd has none, since so many would clog the bus. */
static unsigned count_lost_waits(ordering way, size_t stalled)
{
    void *crowd[CROWD];
    pthread_t launchers[LAUNCHERS];
    start();
    uint64_t turns = test_setting("WEIR_TEST_WAITS", gpu_is_real() ? 5000 : 20);
    gpu_begin_capture(follower);
    gpu_delay(follower, 0);
    gpu_graph *graph = gpu_end_capture_as_graph(follower);
    for (size_t index = 0; index < stalled; index++)
        crowd[index] = gpu_stream();
    for (size_t index = 0; index < LAUNCHERS; index++)
        launchers[index] = start_thread(launch_in_each_turn, gpu_instantiate(graph));
    for (unsigned turn = 0; turn < turns;) {
        uint64_t round_ends = now() + CROWD_MICROSECONDS * UINT64_C(1000);
        for (size_t index = 0; index < stalled; index++)
            gpu_delay(crowd[index], CROWD_MICROSECONDS);
        do {
            take_turn(way, ++turn);
            assert_that(!atomic_load(&shared->gave_up));
        } while (turn < turns && now() < round_ends);
        gpu_synchronize();
    }
    atomic_store(&stopping, true);
    for (size_t index = 0; index < LAUNCHERS; index++)
        pthread_join(launchers[index], NULL);
    unsigned lost = atomic_load(&shared->lost);
    cr_log_info("lost %u of %" PRIu64 " waits, with %zu other streams stalled", lost, turns, stalled);
    gpu_finish();
    return lost;
}

/* The two controls, which may lose any number. */
Test(waits, the_drivers_own_wait_does_not_hold_up_the_host)
{
    count_lost_waits(BY_THE_DRIVER, 0);
}

Test(waits, the_drivers_own_wait_does_not_hold_up_the_host_among_stalled_streams)
{
    count_lost_waits(BY_THE_DRIVER, CROWD);
}

Test(waits, no_stream_wait_is_lost)
{
    cr_assert_eq(count_lost_waits(BY_A_STREAM_WAIT, 0), 0);
}

Test(waits, no_stream_wait_is_lost_among_stalled_streams)
{
    cr_assert_eq(count_lost_waits(BY_A_STREAM_WAIT, CROWD), 0);
}

Test(waits, no_acquire_is_lost)
{
    cr_assert_eq(count_lost_waits(BY_AN_ACQUIRE, 0), 0);
}

Test(waits, no_acquire_is_lost_among_stalled_streams)
{
    cr_assert_eq(count_lost_waits(BY_AN_ACQUIRE, CROWD), 0);
}

/* The least of several rounds' means. */
static uint64_t nanoseconds_to_queue(ordering way, bool pending)
{
    uint64_t least = UINT64_MAX;
    for (int round = 0; round < (gpu_is_real() ? 20 : 1); round++) {
        atomic_store(&shared->opened, 0);
        if (pending)
            stall_leader();
        uint64_t began = now();
        for (int wait = 0; wait < QUEUED_WAITS; wait++)
            follow(way);
        least = weir_min(least, (now() - began) / QUEUED_WAITS);
        atomic_store(&shared->opened, 1);
        gpu_synchronize();
    }
    return least;
}

Test(waits, the_host_queues_many_without_waiting)
{
    start();
    for (int pending = 0; pending < 2; pending++) {
        uint64_t plain = nanoseconds_to_queue(BY_THE_DRIVER, pending);
        uint64_t weirs = nanoseconds_to_queue(BY_A_STREAM_WAIT, pending);
        cr_log_info("following a stream that is %s: %" PRIu64 " ns by the driver, %" PRIu64 " ns by weir",
                    pending ? "stalled" : "idle", plain, weirs);
    }
    cr_assert_not(atomic_load(&shared->gave_up));
    gpu_finish();
}

/* The first wait makes a relay, beside a capture that forbids most calls. */
Test(waits, a_wait_leaves_another_streams_capture_valid)
{
    start();
    void *capturing = gpu_stream();
    gpu_gate *held = gpu_stall(leader);
    gpu_fill(leader, word, sizeof(uint32_t), 1);
    gpu_begin_capture(capturing);
    assert_ok(weir_stream_wait(follower, leader));
    cr_assert(gpu_end_capture(capturing));
    gpu_expect(follower, word, sizeof(uint32_t), 1);
    cr_assert_not(gpu_host_waited_for(held));
    gpu_finish();
}

Test(waits, a_capture_forks_and_joins_by_events)
{
    weir_event *captured;
    start();
    assert_ok(weir_event_create(0, &captured));
    gpu_begin_capture(leader);
    gpu_delay(leader, 0);
    assert_ok(weir_event_record(captured, leader));
    assert_ok(weir_stream_wait_event(follower, captured));
    gpu_delay(follower, 0);
    assert_ok(weir_event_record(captured, follower));
    assert_ok(weir_stream_wait_event(leader, captured));
    cr_assert(gpu_end_capture(leader));
    gpu_finish();
}

Test(waits, the_default_streams_follow_before_and_after_a_reset)
{
    gpu_start(NULL);
    for (uint32_t value = 1; value <= 4; value++) {
        void *waiting = value % 2 ? NULL : WEIR_STREAM_PER_THREAD;
        leader = gpu_stream();
        word = gpu_take_foreign(sizeof value, WEIR_DEVICE);
        gpu_gate *held = gpu_stall(leader);
        gpu_fill(leader, word, sizeof value, value);
        assert_ok(weir_stream_wait(waiting, leader));
        gpu_expect(waiting, word, sizeof value, value);
        cr_assert_not(gpu_host_waited_for(held));
        gpu_open(held);
        /* The second reset is followed only by weir's close. */
        if (value % 2 == 0)
            gpu_reset_device();
    }
    gpu_finish();
}
