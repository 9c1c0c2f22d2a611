/* jemalloc.h: pageable memory from an arena of weir's own in jemalloc 5. The process's malloc is never replaced.
 *
 * jemalloc is looked for once, when first wanted. It and the arena then stay for the life of the process. */
#pragma once

#include "lib/config/options.h"

/* Whether this value of the option host_allocator leads to jemalloc. It fails only for one that insists. */
weir_status weir_jemalloc_choose(size_t option, bool *chosen);

/* Only after jemalloc was chosen. The memory is page-aligned, and NULL if there is none. */
void *weir_jemalloc_allocate(size_t bytes);
void weir_jemalloc_release(void *base);
