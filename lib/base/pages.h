/* pages.h: zeroed pages from the operating system, which cost nothing until they are touched. */
#pragma once

#include <stddef.h>

/* NULL if the system refuses. */
void *weir_pages_map(size_t bytes);
void weir_pages_unmap(void *base, size_t bytes);
