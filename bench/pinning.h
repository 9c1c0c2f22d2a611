/* pinning.h: one large pinned block on huge pages from an empty pool, beside the vendor's call. It needs a GPU. */
#pragma once

#include <stddef.h>

typedef struct {
    double allocate_ns;
    double release_ns;
    double bandwidth[2]; /* In GB/s: to the host, and to the device. */
} pinning_figures;

typedef struct {
    size_t bytes;
    size_t odd_held_bytes; /* What weir holds for one byte more than that. */
    pinning_figures weir;
    pinning_figures vendor;
} pinning_result;

pinning_result pinning_run(const char *conf, size_t bytes);
