/* hip_call.h: calls to the runtime that leave the thread's device, capture mode and last error alone.
 *
 * HIP has no layer below its last error. Before ROCm 7 every call overwrites it, even one that succeeds; from then on
 * only a failure does. So weir clears its own failures, unless that would hide one of the program's. */
#pragma once

#include "lib/backend/backend.h"
#include "lib/backend/hip_loader.h"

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

/* Makes the device current, and relaxes the capture mode so that no call ruins another stream's capture. */
weir_status weir_hip_enter(int device, weir_hip_scope *scope);

/* The same with no look for a reset, which is only for placing the canary. */
weir_status weir_hip_enter_unwatched(int device, weir_hip_scope *scope);

/* For a call that only names a stream and is safe during captures. Only a default stream needs its device current. */
weir_status weir_hip_enter_stream(int device, const void *stream, weir_hip_scope *scope);

/* Undoes any of these, and passes `status` through. */
weir_status weir_hip_leave(weir_hip_scope *scope, weir_status status);

/* The status of one call, made on the device. */
#define WEIR_HIP_ON(device, symbol, ...)                                                                               \
    __extension__({                                                                                                    \
        weir_hip_scope call_scope;                                                                                     \
        weir_status entered = weir_hip_enter((device), &call_scope);                                                   \
        entered == WEIR_OK ? weir_hip_leave(&call_scope, WEIR_HIP(symbol, __VA_ARGS__)) : entered;                     \
    })
