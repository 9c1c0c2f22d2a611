/* hip_ipc.c: legacy IPC. As with the real runtime, any address exports its whole allocation. */
#include "test/fake/hip/hip_state.h"

typedef struct {
    char reserved[64];
} hipIpcMemHandle_t;

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *ptr);
hipError_t hipIpcOpenMemHandle(void **ptr, hipIpcMemHandle_t handle, unsigned flags);
hipError_t hipIpcCloseMemHandle(void *ptr);

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *ptr)
{
    RUNTIME_CALL(model_export((uintptr_t)ptr, handle->reserved) ? hipSuccess : hipErrorInvalidValue);
}

hipError_t hipIpcOpenMemHandle(void **ptr, hipIpcMemHandle_t handle, unsigned flags)
{
    RUNTIME_CALL(flags == 1 && (*ptr = (void *)model_import(hip_device, handle.reserved)) ? hipSuccess
                                                                                          : hipErrorInvalidValue);
}

hipError_t hipIpcCloseMemHandle(void *ptr)
{
    RUNTIME_CALL(model_close_import((uintptr_t)ptr) ? hipSuccess : hipErrorInvalidValue);
}
