/* sort.h: as qsort, but it leaves malloc alone, which an exit may have interrupted. */
#pragma once

#include <stddef.h>

void weir_sort(void *rows, size_t count, size_t size, int (*compare)(const void *, const void *));
