/* The option `trace`, read back by the command's reader. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/replay/player.h"
#include "lib/runtime/exit_report.h"
#include "lib/trace/label.h"
#include "lib/trace/recorder.h"
#include "test/support/checks.h"
#include "weir/stats.h"

#include <criterion/redirect.h>

/* Enough to fill several of the file's windows. */
enum {
    MANY_PAIRS = 40000
};

static void enter_own_folder(void)
{
    char folder[512];
    snprintf(folder, sizeof folder, "%s/recorder-XXXXXX", getenv("TEST_TMPDIR") ? getenv("TEST_TMPDIR") : "/tmp");
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    cr_redirect_stderr();
}

TestSuite(recorder, .init = enter_own_folder);

static trace load(const char *name)
{
    trace loaded;
    cr_assert(trace_read(name, &loaded), "cannot read %s", name);
    return loaded;
}

static void assert_calls(const char *name, size_t count, bool cut_off)
{
    trace loaded = load(name);
    cr_assert_eq(loaded.call_count, count, "%s has %zu calls, not %zu", name, loaded.call_count, count);
    cr_assert_eq(loaded.cut_off, cut_off);
    trace_release(&loaded);
}

static void assert_said(const char *words)
{
    char said[1024] = "";
    fclose(stderr);
    cr_assert(fread(said, 1, sizeof said - 1, cr_get_redirected_stderr()) > 0 && strstr(said, words), "stderr: %s",
              said);
}

static void make_pairs(size_t count)
{
    for (size_t pair = 0; pair < count; pair++)
        assert_ok(weir_free_async(take_on(1000, WEIR_DEVICE, NULL), NULL));
}

static int status_of_child(void (*body)(void))
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        body();
        exit(0);
    }
    cr_assert_eq(waitpid(child, &status, 0), child);
    return status;
}

Test(recorder, each_call_has_its_kind_device_stream_and_label)
{
    void *stream;
    void *ptr;
    weir_arena *arena;
    weir_event *event;
    assert_ok(weir_init("trace=t,emulate.devices=2,emulate.capacity=1GiB,device.1.limit=50%"));
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 1, &stream));
    assert_ok(weir_event_create(1, &event));
    assert_ok(weir_arena_create("mesh", WEIR_PINNED, 0, "initial=4MiB", 0, NULL, &arena));
    assert_ok(weir_label_push("a"));
    assert_ok(weir_label_push("b"));
    void *block = take_on(MIB, WEIR_DEVICE, stream);
    assert_ok(weir_label_pop());
    assert_fails(weir_malloc_async(&ptr, GIB, WEIR_DEVICE, stream), WEIR_ERR_NO_MEMORY, "limit 512 MiB");
    assert_ok(weir_arena_malloc(arena, &ptr, 10, 4096));
    assert_ok(weir_record_use(ptr, stream));
    assert_ok(weir_resize_async(block, 100 * KIB, stream));
    assert_ok(weir_stream_wait(NULL, stream));
    assert_ok(weir_event_record(event, stream));
    assert_ok(weir_event_synchronize(event));
    assert_ok(weir_device_synchronize(1));
    assert_ok(weir_free_async(block, stream));
    assert_fails(weir_free(block), WEIR_ERR_NOT_OWNED, "");
    assert_ok(weir_free_idle(ptr));
    assert_ok(weir_arena_trim(arena, 77, NULL));
    assert_ok(weir_shutdown());

    const struct {
        trace_action action;
        bool on_stream;
        uint64_t bytes;
    } expected[] = {{TRACE_CREATE, false, 0},      {TRACE_ALLOCATE, true, MIB},  {TRACE_FAILURE, true, GIB},
                    {TRACE_ALLOCATE, false, 10},   {TRACE_USE, true, 10},        {TRACE_RESIZE, true, 100 * KIB},
                    {TRACE_WAIT, false, 1},        {TRACE_SYNCHRONIZE, true, 0}, {TRACE_SYNCHRONIZE, false, 1},
                    {TRACE_FREE, true, 100 * KIB}, {TRACE_FREE_IDLE, false, 10}, {TRACE_TRIM, false, 77}};
    trace got = load("t");
    cr_assert_eq(got.call_count, COUNT_OF(expected));
    for (size_t index = 0; index < got.call_count; index++) {
        const trace_call *call = &got.calls[index];
        cr_assert(call->action == expected[index].action && call->bytes == expected[index].bytes &&
                      (got.streams[call->stream].handle == (uintptr_t)stream) == expected[index].on_stream,
                  "call %zu differs", index);
    }
    const trace_arena *first = &got.arenas[got.calls[1].arena];
    const trace_arena *named = &got.arenas[got.calls[3].arena];
    cr_assert(first->kind == WEIR_DEVICE && first->device == 1 && named->kind == WEIR_PINNED);
    cr_assert_str_eq(named->name, "mesh");
    cr_assert_str_eq(got.labels[got.calls[1].label], "a/b");
    cr_assert_str_eq(got.labels[got.calls[3].label], "a");
    cr_assert_eq(got.calls[3].alignment_log2, 12);
    cr_assert_eq(got.device_bytes[1], GIB);
    cr_assert_str_eq(got.options, "device.1.limit=512MiB");
    cr_assert_str_eq(got.program_options, "device.1.limit=50%");
    cr_assert_str_eq(got.labels[got.calls[0].label], "initial=4MiB");
    trace_release(&got);
}

Test(recorder, numbers_of_every_length_come_back)
{
    weir_arena *arena;
    assert_ok(weir_init("trace=t"));
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    for (unsigned bits = 0; bits < 64; bits++)
        assert_ok(weir_arena_trim(arena, UINT64_C(0xF6D5B493726150AB) >> bits, NULL));
    assert_ok(weir_shutdown());
    trace got = load("t");
    cr_assert_eq(got.call_count, 64);
    for (unsigned bits = 0; bits < 64; bits++)
        cr_assert_eq(got.calls[bits].bytes, UINT64_C(0xF6D5B493726150AB) >> bits);
    trace_release(&got);
}

static void make_random_calls(void)
{
    uint64_t seed = 6;
    void *streams[2] = {NULL};
    void *blocks[64] = {NULL};
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 0, &streams[1]));
    assert_ok(weir_stream_register(streams[1])); /* As a replay does. */
    for (unsigned step = 0; step < 3000; step++) {
        void **block = &blocks[random_below(&seed, COUNT_OF(blocks))];
        uint64_t way = random_below(&seed, 3);
        size_t bytes = random_size(&seed, 8, 26);
        assert_ok(way == 2 ? weir_free(*block) : weir_free_async(*block, streams[way]));
        *block = way == 2 ? take(bytes, WEIR_DEVICE) : take_on(bytes, WEIR_DEVICE, streams[way]);
    }
}

Test(recorder, neither_recording_nor_replaying_changes_what_the_arena_holds)
{
    make_random_calls();
    uint64_t held = stat_of("device.peak_held_bytes");
    uint64_t segments = stat_of("device.driver_allocations");
    assert_ok(weir_shutdown());

    assert_ok(weir_init("trace=t"));
    make_random_calls();
    assert_stat("device.peak_held_bytes", held);
    assert_stat("device.driver_allocations", segments);
    assert_ok(weir_shutdown());

    player *replay;
    trace got = load("t");
    assert_ok(player_open(&got, NULL, &replay));
    for (size_t index = 0; index < got.call_count; index++)
        assert_ok(player_step(replay, index));
    assert_stat("device.peak_held_bytes", held);
    assert_stat("device.driver_allocations", segments);
    player_close(replay);
    trace_release(&got);
}

static void *share_blocks(void *unused)
{
    for (unsigned pair = 0; pair < MANY_PAIRS / 4; pair++)
        assert_ok(weir_free_idle(take(1000, WEIR_DEVICE)));
    return unused;
}

/* The reader refuses an address that is allocated while it is live. */
Test(recorder, threads_that_reuse_each_others_blocks_are_recorded_in_a_true_order)
{
    pthread_t threads[4];
    assert_ok(weir_init("trace=t"));
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(share_blocks, NULL);
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    assert_ok(weir_shutdown());
    trace got = load("t");
    cr_assert(got.call_count == 2 * (size_t)MANY_PAIRS && got.thread_count == 4);
    trace_release(&got);
}

static void record_and_exit(void)
{
    weir_init("trace=t");
    make_pairs(MANY_PAIRS);
}

static void record_and_die(void)
{
    record_and_exit();
    raise(SIGKILL);
}

Test(recorder, a_process_that_exits_ends_its_trace_and_one_that_is_killed_loses_no_call)
{
    cr_assert_eq(status_of_child(record_and_exit), 0);
    assert_calls("t", 2 * (size_t)MANY_PAIRS, false);
    cr_assert(WIFSIGNALED(status_of_child(record_and_die)));
    assert_calls("t", 2 * (size_t)MANY_PAIRS, true);
}

/* Under the preload, a child's calls to the driver would otherwise land in the parent's file. */
static void fail_if_recording(void)
{
    exit(weir_is_recording());
}

Test(recorder, a_forked_child_and_a_restart_leave_one_whole_trace)
{
    assert_ok(weir_init("trace=t"));
    take(1000, WEIR_DEVICE);
    cr_assert_eq(status_of_child(fail_if_recording), 0);
    make_pairs(MANY_PAIRS);
    assert_ok(weir_shutdown());
    assert_calls("t", 1 + 2 * (size_t)MANY_PAIRS, false);
    assert_ok(weir_init("trace=t"));
    make_pairs(1);
    assert_ok(weir_shutdown());
    /* The reader frees the block that the shutdown took, before the restart. */
    assert_calls("t", 5 + 2 * (size_t)MANY_PAIRS, false);
}

Test(recorder, no_other_processs_trace_is_replaced)
{
    char name[64];
    int ready[2];
    cr_assert_eq(pipe(ready), 0);
    pid_t other = fork();
    if (other == 0) {
        record_and_exit();
        close(ready[1]);
        pause();
    }
    close(ready[1]);
    cr_assert_eq(read(ready[0], name, 1), 0);
    assert_ok(weir_init("trace=t"));
    make_pairs(1);
    assert_ok(weir_shutdown());
    cr_assert(kill(other, SIGKILL) == 0 && waitpid(other, NULL, 0) == other);
    snprintf(name, sizeof name, "t.%d", (int)getpid());
    assert_calls(name, 2, false);
    assert_calls("t", 2 * (size_t)MANY_PAIRS, true);

    setenv("PMI_RANK", "3", 1);
    assert_ok(weir_init("trace=100%%"));
    make_pairs(2);
    assert_ok(weir_shutdown());
    assert_calls("100%.3", 4, false);
    assert_said(name);
}

Test(recorder, a_start_that_fails_says_why_and_replaces_no_trace)
{
    void *ptr;
    assert_ok(weir_init("trace=missing/t"));
    assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_CONFIG,
                 "cannot write the trace 'missing/t': No such file");
    assert_ok(weir_option_set("trace", "t"));
    make_pairs(1);
    assert_ok(weir_shutdown());
    assert_calls("t", 2, false);

    assert_ok(weir_init("trace=./t,device.limit=1GiB,device.initial=50%"));
    assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_CONFIG, "is more than device.0.limit");
    assert_calls("t", 2, false);
}

static void exit_now(int number)
{
    weir_record_forgetting(0);       // NOLINT(bugprone-signal-handler,cert-sig30-c): as the clean-up at an exit does.
    exit(number == SIGALRM ? 0 : 1); // NOLINT(bugprone-signal-handler,cert-sig30-c): as many programs do.
}

static void exit_inside_a_record(void)
{
    record_and_exit();
    signal(SIGALRM, exit_now);
    weir_recorder_before_fork(); /* It takes the lock. */
#ifdef __SANITIZE_THREAD__
    exit_now(SIGALRM); /* TSan reports any exit from a real handler. */
#endif
    raise(SIGALRM);
}

Test(recorder, a_signals_handler_may_exit_in_the_middle_of_a_record)
{
    cr_assert_eq(status_of_child(exit_inside_a_record), 0);
    assert_calls("t", 2 * (size_t)MANY_PAIRS, false);
}

static void *record_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    make_pairs(MANY_PAIRS);
    return unused;
}

Test(recorder, a_cancelled_thread_does_not_end_inside_it)
{
    assert_ok(weir_init("trace=t"));
    make_pairs(1);
    run_in_thread(record_while_cancelled, NULL);
    assert_ok(weir_shutdown());
    assert_calls("t", 2 + 2 * (size_t)MANY_PAIRS, false);
}

Test(recorder, a_full_disk_ends_the_trace_and_not_the_program)
{
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, 200000}), 0);
    record_and_exit();
    assert_ok(weir_shutdown());
    trace got = load("t");
    cr_assert(got.cut_off && got.call_count > 20000);
    trace_release(&got);
    assert_said("the trace t ends here: File too large");
}

Test(recorder, a_descriptor_that_the_program_took_over_is_left_alone)
{
    struct stat facts;
    int next = dup(0);
    close(next);
    assert_ok(weir_init("trace=t"));
    make_pairs(1);
    cr_assert_eq(close(next), 0);
    cr_assert_eq(open("results", O_WRONLY | O_CREAT, 0600), next);
    make_pairs(MANY_PAIRS);
    assert_ok(weir_shutdown());
    cr_assert(fstat(next, &facts) == 0 && facts.st_size == 0);
    assert_said("ends here: Bad file descriptor");
}

static void empty_the_trace(void)
{
    assert_that(truncate("t", 0) == 0);
}

static void replace_the_trace(void)
{
    assert_that(close(creat("new", 0600)) == 0 && rename("new", "t") == 0);
}

static void assert_survives(void (*mishap)(void), const char *words)
{
    struct stat facts;
    sigset_t all;
    sigfillset(&all); /* No handler of weir's could help such a thread. */
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    record_and_exit();
    mishap();
    make_pairs(MANY_PAIRS);
    assert_ok(weir_shutdown());
    cr_assert(stat("t", &facts) == 0 && facts.st_size == 0 && access(".t.tail", F_OK) != 0);
    assert_said(words);
}

Test(recorder, a_trace_may_be_truncated)
{
    assert_survives(empty_the_trace, "the trace t ends here: something else changed the file");
}

Test(recorder, a_trace_may_be_replaced)
{
    assert_survives(replace_the_trace, "the trace t ends here: the file was removed");
}

static void restart_elsewhere_and_die(void)
{
    record_and_exit();
    assert_ok(weir_shutdown());
    assert_that(access(".t.tail", F_OK) != 0 && mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    assert_ok(weir_init("trace=t"));
    make_pairs(10);
    raise(SIGKILL);
}

static void record_little(void)
{
    weir_init("trace=other");
    make_pairs(3);
}

Test(recorder, a_tail_outlasts_only_a_crash_and_completes_only_its_own_trace)
{
    cr_assert(WIFSIGNALED(status_of_child(restart_elsewhere_and_die)));
    assert_calls("t", 21 + 2 * (size_t)MANY_PAIRS, true);
    cr_assert_eq(status_of_child(record_little), 0);
    cr_assert(access(".other.tail", F_OK) != 0 && link(".t.tail", ".other.tail") == 0);
    assert_calls("other", 6, false);
    cr_assert_eq(status_of_child(record_and_exit), 0);
    cr_assert(access(".t.tail", F_OK) != 0);
}

static void print_with_no_stdout(void)
{
    close(STDOUT_FILENO);
    record_and_exit();
    assert_that(write(STDOUT_FILENO, "text", 4) < 0);
}

Test(recorder, a_closed_standard_stream_does_not_become_the_trace)
{
    cr_assert_eq(status_of_child(print_with_no_stdout), 0);
    assert_calls("t", 2 * (size_t)MANY_PAIRS, false);
}

static void report_to_nobody(void)
{
    int ends[2];
    signal(SIGPIPE, SIG_DFL);
    assert_that(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    assert_ok(weir_init("trace=/dev/full,report=exit"));
    make_pairs(1);
    assert_fails(weir_stats_print(0, NULL, NULL), WEIR_ERR_STATE, "Broken pipe");
}

static void report_past_the_limit(void)
{
    assert_that(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, 10}) == 0);
    assert_ok(weir_init("trace=t,report=exit,report.file=report"));
    make_pairs(1);
}

static void report_to_an_unread_fifo(void)
{
    assert_that(mkfifo("fifo", 0600) == 0);
    assert_ok(weir_init("report=exit,report.file=fifo"));
    make_pairs(1);
}

Test(recorder, a_report_that_cannot_be_written_leaves_the_exit_status_alone, .timeout = 60)
{
    cr_assert_eq(status_of_child(report_to_nobody), 0);
    cr_assert_eq(status_of_child(report_past_the_limit), 0);
    cr_assert_eq(status_of_child(report_to_an_unread_fifo), 0);
}

static void exit_with_a_lock(void)
{
    assert_ok(weir_init("report=exit"));
    assert_ok(weir_label_push("a"));
    make_pairs(1);
    weir_labels_lock();
}

Test(recorder, the_report_gives_up_on_a_lock_that_the_exiting_thread_has, .timeout = 60)
{
    cr_assert_eq(status_of_child(exit_with_a_lock), 0);
    assert_said("there is no report, since the process exited in the middle of a call to weir");
}

static ssize_t report_and_end(void *unused, const char *text, size_t bytes)
{
    (void)unused, (void)text, (void)bytes;
    weir_exit_report(false, STDERR_FILENO);
    _exit(0);
}

/* malloc_stats prints while it has malloc's lock, which only a process with threads uses. */
static void report_inside_malloc(void)
{
    alarm(20);
    assert_ok(weir_init("report=exit"));
    run_in_thread(share_blocks, NULL);
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = report_and_end});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
}

Test(recorder, the_report_needs_no_malloc)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("a sanitizer has a malloc of its own");
#endif
    cr_assert_eq(status_of_child(report_inside_malloc), 0);
    assert_said("device total");
}

static void *drain_pipe(void *descriptor)
{
    char bytes[4096];
    FILE *copy = fopen("t", "we");
    for (ssize_t count; (count = read(*(int *)descriptor, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, 1, (size_t)count, copy);
    fclose(copy);
    return NULL;
}

static void trace_into(int descriptor)
{
    char conf[64];
    snprintf(conf, sizeof conf, "trace=/dev/fd/%d", descriptor);
    assert_ok(weir_init(conf));
    make_pairs(1);
}

Test(recorder, a_pipe_gets_the_whole_trace_and_may_lose_its_reader)
{
    int ends[2];
    int unread[2];
    cr_assert(pipe(ends) == 0 && pipe(unread) == 0);
    pthread_t reader = start_thread(drain_pipe, &ends[0]);
    trace_into(ends[1]);
    make_pairs(MANY_PAIRS);
    assert_ok(weir_shutdown());
    trace_into(ends[1]);
    assert_ok(weir_shutdown());
    close(ends[1]);

    trace_into(unread[1]);
    pthread_join(reader, NULL);
    assert_calls("t", 5 + 2 * (size_t)MANY_PAIRS, false);
    close(unread[0]);
    make_pairs(MANY_PAIRS);
    assert_said("ends here: Broken pipe");
}

static void *freed_at_exit;

static void free_at_exit(void)
{
    weir_free(freed_at_exit);
}

/* The handler is registered before weir starts, as the destructor of a static object would be. */
static void leak_one_block(void)
{
    atexit(free_at_exit);
    weir_init("report=exit,report.format=json,report.file=report-%r,trace=t");
    weir_label_push("tidy");
    freed_at_exit = take(500, WEIR_DEVICE);
    weir_label_pop();
    weir_label_push("leaky");
    take(700, WEIR_DEVICE);
    mkdir("elsewhere", 0700);
    if (chdir("elsewhere") != 0)
        abort();
}

Test(recorder, the_report_at_exit_comes_after_the_programs_own_clean_up)
{
    char text[8192] = "";
    cr_assert_eq(status_of_child(leak_one_block), 0);
    FILE *file = fopen("report-0", "re");
    cr_assert(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    cr_assert(strstr(text, "\"leaky\"") && !strstr(text, "\"tidy\""), "%s", text);
    assert_calls("t", 3, false);
}

Test(recorder, the_last_shutdown_reports_the_leaks_that_it_is_about_to_release)
{
    assert_ok(weir_init("report=exit,report.file=missing/report,init=lazy"));
    assert_fails(weir_device_count(&(int){0}), WEIR_ERR_CONFIG, "cannot write the report 'missing/report'");
    assert_ok(weir_option_set("report.file", "stderr"));
    take(12345, WEIR_PINNED);
    assert_ok(weir_shutdown());
    assert_said("12,345       1  pinned");
}
