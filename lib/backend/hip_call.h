/* hip_call.h: calls to the runtime that leave the thread's device, capture mode and last error alone.
 *
 * HIP has no layer below its last error. Before ROCm 7 every call overwrites it, even one that succeeds; from then on
 * only a failure does. So weir clears its own failures, unless that would hide one of the program's. */
#pragma once

#include "lib/backend/hip_loader.h"
#include "lib/backend/table.h"

/* Whether the program has an error pending that would outlive a successful call. */
WEIR_INLINE bool weir_hip_has_lasting_error(void)
{
    return weir_hip.version >= WEIR_HIP_VERSION(7, 0) && weir_hip.hipPeekAtLastError() != hipSuccess;
}

WEIR_INLINE hipError_t weir_hip_settle(hipError_t result, bool had_error)
{
    if (WEIR_UNLIKELY(result != hipSuccess) && !had_error)
        weir_hip.hipGetLastError();
    return result;
}

/* The result of one call. */
#define WEIR_HIP_RESULT(symbol, ...)                                                                                   \
    __extension__({                                                                                                    \
        bool had_error = weir_hip_has_lasting_error();                                                                 \
        weir_hip_settle(weir_hip.symbol(__VA_ARGS__), had_error);                                                      \
    })

/* Its status. */
#define WEIR_HIP(symbol, ...) weir_hip_status(WEIR_HIP_RESULT(symbol, __VA_ARGS__), #symbol)

/* Before ROCm 6.2 only NULL names the default stream. */
WEIR_INLINE hipStream_t weir_hip_stream(void *stream)
{
    return stream == WEIR_STREAM_LEGACY ? NULL : stream;
}

WEIR_INLINE bool weir_hip_is_real_stream(const void *stream)
{
    return stream && stream != WEIR_STREAM_LEGACY && stream != WEIR_STREAM_PER_THREAD;
}

weir_status weir_hip_current_device(int *device);

typedef struct {
    int device; /* To go back to, or WEIR_NO_DEVICE. */
    hipStreamCaptureMode mode;
    bool relaxed;
} weir_hip_scope;

weir_status weir_hip_make_current(int device, weir_hip_scope *scope);

/* That, and relaxes the capture mode so that no call ruins another stream's capture. It does not look for a reset. */
weir_status weir_hip_enter_unwatched(int device, weir_hip_scope *scope);

/* Undoes either, and passes `status` through. */
weir_status weir_hip_leave(weir_hip_scope *scope, weir_status status);
