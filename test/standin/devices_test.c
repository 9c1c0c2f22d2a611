/* Several devices, starting the driver, and forks. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

static void start_with_two_devices(const char *conf)
{
    fake_gpu.devices = 2;
    gpu_start(conf);
}

Test(devices, forgetting_a_device_that_was_not_reset_returns_its_memory_and_no_other)
{
    start_with_two_devices(NULL);
    void *kept = take(MIB, WEIR_DEVICE);
    gpu_use_device(1);
    size_t before = fake_allocation_count();
    gpu_fill(NULL, take(4 * MIB, WEIR_DEVICE), MIB, 1);
    assert_ok(weir_device_forget(1));
    cr_assert_eq(fake_allocation_count(), before);
    assert_ok(weir_free(kept));
    assert_fails(weir_device_forget(2), WEIR_ERR_INVALID, "no device 2");
    gpu_finish();
}

Test(devices, a_pinned_limit_is_for_the_process_and_a_device_limit_for_each_device)
{
    void *ptr;
    start_with_two_devices("pinned.limit=6MiB,device.limit=4MiB");
    take(4 * MIB, WEIR_DEVICE);
    take(4 * MIB, WEIR_PINNED);
    gpu_use_device(1);
    take(4 * MIB, WEIR_DEVICE);
    assert_fails(weir_malloc(&ptr, 4 * MIB, WEIR_PINNED), WEIR_ERR_NO_MEMORY, "pinned host memory");
    assert_fails(weir_malloc(&ptr, 4 * MIB, WEIR_PINNED), WEIR_ERR_NO_MEMORY, "raise pinned.limit");
    gpu_finish();
}

Test(starting, auto_takes_the_gpu_or_else_the_host)
{
    const char *name;
    fake_gpu.devices = 0;
    assert_backend("host");
    assert_ok(weir_init("backend=cuda"));
    assert_fails(weir_backend_name(&name), WEIR_ERR_BACKEND, "finds no device");
    assert_ok(weir_shutdown());
    fake_gpu.devices = 1;
    assert_backend("cuda");
}

Test(starting, a_broken_or_old_driver_is_an_error_and_not_a_fallback)
{
    void *ptr;
    fake_fail("cuInit", 1, 1, CUDA_ERROR_UNKNOWN);
    assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_BACKEND, "installed but does not work");
    fake_gpu.version = 11010;
    assert_fails(weir_init("init=eager"), WEIR_ERR_BACKEND, "CUDA 11.1 and weir needs 11.2");
    assert_ok(weir_init("backend=host"));
    assert_backend("host");
}

Test(starting, nothing_starts_the_driver_before_it_is_needed)
{
    void *ptr;
    assert_ok(weir_init("device.limit=1GiB"));
    assert_stat("device.0.held_bytes", 0);
    assert_ok(weir_free(take(MIB, WEIR_HOST)));
    assert_ok(weir_trim());
    assert_ok(weir_shutdown());
    assert_ok(weir_init("init=none"));
    assert_fails(weir_malloc(&ptr, 1, WEIR_PINNED), WEIR_ERR_STATE, "init=none");
    cr_assert_eq(info_of(&ptr).kind, WEIR_HOST);
    assert_ok(weir_shutdown());
    cr_assert_eq(fake_call_count(NULL), 0);
    assert_ok(weir_init("init=eager"));
    cr_assert_eq(fake_call_count("cuInit"), 1);
    cr_assert_eq(fake_call_count("cuDevicePrimaryCtxRetain"), 0);
    assert_ok(weir_shutdown());
}

static void assert_child_succeeds(bool (*body)(void *), void *argument)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(body(argument) ? 0 : 1);
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

static bool can_allocate(void *unused)
{
    return weir_malloc(&unused, MIB, WEIR_DEVICE) == WEIR_OK;
}

Test(forks, s24_a_child_forked_before_the_first_allocation_works)
{
    assert_ok(weir_init("device.limit=1GiB"));
    assert_stat("device.held_bytes", 0);
    assert_child_succeeds(can_allocate, NULL);
    cr_assert_eq(fake_call_count(NULL), 0);
    assert_ok(weir_shutdown());
}

static bool is_refused(void *inherited)
{
    void *ptr;
    weir_kind kind;
    return weir_free(inherited) == WEIR_ERR_STATE && weir_pointer_kind(inherited, &kind) == WEIR_ERR_STATE &&
           weir_malloc_async(&ptr, MIB, WEIR_DEVICE, NULL) == WEIR_ERR_STATE && strstr(weir_last_error(), "forked") &&
           weir_trim() == WEIR_ERR_STATE && weir_shutdown() == WEIR_ERR_STATE;
}

/* The count needs the stand-in's lock, which no other thread may hold at the fork. */
static bool is_refused_without_the_driver(void *inherited)
{
    uint64_t calls = fake_call_count(NULL);
    return is_refused(inherited) && fake_call_count(NULL) == calls;
}

static void *allocate_until(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, NULL), NULL));
    return NULL;
}

Test(forks, s23_a_child_forked_later_is_refused_and_never_hangs)
{
    atomic_bool stop = false;
    gpu_start(NULL);
    void *block = take(MIB, WEIR_DEVICE);
    assert_child_succeeds(is_refused_without_the_driver, block);
    pthread_t busy = start_thread(allocate_until, &stop);
    for (int round = 0; round < 20; round++)
        assert_child_succeeds(is_refused, block);
    atomic_store(&stop, true);
    pthread_join(busy, NULL);
    assert_ok(weir_free(block));
    gpu_finish();
}

static void *freed_at_exit[2];
static void *stream_at_exit;

static void free_while_unloading(void)
{
    fake_fail(NULL, 1, UINT32_MAX, CUDA_ERROR_DEINITIALIZED);
    assert_ok(weir_free(freed_at_exit[0]));
    assert_fails(weir_free_async(freed_at_exit[1], stream_at_exit), WEIR_ERR_BACKEND, "(4)");
}

static bool exit_with_blocks_left(void *output)
{
    assert_that(dup2(*(int *)output, STDOUT_FILENO) >= 0 && dup2(*(int *)output, STDERR_FILENO) >= 0);
    assert_that(atexit(free_while_unloading) == 0);
    gpu_start(NULL);
    stream_at_exit = gpu_stream();
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        take(MIB, kind);
        assert_ok(weir_free_async(take_on(4 * MIB, kind, stream_at_exit), stream_at_exit));
    }
    freed_at_exit[0] = take(MIB, WEIR_DEVICE);
    freed_at_exit[1] = take_on(MIB, WEIR_PINNED, stream_at_exit);
    exit(EXIT_SUCCESS);
}

Test(exiting, s21_an_exit_handler_frees_while_the_driver_unloads_and_nothing_is_printed)
{
    int output = memfd_create("output", 0);
    assert_child_succeeds(exit_with_blocks_left, &output);
    FILE *printed = fdopen(output, "r");
    rewind(printed);
    /* LeakSanitizer remarks on the threads that a fork leaves behind. */
    for (char line[256]; fgets(line, sizeof line, printed);)
        cr_assert(strstr(line, "was not suspended"), "%s", line);
    fclose(printed);
}
