/* pages.h: zeroed pages from the operating system, which cost nothing until they are touched. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* NULL if the system refuses. */
void *weir_pages_map(size_t bytes);

/* Makes `*base`, which may be NULL with no bytes, hold at least `needed`. False if the system refuses. */
bool weir_pages_grow(void **base, size_t *bytes, size_t needed);

void weir_pages_unmap(void *base, size_t bytes);
