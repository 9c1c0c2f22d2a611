/* DBCSR's memory functions on the stand-in driver, which reports any two accesses that are not ordered. */
#include <string.h>

#include "integrations/dbcsr/include/weir/dbcsr.h"
#include "test/support/gpu.h"

/* It needs criterion.h first. */
#include <criterion/redirect.h>

/* A whole segment, so that nothing else could serve the next request. */
#define BLOCK (4 * MIB)

#define assert_zero(call) cr_assert_eq((call), 0, "%s", weir_last_error())

#define OLDER(name) extern __typeof__(c_dbcsr_##name) name // NOLINT(bugprone-macro-parentheses)
OLDER(acc_dev_mem_allocate);
OLDER(acc_dev_mem_deallocate);
OLDER(acc_dev_mem_set_ptr);
OLDER(acc_host_mem_allocate);
OLDER(acc_host_mem_deallocate);
OLDER(acc_memcpy_h2d);
OLDER(acc_memcpy_d2h);
OLDER(acc_memcpy_d2d);
OLDER(acc_memset_zero);

static void *device_block(void)
{
    void *ptr;
    assert_zero(c_dbcsr_acc_dev_mem_allocate(&ptr, BLOCK));
    cr_assert_eq(info_of(ptr).kind, WEIR_DEVICE);
    return ptr;
}

static void *host_block(void *stream)
{
    void *ptr;
    assert_zero(c_dbcsr_acc_host_mem_allocate(&ptr, BLOCK, &stream));
    cr_assert_eq(info_of(ptr).kind, WEIR_PINNED);
    return ptr;
}

Test(dbcsr, work_queues_on_the_stream_that_the_argument_points_to)
{
    gpu_start(NULL);
    void *stream = gpu_stream(), *input = host_block(stream), *output = host_block(stream);
    char *first = device_block(), *second = device_block();
    host_fill(input, BLOCK, 7);

    /* A call on any other stream would race with one of these fills. */
    gpu_gate *gate = gpu_stall(stream);
    gpu_fill(stream, first, BLOCK, 1);
    gpu_fill(stream, second, BLOCK, 2);
    assert_zero(c_dbcsr_acc_memcpy_h2d(input, first, BLOCK, &stream));
    assert_zero(c_dbcsr_acc_memcpy_d2d(first, second, BLOCK, &stream));
    assert_zero(c_dbcsr_acc_memset_zero(second, MIB, 2 * MIB, &stream));
    assert_zero(c_dbcsr_acc_memcpy_d2h(second, output, BLOCK, &stream));
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_open(gate);
    gpu_synchronize_stream(stream);

    host_expect(output, MIB, 7);
    host_expect((char *)output + MIB, 2 * MIB, 0);
    host_expect((char *)output + 3 * MIB, MIB, 7);
    gpu_finish();
}

Test(dbcsr, older_names_with_no_stream_finish_before_they_return)
{
    gpu_start(NULL);
    void *host, *device, *half;
    assert_zero(acc_host_mem_allocate(&host, 2 * MIB, NULL));
    assert_zero(acc_dev_mem_allocate(&device, 2 * MIB));
    assert_zero(acc_dev_mem_set_ptr(&half, device, MIB));
    cr_assert_eq(half, (char *)device + MIB);

    host_fill(host, 2 * MIB, 5);
    assert_zero(acc_memcpy_h2d(host, device, MIB, NULL));
    assert_zero(acc_memcpy_d2d(device, half, MIB, NULL));
    assert_zero(acc_memset_zero(device, 0, MIB, NULL));
    void *other = gpu_stream();
    gpu_expect(other, device, MIB, 0);
    host_fill(host, 2 * MIB, 6);
    assert_zero(acc_memcpy_d2h(device, host, 2 * MIB, NULL));
    host_expect(host, MIB, 0);
    host_expect((char *)host + MIB, MIB, 5);

    assert_zero(acc_dev_mem_deallocate(device));
    assert_zero(acc_host_mem_deallocate(host, NULL));
    assert_stat("device.live_bytes", 0);
    assert_stat("pinned.live_bytes", 0);
    gpu_finish();
}

Test(dbcsr, a_device_block_is_reused_only_after_every_stream_is_done_with_it)
{
    gpu_start("device.limit=4MiB");
    void *busy = gpu_stream(), *block = device_block();
    gpu_gate *gate = gpu_stall(busy);
    gpu_fill(busy, block, BLOCK, 1);
    assert_zero(c_dbcsr_acc_dev_mem_deallocate(block));
    cr_assert_not(gpu_host_waited_for(gate));

    cr_assert_eq(device_block(), block);
    cr_assert(gpu_host_waited_for(gate));
    gpu_fill(gpu_stream(), block, BLOCK, 2);
    gpu_finish();
}

Test(dbcsr, a_host_block_outlasts_a_copy_on_another_stream_than_its_own)
{
    gpu_start("pinned.limit=4MiB");
    void *own = gpu_stream(), *other = gpu_stream(), *host = host_block(own), *device = device_block();
    host_fill(host, BLOCK, 1);
    gpu_stall(other);
    assert_zero(c_dbcsr_acc_memcpy_h2d(host, device, BLOCK, &other));
    assert_zero(c_dbcsr_acc_host_mem_deallocate(host, &own));

    cr_assert_eq(host_block(own), host);
    host_fill(host, BLOCK, 2);
    gpu_expect(other, device, BLOCK, 1);
    gpu_finish();
}

Test(dbcsr, idle_memory_counts_as_free)
{
    gpu_start(NULL);
    size_t before, during, after, total;
    assert_zero(c_dbcsr_acc_dev_mem_info(&before, &total));
    void *block = device_block();
    assert_zero(c_dbcsr_acc_dev_mem_info(&during, &total));
    assert_zero(c_dbcsr_acc_dev_mem_deallocate(block));
    assert_zero(c_dbcsr_acc_dev_mem_info(&after, &total));
    assert_stat("device.held_bytes", BLOCK);
    cr_assert(during == before - BLOCK && after == before && after <= total);
    gpu_finish();
}

Test(dbcsr, a_failure_is_returned_and_its_cause_printed, .init = cr_redirect_stderr)
{
    gpu_start("device.limit=4MiB");
    void *block = device_block(), *refused = &refused;
    cr_assert_eq(c_dbcsr_acc_dev_mem_allocate(&refused, BLOCK), WEIR_ERR_NO_MEMORY);
    cr_assert_null(refused);
    cr_assert_eq(c_dbcsr_acc_dev_mem_deallocate((char *)block + 256), WEIR_ERR_NOT_OWNED);
    cr_assert_eq(c_dbcsr_acc_memset_zero(block, MIB, BLOCK, NULL), WEIR_ERR_INVALID);
    cr_assert_eq(c_dbcsr_acc_memset_zero(NULL, MIB, MIB, NULL), WEIR_ERR_INVALID);
    assert_zero(c_dbcsr_acc_dev_mem_deallocate(NULL));

    char printed[4096] = "";
    fclose(stderr);
    cr_assert_gt(fread(printed, 1, sizeof printed - 1, cr_get_redirected_stderr()), 0);
    cr_assert(strstr(printed, "raise device.limit"), "%s", printed);
    gpu_finish();
}
