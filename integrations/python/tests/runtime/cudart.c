/* cudart.c: enough of the CUDA runtime, over the stand-in driver, for PyTorch to allocate, copy and share tensors.
 *
 * It is preloaded ahead of the real runtime, which cannot start on the stand-in and so fails every other call.
 * The two libraries number their errors alike. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <string.h>

static _Thread_local cudaError_t last_error;
static _Thread_local int current_device;

static cudaError_t noted(CUresult result)
{
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

static CUresult bind_context(void)
{
    CUcontext context;
    CUresult result = cuInit(0);
    result = result ? result : cuDevicePrimaryCtxRetain(&context, current_device);
    return result ? result : cuCtxSetCurrent(context);
}

#define IN_CONTEXT(call) noted(bind_context() ? CUDA_ERROR_NO_DEVICE : (call))

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *text;
    (void)cuGetErrorString((CUresult)error, &text);
    return text;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    return noted(cuDriverGetVersion(version));
}

cudaError_t cudaGetDeviceCount(int *count)
{
    (void)cuInit(0);
    return noted(cuDeviceGetCount(count));
}

cudaError_t cudaGetDevice(int *device)
{
    *device = current_device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    current_device = device;
    return noted(bind_context());
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){.name = "Stand-in GPU", .major = 9, .multiProcessorCount = 1};
    return noted(cuDeviceTotalMem(&properties->totalGlobalMem, device));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    *least = 0;
    *greatest = -1;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return IN_CONTEXT(cuCtxSynchronize());
}

cudaError_t cudaMalloc(void **ptr, size_t bytes)
{
    return IN_CONTEXT(cuMemAlloc((CUdeviceptr *)ptr, bytes));
}

/* PyTorch counts on the wait, which the stand-in driver does not promise. */
cudaError_t cudaFree(void *ptr)
{
    cudaError_t error = cudaDeviceSynchronize();
    return error || !ptr ? error : noted(cuMemFree((uintptr_t)ptr));
}

cudaError_t cudaHostAlloc(void **ptr, size_t bytes, unsigned flags)
{
    return IN_CONTEXT(cuMemHostAlloc(ptr, bytes, flags));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    (void)kind;
    return IN_CONTEXT(cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, bytes, stream));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    (void)priority;
    return IN_CONTEXT(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return IN_CONTEXT(cuStreamSynchronize(stream));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    (void)stream;
    *status = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return IN_CONTEXT(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    return IN_CONTEXT(cuEventCreate(event, flags));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return IN_CONTEXT(cuEventRecord(event, stream));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return IN_CONTEXT(cuEventDestroy(event));
}

/* The stand-in knows no order between processes, so an event is complete before it leaves one. */
cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t *handle, cudaEvent_t event)
{
    *handle = (cudaIpcEventHandle_t){{0}};
    return IN_CONTEXT(cuEventSynchronize(event));
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t *event, cudaIpcEventHandle_t handle)
{
    (void)handle;
    return cudaEventCreateWithFlags(event, 0);
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *ptr)
{
    return IN_CONTEXT(cuIpcGetMemHandle((CUipcMemHandle *)handle, (uintptr_t)ptr));
}

cudaError_t cudaIpcOpenMemHandle(void **ptr, cudaIpcMemHandle_t handle, unsigned flags)
{
    CUipcMemHandle same;
    memcpy(&same, &handle, sizeof same);
    return IN_CONTEXT(cuIpcOpenMemHandle((CUdeviceptr *)ptr, same, flags));
}

cudaError_t cudaIpcCloseMemHandle(void *ptr)
{
    return IN_CONTEXT(cuIpcCloseMemHandle((uintptr_t)ptr));
}
