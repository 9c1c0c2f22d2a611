#include "lib/backend/numa.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_NODES = 1024,
    WORD_BITS = sizeof(unsigned long) * CHAR_BIT
};

const char *weir_pci_folder = "/sys/bus/pci/devices";

/* Negative if it is not known. */
static long node_of(const char *bus_id)
{
    char name[32] = "";
    char path[PATH_MAX];
    char text[16] = "";
    for (size_t index = 0; bus_id[index] && index + 1 < sizeof name; index++)
        name[index] = (char)tolower((unsigned char)bus_id[index]);
    snprintf(path, sizeof path, "%s/%s/numa_node", weir_pci_folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    return length > 0 && isdigit((unsigned char)text[0]) ? strtol(text, NULL, 10) : -1;
}

bool weir_numa_prefer(const char *bus_id)
{
    int policy = MPOL_DEFAULT;
    long node = node_of(bus_id);
    if (node < 0 || node >= MAX_NODES || syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) != 0 ||
        policy != MPOL_DEFAULT)
        return false;
    unsigned long nodes[MAX_NODES / WORD_BITS] = {0};
    nodes[node / WORD_BITS] = 1UL << (node % WORD_BITS);
    /* The kernel reads one bit fewer than it is told. */
    return syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes, MAX_NODES + 1UL) == 0;
}

void weir_numa_restore(void)
{
    syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0UL);
}
