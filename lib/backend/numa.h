/* numa.h: steers the pages that a driver takes for this thread to the NUMA node nearest a device. */
#pragma once

#include "lib/base/common.h"

/* Where the system describes PCI devices. Only tests change it. */
extern WEIR_HIDDEN const char *weir_pci_folder;

/* `bus_id` is as in "0000:3B:00.0". False if nothing changed: the system names no node, forbids the change, or the
 * thread has a policy of its own, such as numactl's. A full node is no failure, since others then serve. */
bool weir_numa_prefer(const char *bus_id);

/* Undoes a weir_numa_prefer that was true. */
void weir_numa_restore(void);
