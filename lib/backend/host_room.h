/* host_room.h: how much memory the process may have, and how much more it can lock before the system would kill
 * something for it. */
#pragma once

#include "lib/base/common.h"

/* What comes before /proc and /sys. Only tests change it. */
extern WEIR_HIDDEN const char *weir_system_root;

/* The machine's memory, or the lowest limit of the process's control groups. */
size_t weir_host_memory(void);

/* The least that the machine and the process's control groups leave, counting caches that can be dropped and the
 * machine's swap. SIZE_MAX if the system does not say. */
size_t weir_host_room(void);
