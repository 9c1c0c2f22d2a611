/* ucx.h: which callers are shown weir's segments in place of its blocks.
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
