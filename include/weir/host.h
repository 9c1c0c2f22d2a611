/* Where weir's pageable memory comes from. */
#ifndef WEIR_HOST_H
#define WEIR_HOST_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Names the source of WEIR_HOST memory under the options in force: "jemalloc" or "system". It may load jemalloc.
 * @retval WEIR_ERR_BACKEND  The option host_allocator asks for jemalloc, and it cannot be had. */
WEIR_API weir_status weir_host_allocator_name(const char **name);

#ifdef __cplusplus
}
#endif

#endif
