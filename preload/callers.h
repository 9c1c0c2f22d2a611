/* callers.h: which callers cache what they are told about memory, and so need answers of their own.
 *
 * A library that caches mappings and registrations must be told of the same objects whose end it can see. MPICH watches
 * the program's frees, and Open MPI compares handles or ids at each use, so they get blocks. UCX patches the driver
 * itself, and so sees only segments come and go. If it is set to reroute the program's calls instead, it sees blocks.
 */
#pragma once

#include <stdbool.h>

/* Whether the code at `caller` is UCX's, and UCX patches the driver. */
bool preload_sees_segments(const void *caller);

/* The same for the part that does the patching, which must find the vendor's own functions. */
bool preload_is_ucx_patcher(const void *caller);

/* Whether the code at `caller` may be Open MPI's, which takes equal IPC handles to mean equal address ranges. */
bool preload_compares_handles(const void *caller);
