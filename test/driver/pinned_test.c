/* Pinned memory from huge pages, where the stand-in's controls or a made-up system are needed. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/backend/host_room.h"
#include "test/driver/reports.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* The headers of Linux 4.18 lack it. */
#endif

static void write_system_file(const char *name, const char *text)
{
    static char root[256];
    char path[512];
    if (!root[0]) {
        snprintf(root, sizeof root, "%s/systemXXXXXX", getenv("TEST_TMPDIR"));
        weir_system_root = mkdtemp(root);
    }
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static size_t peak_resident_bytes(void)
{
    struct rusage usage;
    assert_that(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_maxrss * KIB;
}

/* The stand-in registers at once, and touches no page. */
Test(pinned, s34_locked_bytes_are_close_to_those_requested)
{
    static const size_t sizes[] = {10 * GIB, 4 * GIB + 1};
    write_system_file("proc/meminfo", "MemAvailable: 67108864 kB\n");
    start_backend();
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        size_t before = fake_pinned_bytes();
        take(sizes[index], WEIR_PINNED);
        cr_assert_leq(fake_pinned_bytes() - before - sizes[index], 2 * MIB);
    }
    cr_assert_lt(peak_resident_bytes(), GIB);
    gpu_finish();
}

static size_t awaited_bytes;

static void await_resident_bytes(void)
{
    for (unsigned naps = 0; peak_resident_bytes() < awaited_bytes; naps++) {
        assert_that(naps < 20000);
        usleep(1000);
    }
}

Test(pinned, other_threads_take_pages_while_the_driver_registers)
{
    cpu_set_t allowed;
    weir_allocation first = start_with_huge_pages();
    cr_assert_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    if (CPU_COUNT(&allowed) < 2 || madvise(first.base, MIB, MADV_POPULATE_WRITE) != 0) {
        gpu_finish();
        cr_skip_test("it takes two processors and Linux 5.14");
    }
    awaited_bytes = peak_resident_bytes() + 48 * MIB;
    fake_set_hook("cuMemHostRegister_v2", await_resident_bytes);
    take_huge_pages(64 * MIB);
    cr_assert_geq(peak_resident_bytes(), awaited_bytes);
    gpu_finish();
}

static bool comes_from_the_driver(weir_allocation segment)
{
    uint64_t before = fake_call_count("cuMemHostAlloc");
    size_t pinned = fake_pinned_bytes();
    segment.kind = WEIR_PINNED;
    assert_ok(weir_driver.allocate(&segment));
    cr_assert_eq(fake_pinned_bytes(), pinned + segment.bytes);
    assert_ok(weir_driver.release(&segment));
    cr_assert(fake_pinned_bytes() == pinned && !is_mapped(segment.base));
    return fake_call_count("cuMemHostAlloc") > before;
}

Test(pinned, the_driver_serves_what_huge_pages_cannot)
{
    weir_allocation huge = {.bytes = 2 * MIB, .huge_pages = true};
    fake_gpu.devices = 2;
    start_with_huge_pages();
    cr_assert_not(comes_from_the_driver(huge));
    cr_assert(comes_from_the_driver((weir_allocation){.bytes = 2 * MIB}));
    cr_assert(comes_from_the_driver((weir_allocation){.bytes = MIB, .huge_pages = true}));
    cr_assert(comes_from_the_driver((weir_allocation){.bytes = 2 * MIB, .huge_pages = true, .write_combined = true}));
    fake_fail("cuMemHostRegister_v2", 1, 1, CUDA_ERROR_NOT_SUPPORTED);
    cr_assert(comes_from_the_driver(huge));
    fake_gpu.moves_registered_memory = true;
    cr_assert(comes_from_the_driver(huge));
    gpu_finish();
}

Test(pinned, pages_stay_mapped_for_as_long_as_the_driver_holds_them)
{
    weir_allocation segment = start_with_huge_pages();
    fake_fail("cuMemHostUnregister", 1, 1, CUDA_ERROR_UNKNOWN);
    assert_fails(weir_driver.release(&segment), WEIR_ERR_BACKEND, "cuMemHostUnregister");
    weir_driver.device_forget(0);
    cr_assert(is_mapped(segment.base));
    assert_cuda(cu.cuMemHostUnregister(segment.base));
    assert_ok(weir_driver.release(&segment));
    cr_assert_not(is_mapped(segment.base));
    gpu_finish();
}

Test(pinned, a_shutdown_after_a_reset_unmaps_the_pages)
{
    start_with_huge_pages();
    void *block = take_huge_pages(8 * MIB);
    gpu_reset_device();
    gpu_finish();
    cr_assert_not(is_mapped(block));
}

Test(pinned, more_than_the_host_has_is_refused_before_any_page_is_taken)
{
    void *ptr;
    write_system_file("proc/meminfo", "MemAvailable: 65536 kB\n");
    start_backend();
    size_t before = fake_pinned_bytes();
    assert_fails(weir_malloc(&ptr, 66 * MIB, WEIR_PINNED), WEIR_ERR_NO_MEMORY, "pinned");
    cr_assert_eq(fake_pinned_bytes(), before);
    take(60 * MIB, WEIR_PINNED);
    gpu_finish();
}

Test(pinned, the_hosts_room_is_the_least_that_the_machine_and_each_group_leave)
{
    cr_assert(weir_host_room() > 0 && weir_host_room() < SIZE_MAX);
    write_system_file("proc/meminfo", "MemAvailable:\n");
    cr_assert_eq(weir_host_room(), SIZE_MAX);
    write_system_file("proc/meminfo", "MemFree: 1 kB\nMemAvailable:     90 kB\nSwapFree:  10 kB\n");
    write_system_file("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n0::/job/step\n");
    write_system_file("sys/fs/cgroup/job/step/memory.max", "max\n");
    cr_assert_eq(weir_host_room(), 100 * KIB);
    write_system_file("sys/fs/cgroup/job/memory.max", "9000\n");
    write_system_file("sys/fs/cgroup/job/memory.current", "8000\n");
    write_system_file("sys/fs/cgroup/job/memory.stat", "file 7000\ninactive_file 300\nactive_file 40\n");
    cr_assert_eq(weir_host_room(), 1340);
    write_system_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "500\n");
    write_system_file("sys/fs/cgroup/memory/memory.usage_in_bytes", "600\n");
    cr_assert_eq(weir_host_room(), 0);
    write_system_file("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 150\n");
    cr_assert_eq(weir_host_room(), 50);
}

Test(pinned, a_percentage_is_of_the_lowest_limit_of_any_group)
{
    void *ptr;
    write_system_file("proc/self/cgroup", "4:memory:/docker/abc\n0::/job/step\n");
    write_system_file("sys/fs/cgroup/job/step/memory.max", "max\n");
    write_system_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    cr_assert_eq(weir_host_memory(), (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize());
    write_system_file("sys/fs/cgroup/job/memory.max", "134217728\n");
    cr_assert_eq(weir_host_memory(), 128 * MIB);
    write_system_file("sys/fs/cgroup/memory/docker/memory.limit_in_bytes", "67108864\n");
    assert_ok(weir_init("pinned.limit=50%"));
    assert_fails(weir_malloc(&ptr, 40 * MIB, WEIR_PINNED), WEIR_ERR_NO_MEMORY, "limit 32 MiB");
}
