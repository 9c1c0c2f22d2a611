/* Pinned memory from huge pages. */
#include <sys/wait.h>
#include <unistd.h>

#include "test/driver/shared.h"

Test(facts, registered_pages_answer_queries_as_the_drivers_own_do)
{
    weir_allocation segments[] = {start_with_huge_pages(), new_segment(4 * MIB + 256, false)};
    unsigned flags[2];
    cr_assert_not(is_registered(segments[1].base));
    for (size_t index = 0; index < 2; index++) {
        char *base = segments[index].base;
        weir_allocation answer;
        void *on_device;
        assert_ok(weir_driver.query_pointer(base + 4 * MIB, &answer));
        cr_expect(answer.kind == WEIR_PINNED && answer.device == 0 && answer.base == base);
        cr_expect_eq(answer.bytes, 4 * MIB + 256);
        assert_ok(weir_driver.device_pointer(0, base + MIB, &on_device));
        cr_expect_eq(on_device, base + MIB);
        assert_cuda(cu.cuMemHostGetFlags(&flags[index], base + MIB));
        gpu_fill(NULL, base, 4 * MIB + 256, 9);
        gpu_synchronize();
        host_expect(base, 4 * MIB + 256, 9);
    }
    cr_expect_eq(flags[0], flags[1]);
    gpu_finish();
}

Test(facts, a_release_of_registered_pages_waits_and_unmaps_them)
{
    weir_allocation segment = start_with_huge_pages();
    gpu_gate *gate = gpu_stall(gpu_stream());
    assert_ok(weir_driver.release(&segment));
    cr_expect(gpu_host_waited_for(gate));
    cr_expect(!is_mapped(segment.base) && !is_mapped((char *)segment.base + 4 * MIB));
    gpu_finish();
}

Test(facts, a_reset_ends_a_registration_and_forgetting_unmaps_the_pages)
{
    start_with_huge_pages();
    void *block = take_huge_pages(8 * MIB);
    cr_assert(is_registered(block));
    gpu_reset_device();
    cr_assert(is_mapped(block));
    assert_ok(weir_device_forget(0));
    cr_assert_not(is_mapped(block));
    gpu_finish();
}

Test(facts, a_fork_does_not_part_the_host_from_the_device)
{
    int status;
    weir_allocation segment = start_with_huge_pages();
    host_fill(segment.base, MIB, 1);
    pid_t child = fork();
    if (child == 0) {
        usleep(20000);
        _exit(is_mapped(segment.base));
    }
    host_fill(segment.base, MIB, 2);
    gpu_expect(NULL, segment.base, MIB, 2);
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    gpu_finish();
}
