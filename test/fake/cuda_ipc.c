/* cuda_ipc.c: legacy IPC. As with the real driver, any address exports its whole allocation. */
#include "test/fake/cuda_state.h"

static CUresult open_handle(CUdeviceptr *address, const CUipcMemHandle *handle, bool counts_opens)
{
    CUcontext context;
    CUresult result = cuda_current(&context);
    if (result != CUDA_SUCCESS)
        return result;
    uintptr_t base = model_import(context->device, handle->reserved);
    CHECKED(base ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    model_allocation *opened = model_allocation_at(base);
    if (!counts_opens && opened->opens > 1) {
        model_close_import(base);
        return CUDA_ERROR_ALREADY_MAPPED;
    }
    opened->context = context;
    *address = base;
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    DRIVER_CALL(model_export(address, handle->reserved) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    (void)flags;
    DRIVER_CALL(open_handle(address, &handle, true));
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    (void)flags;
    DRIVER_CALL(open_handle(address, &handle, false));
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    DRIVER_CALL(model_close_import(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}
