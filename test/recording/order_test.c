/* Threads record into tracks of their own, and the reader must still find the order in which they ran. */
#include <dlfcn.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/trace/stacks.h"
#include "cli/trace/trace.h"
#include "lib/trace/recorder.h"
#include "test/support/checks.h"

#include <criterion/redirect.h>

enum {
    RUNNERS = WEIR_TRACE_TRACKS + 2,
    LAPS = 100,
    LEGS = RUNNERS * LAPS
};

static bool clock_is_blunt;
static int (*real_clock)(clockid_t, struct timespec *);

/* Stands for a machine whose precise clock moves only at the kernel's tick. */
int clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    if (!real_clock)
        *(void **)&real_clock = dlsym(RTLD_NEXT, "clock_gettime");
    return real_clock(clock_is_blunt && clock == CLOCK_MONOTONIC ? CLOCK_MONOTONIC_COARSE : clock, now);
}

static void enter_own_folder(void)
{
    char folder[512];
    snprintf(folder, sizeof folder, "%s/order-XXXXXX", getenv("TEST_TMPDIR") ? getenv("TEST_TMPDIR") : "/tmp");
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    cr_redirect_stderr();
}

TestSuite(order, .init = enter_own_folder);

static sem_t turns[RUNNERS];
static sem_t seated;
static sem_t all_seated;
static void *baton;
static size_t legs;

/* Each keeps a track until the others have theirs, and the last two share. Then each frees the block of the one before,
 * and allocates a larger one under a label that is new to the trace. */
static void *run_legs(void *turn)
{
    size_t index = (size_t)((sem_t *)turn - turns);
    weir_track *seat = index < WEIR_TRACE_TRACKS ? weir_track_take() : NULL;
    sem_post(&seated);
    sem_wait(&all_seated);
    if (seat)
        weir_track_leave(seat, false);
    for (size_t lap = 0; lap < LAPS; lap++) {
        sem_wait(turn);
        assert_ok(weir_free_idle(baton));
        assert_ok(weir_label_push((char[]){(char)('a' + legs / 200), '\0'}));
        baton = take(++legs, WEIR_DEVICE);
        assert_ok(weir_label_pop());
        sem_post(&turns[(index + RUNNERS - 1) % RUNNERS]);
    }
    return NULL;
}

static void run_relay(void)
{
    pthread_t threads[RUNNERS];
    assert_ok(weir_init("trace=t"));
    assert_ok(weir_device_count(&(int){0}));
    sem_init(&seated, 0, 0);
    sem_init(&all_seated, 0, 0);
    for (size_t index = 0; index < RUNNERS; index++) {
        sem_init(&turns[index], 0, 0);
        threads[index] = start_thread(run_legs, &turns[index]);
        sem_wait(&seated);
    }
    for (size_t index = 0; index < RUNNERS; index++)
        sem_post(&all_seated);
    sem_post(&turns[0]);
    for (size_t index = 0; index < RUNNERS; index++)
        pthread_join(threads[index], NULL);
}

/* Returns how many calls it has. */
static size_t assert_in_order(const char *name, bool cut_off)
{
    trace got;
    cr_assert(trace_read(name, &got) && got.cut_off == cut_off);
    size_t count = got.call_count;
    for (size_t index = 0; index < count; index++) {
        const trace_call *call = &got.calls[index];
        assert_that(call->action == (index % 2 ? TRACE_FREE_IDLE : TRACE_ALLOCATE) && call->bytes == index / 2 + 1);
        assert_that(call->thread == (index + 1) / 2 % RUNNERS);
        assert_that(got.labels[call->label][0] == (char)('a' + index / 2 / 200));
    }
    trace_release(&got);
    return count;
}

Test(order, threads_that_wait_for_each_other_and_end_keep_their_order)
{
    run_relay();
    assert_ok(weir_shutdown());
    cr_assert_eq(assert_in_order("t", false), 2 * LEGS - 1);
}

Test(order, it_needs_no_precise_clock)
{
    clock_is_blunt = true;
    run_relay();
    assert_ok(weir_shutdown());
    cr_assert_eq(assert_in_order("t", false), 2 * LEGS - 1);
}

static void kill_after(void (*body)(void))
{
#ifdef __SANITIZE_THREAD__
    cr_skip_test("TSan lets no forked child start threads");
#endif
    pid_t child = fork();
    if (child == 0) {
        body();
        raise(SIGKILL);
    }
    cr_assert_eq(waitpid(child, NULL, 0), child);
}

Test(order, a_killed_process_loses_no_call_of_any_thread)
{
    kill_after(run_relay);
    cr_assert_eq(assert_in_order("t", true), 2 * LEGS - 1);
}

static void call_after_a_rest(void)
{
    run_relay();
    usleep(30000);
    assert_ok(weir_free_idle(baton));
    assert_that(unlink(".t.tail") == 0);
}

Test(order, with_no_tail_a_late_call_writes_what_quiet_threads_have_and_any_cut_leaves_a_true_start)
{
    struct stat facts;
    trace got;
    kill_after(call_after_a_rest);
    cr_assert(trace_read("t", &got) && got.call_count == 2 * (size_t)LEGS && stat("t", &facts) == 0);
    trace_release(&got);
    size_t before = 2 * (size_t)LEGS;
    for (off_t bytes = facts.st_size - 1; bytes > 100; bytes -= 997) {
        cr_assert_eq(truncate("t", bytes), 0);
        size_t count = assert_in_order("t", true);
        assert_that(count <= before);
        before = count;
    }
}

static void *churn(void *unused)
{
    for (size_t pair = 0; pair < 20000; pair++)
        assert_ok(weir_free_idle(take(1000, WEIR_DEVICE)));
    return unused;
}

Test(order, forks_beside_busy_threads_lose_nothing)
{
    pthread_t threads[4];
    trace got;
    assert_ok(weir_init("trace=t"));
    assert_ok(weir_device_count(&(int){0}));
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(churn, NULL);
    for (size_t forks = 0; forks < 10; forks++) {
        pid_t child = fork();
        if (child == 0) {
            weir_record_forgetting(0);
            weir_recorder_end();
            _exit(0);
        }
        cr_assert_eq(waitpid(child, NULL, 0), child);
    }
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    assert_ok(weir_shutdown());
    cr_assert(trace_read("t", &got) && !got.cut_off && got.call_count == 160000 && got.slot_count <= 4);
    trace_release(&got);
}

static __attribute__((noinline)) void *allocate_deep(unsigned depth) // NOLINT(misc-no-recursion)
{
    void *volatile ptr = depth ? allocate_deep(depth - 1) : take(1000, WEIR_DEVICE);
    return ptr;
}

static void *allocate_at_every_depth(void *unused)
{
    for (unsigned depth = 0; depth < 300; depth++)
        assert_ok(weir_free_idle(allocate_deep(depth)));
    return unused;
}

Test(order, threads_share_their_stacks_and_deep_ones_lose_their_outer_frames)
{
    trace got;
    pthread_t threads[4];
    stack_store stacks = stack_store_open();
    assert_ok(weir_init("stacks=on,trace=t"));
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(allocate_at_every_depth, NULL);
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    assert_ok(weir_shutdown());
    cr_assert(trace_read_with_stacks("t", &stacks, &got) && got.call_count == 2400);
    size_t deepest = 0;
    for (size_t index = 0; index < got.call_count; index++) {
        uint32_t depth = stacks.nodes[trace_stack_of(&got, index)].depth;
        assert_that(depth > 3 && depth <= 128);
        deepest += depth == 128;
    }
    cr_expect(deepest > 1300 && deepest < 1600, "%zu", deepest);
    trace_release(&got);
    stack_store_close(&stacks);
}
