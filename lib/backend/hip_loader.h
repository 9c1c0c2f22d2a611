/* hip_loader.h: opens libamdhip64.so. */
#pragma once

#include "lib/backend/hip_types.h"
#include "lib/base/common.h"

/* A function that the runtime is too old for is NULL. */
typedef struct {
    int version;
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WEIR_HIP_CALL(symbol, since, result, parameters) result(*symbol) parameters;
#include "lib/backend/hip_calls.def"
#undef WEIR_HIP_CALL
} weir_hip_calls;

extern WEIR_HIDDEN weir_hip_calls weir_hip;

/* Loads and initialises the runtime. It is never unloaded, since its threads outlive any handle.
 * Unless it is `wanted` by name, a machine with no AMD kernel driver is spared the load. */
weir_status weir_hip_load(bool wanted, int *device_count, bool *absent);

void weir_hip_set_error(hipError_t result, const char *call);

WEIR_INLINE weir_status weir_hip_status(hipError_t result, const char *call)
{
    if (WEIR_LIKELY(result == hipSuccess))
        return WEIR_OK;
    weir_hip_set_error(result, call);
    return WEIR_ERR_BACKEND;
}
