/* claim.h: chooses the trace's file. All that it ever replaces is an earlier run's trace. */
#pragma once

#include <limits.h>

#include "lib/base/status.h"

enum {
    WEIR_TRACE_NAME_BYTES = PATH_MAX + 48
};

/* Opens an empty file, a pipe or a device, for appending. If another process has the name, it takes another and says
 * so on stderr. */
weir_status weir_trace_claim(const char *pattern, char name[WEIR_TRACE_NAME_BYTES], int *descriptor);

#define weir_fail_to_write_trace(name, cause)                                                                          \
    weir_fail(WEIR_ERR_CONFIG, "cannot write the trace '%.300s': %s", name, cause)
