/* queries.h: times queries of interior pointers to weir's blocks. */
#pragma once

#include <stddef.h>

/* The wall time over one thread's calls. */
typedef struct {
    double kind_ns;
    double info_ns;
    double vendor_ns; /* 0 with no GPU. */
} query_result;

query_result queries_run(const char *conf, size_t threads);
