#include "lib/backend/hip_call.h"

#include "lib/base/status.h"

/* This fails only after a fault, which stays the last error anyway. */
weir_status weir_hip_current_device(int *device)
{
    return weir_hip_status(weir_hip.hipGetDevice(device), "hipGetDevice");
}

weir_status weir_hip_make_current(int device, weir_hip_scope *scope)
{
    int current;
    *scope = (weir_hip_scope){.device = WEIR_NO_DEVICE};
    WEIR_TRY(weir_hip_current_device(&current));
    if (current != device) {
        WEIR_TRY(WEIR_HIP(hipSetDevice, device));
        scope->device = current;
    }
    return WEIR_OK;
}

weir_status weir_hip_enter_unwatched(int device, weir_hip_scope *scope)
{
    WEIR_TRY(weir_hip_make_current(device, scope));
    scope->mode = hipStreamCaptureModeRelaxed;
    weir_status status = WEIR_HIP(hipThreadExchangeStreamCaptureMode, &scope->mode);
    scope->relaxed = status == WEIR_OK;
    return scope->relaxed ? WEIR_OK : weir_hip_leave(scope, status);
}

weir_status weir_hip_leave(weir_hip_scope *scope, weir_status status)
{
    if (scope->relaxed)
        weir_hip.hipThreadExchangeStreamCaptureMode(&scope->mode);
    if (scope->device != WEIR_NO_DEVICE)
        weir_hip.hipSetDevice(scope->device);
    return status;
}
