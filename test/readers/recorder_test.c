/* What the library records, the reader must give back. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/readers/reading.h"
#include "test/support/checks.h"

static char path[1024];

static void start_recording(void)
{
    char conf[sizeof path + 100];
    snprintf(conf, sizeof conf, "backend=host,emulate.devices=2,device.limit=64MiB,trace=%s", path);
    assert_ok(weir_init(conf));
}

static void choose_path(void)
{
    const char *folder = getenv("TEST_TMPDIR");
    snprintf(path, sizeof path, "%s/%d.weir", folder ? folder : "/tmp", (int)getpid());
}

static void *free_block(void *block)
{
    assert_ok(weir_free(block));
    return NULL;
}

Test(recorder, gives_back_each_kind_of_call, .init = choose_path)
{
    weir_arena *arena;
    void *stream;
    void *block;
    start_recording();
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 1, &stream));
    assert_ok(weir_arena_create("mesh", WEIR_DEVICE, 1, NULL, 0, NULL, &arena));
    assert_ok(weir_label_push("solve"));
    assert_ok(weir_label_push("smooth"));
    assert_ok(weir_arena_malloc_async(arena, &block, 3000000, 4096, stream));
    assert_ok(weir_label_pop());
    run_in_thread(free_block, take(100, WEIR_PINNED));
    assert_ok(weir_label_pop());
    assert_ok(weir_resize(block, 2000000));
    assert_ok(weir_record_use(block, WEIR_STREAM_PER_THREAD));
    assert_ok(weir_stream_wait(stream, NULL));
    assert_ok(weir_free_async(block, stream));
    assert_ok(weir_stream_synchronize(stream));
    assert_ok(weir_device_synchronize(1));
    assert_ok(weir_arena_trim(arena, 512, NULL));
    assert_fails(weir_malloc(&block, GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "limit");
    take_on(7, WEIR_DEVICE, NULL);
    assert_ok(weir_shutdown());

    trace loaded;
    cr_assert(trace_read(path, &loaded));
    for (size_t index = 0; index < loaded.call_count; index++)
        loaded.calls[index].milliseconds = 0;
    for (size_t index = 0; index < loaded.stream_count; index++)
        loaded.streams[index].handle =
            loaded.streams[index].handle == (uintptr_t)stream ? 0xAB : loaded.streams[index].handle;
    reading result = describe_trace(&loaded);
    cr_expect_str_eq(result.calls, "create 0 device1/mesh; allocate #0 3000000 device1/mesh 'solve/smooth' a12 sab:1; "
                                   "allocate #1 100 pinned0 'solve'; free #1 100 t1; resize #0 2000000; "
                                   "use #0 2000000 s2:1; wait sab:1 s1:0; free #0 2000000 sab:1; "
                                   "synchronize 0 sab:1; synchronize 1; trim 512 device1/mesh; "
                                   "allocate failure 1073741824 device0; allocate #0 7 device0 s1:0; ");
    cr_expect(!loaded.cut_off && strstr(loaded.program_options, "limit=64MiB") && loaded.device_bytes[1] == 80 * GIB,
              "%s", loaded.program_options);
    trace_release(&loaded);
}

Test(recorder, frees_every_block_at_a_restart, .init = choose_path)
{
    for (int run = 0; run < 2; run++) {
        start_recording();
        take(1000, WEIR_DEVICE);
        assert_ok(weir_shutdown());
    }
    reading result = read_file(path);
    cr_expect(strstr(result.calls, "free idle #0 1000") && strstr(result.facts, "peaks 0 1000 0 0") &&
                  !*result.messages,
              "%s%s%s", result.calls, result.facts, result.messages);
}

Test(recorder, keeps_every_call_of_a_killed_process, .init = choose_path)
{
    /* Enough to fill several of the recorder's windows. */
    const size_t rounds = 40000;
    pid_t child = fork();
    if (child == 0) {
        start_recording();
        for (size_t round = 1; round <= rounds; round++)
            free_block(take(round, WEIR_DEVICE));
        take(5, WEIR_DEVICE);
        raise(SIGKILL);
    }
    cr_assert_eq(waitpid(child, NULL, 0), child);
    trace loaded;
    cr_assert(trace_read(path, &loaded));
    cr_assert(loaded.cut_off && loaded.call_count == 2 * rounds + 1, "%zu calls", loaded.call_count);
    size_t wrong = 0;
    for (size_t index = 0; index < 2 * rounds; index++)
        wrong += loaded.calls[index].bytes != index / 2 + 1;
    cr_expect_eq(wrong, 0);
    trace_release(&loaded);
}
