/* cuda_ipc.c: legacy IPC. As with the real driver, any address exports its whole allocation. */
#include "test/fake/cuda_state.h"

static CUresult open_handle(CUdeviceptr *address, const CUipcMemHandle *handle)
{
    CUcontext context;
    CUresult result = cuda_current(&context);
    if (result != CUDA_SUCCESS)
        return result;
    *address = model_import(context->device, handle->reserved);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    DRIVER_CALL(model_export(address, handle->reserved) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    (void)flags;
    DRIVER_CALL(open_handle(address, &handle));
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    DRIVER_CALL(model_close_import(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}
