/* cuda_ipc.c: legacy IPC. As with the real driver, any address exports its whole allocation. */
#include <string.h>

#include "test/fake/cuda_state.h"

static CUresult get_handle(CUipcMemHandle *handle, CUdeviceptr address)
{
    model_allocation *allocation = model_allocation_at(address);
    if (!allocation || allocation->kind != MODEL_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    model_share share = model_export(allocation);
    memset(handle, fake_gpu.fills_ipc_handles ? 0xFF : 0, sizeof *handle);
    memcpy(handle, &share, sizeof share);
    return CUDA_SUCCESS;
}

static CUresult open_handle(CUdeviceptr *address, const CUipcMemHandle *handle)
{
    CUcontext context;
    CUresult result = cuda_current(&context);
    model_share share;
    memcpy(&share, handle, sizeof share);
    const model_allocation *allocation = result == CUDA_SUCCESS ? model_import(context->device, share) : NULL;
    if (allocation)
        *address = allocation->base;
    return allocation || result ? result : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    DRIVER_CALL(get_handle(handle, address));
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
