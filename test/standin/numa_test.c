/* Where pinned memory goes, judged by the thread's policy inside the driver's allocation. Every machine has a node 0.
 */
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/backend/numa.h"
#include "test/fake/fake.h"
#include "test/support/gpu.h"

enum {
    NODE_BITS = 1024
};

static int policy;
static unsigned long nodes[NODE_BITS / 64];

static void read_policy(void)
{
    policy = -1;
    syscall(SYS_get_mempolicy, &policy, nodes, (unsigned long)NODE_BITS, NULL, 0UL);
}

static bool set_policy(int mode)
{
    unsigned long node_0 = 1;
    return syscall(SYS_set_mempolicy, mode, mode == MPOL_DEFAULT ? NULL : &node_0, 64UL) == 0;
}

/* The system says this of device 1, and nothing of device 0. */
static void describe_device_1(const char *node)
{
    char path[512];
    snprintf(path, sizeof path, "%s/fa4e:a1:00.0", weir_pci_folder);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/fa4e:a1:00.0/numa_node", weir_pci_folder);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(node, file) >= 0 && fclose(file) == 0);
}

static int policy_in_allocation(int device)
{
    gpu_use_device(device);
    policy = -1;
    fake_set_hook("cuMemHostAlloc", read_policy);
    take(4 * MIB, WEIR_PINNED);
    fake_set_hook(NULL, NULL);
    return policy;
}

Test(numa, pinned_memory_prefers_the_node_of_its_device)
{
    if (!set_policy(MPOL_DEFAULT))
        cr_skip_test("this system does not let a thread set its NUMA policy");
    weir_pci_folder = getenv("TEST_TMPDIR");
    fake_gpu.devices = 2;
    gpu_start(NULL);
    describe_device_1("0\n");
    cr_assert(policy_in_allocation(1) == MPOL_PREFERRED && nodes[0] == 1);
    read_policy();
    cr_assert_eq(policy, MPOL_DEFAULT, "the thread's policy was not restored");
    cr_assert_eq(policy_in_allocation(0), MPOL_DEFAULT);

    cr_assert(set_policy(MPOL_BIND));
    cr_assert_eq(policy_in_allocation(1), MPOL_BIND);
    read_policy();
    cr_assert(policy == MPOL_BIND && set_policy(MPOL_DEFAULT));

    const char *useless[] = {"-1\n", "", "none\n", "1023\n", "99999999999\n"};
    for (size_t index = 0; index < COUNT_OF(useless); index++) {
        describe_device_1(useless[index]);
        cr_assert_eq(policy_in_allocation(1), MPOL_DEFAULT);
    }
    gpu_finish();
}
