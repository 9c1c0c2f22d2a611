/* launcher.h: what an MPI launcher or a batch system says about this process in its variables. */
#pragma once

#include <limits.h>

#include "lib/base/common.h"

/* 0 if none says. */
unsigned weir_launcher_rank(void);

/* 1 if none says. */
unsigned weir_launcher_ranks_on_node(void);

/* The most ranks on one device, if they are spread evenly. A rank may see fewer devices than the node gives its job. */
unsigned weir_launcher_ranks_per_device(int visible_devices);

/* Puts the process id for %p, the rank for %r and one sign for %%. False if the result is too long. */
bool weir_expand_file_name(const char *pattern, char name[PATH_MAX]);

/* Whether the pattern has %p or %r. */
bool weir_file_name_is_personal(const char *pattern);
