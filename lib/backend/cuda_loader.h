/* cuda_loader.h: opens libcuda.so.1 and turns its results into statuses. */
#pragma once

#include "lib/backend/cuda_types.h"
#include "lib/base/common.h"

/* A function that the driver is too old for is NULL. */
typedef struct {
#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult(*symbol) parameters; // NOLINT(bugprone-macro-parentheses)
#include "lib/backend/cuda_calls.def"
#undef WEIR_CUDA_CALL
} weir_cuda_calls;

extern WEIR_HIDDEN weir_cuda_calls weir_cuda;

/* Loads and initialises the driver. It is never unloaded, since its threads outlive any handle. */
weir_status weir_cuda_load(int *device_count, bool *absent);

void weir_cuda_set_error(CUresult result, const char *call);

WEIR_INLINE weir_status weir_cuda_status(CUresult result, const char *call)
{
    if (WEIR_LIKELY(result == CUDA_SUCCESS))
        return WEIR_OK;
    weir_cuda_set_error(result, call);
    return WEIR_ERR_BACKEND;
}

#define WEIR_CUDA(symbol, ...) weir_cuda_status(weir_cuda.symbol(__VA_ARGS__), #symbol)

/* For an allocation, where "out of memory" is an answer and no failure. */
WEIR_INLINE weir_status weir_cuda_refusal(CUresult result, const char *call)
{
    return result == CUDA_ERROR_OUT_OF_MEMORY ? WEIR_OK : weir_cuda_status(result, call);
}

/* For a query, where "not ready" is an answer and no failure. */
WEIR_INLINE weir_status weir_cuda_progress(CUresult result, const char *call, bool *done)
{
    *done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? WEIR_OK : weir_cuda_status(result, call);
}
