/* cuda_devices.c: the driver's functions for devices and contexts. */
#include <stdio.h>

#include "test/fake/cuda_state.h"

enum {
    MAX_DEPTH = 8,
    MAX_OWN_CONTEXTS = 4
};

static bool initialised;
static uint64_t last_context_id;
static struct CUctx_st primaries[MODEL_MAX_DEVICES];
static struct CUctx_st own_contexts[MAX_OWN_CONTEXTS];
static size_t own_context_count;
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local size_t depth;

static CUcontext top(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static CUresult check_context(CUcontext context)
{
    if (!initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return context->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuda_current(CUcontext *context)
{
    *context = top();
    return check_context(*context);
}

CUresult cuda_require_version(int version)
{
    if (fake_gpu.version >= version)
        return CUDA_SUCCESS;
    model_report("a function of CUDA %d was called on a driver of CUDA %d", version, fake_gpu.version);
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuda_check_device(CUdevice device)
{
    if (!initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < fake_gpu.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static void activate(CUcontext context, int device)
{
    context->device = device;
    context->active = true;
    context->id = ++last_context_id;
    context->legacy = (struct CUstream_st){.queue = model_queue_open(device, false, true), .context = context};
}

static CUresult destroy(CUcontext context)
{
    if (!context->active)
        return CUDA_SUCCESS;
    model_clock now = model_device_now(context->device);
    model_host_wait(&now);
    cuda_drop_streams_and_events(context);
    model_free_device(context->device);
    context->legacy.queue->open = false;
    context->active = false;
    return CUDA_SUCCESS;
}

static CUresult retain(CUcontext *context, CUdevice device)
{
    *context = &primaries[device];
    if (!(*context)->active)
        activate(*context, device);
    (*context)->references++;
    return CUDA_SUCCESS;
}

static CUresult release(CUcontext context)
{
    if (context->references == 0) {
        model_report("a primary context was released more often than it was retained");
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    return --context->references == 0 ? destroy(context) : CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    if (!context || depth == MAX_DEPTH)
        return CUDA_ERROR_INVALID_VALUE;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

static CUresult create(CUcontext *context, CUdevice device)
{
    if (own_context_count == MAX_OWN_CONTEXTS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *context = &own_contexts[own_context_count++];
    activate(*context, device);
    return push(*context);
}

static CUresult synchronize(void)
{
    CUresult result = check_context(top());
    result = result ? result : cuda_disturb_captures(CUDA_ALWAYS);
    if (result == CUDA_SUCCESS) {
        model_clock now = model_device_now(top()->device);
        model_host_wait(&now);
        cuda_release_pool_excess();
    }
    return result;
}

static int attribute_of(CUdevice device, CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return 9; /* UCX takes an unknown GPU to be slow, and then copies through the host. */
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        return !fake_gpu.lacks_vmm;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
        return !fake_gpu.lacks_rdma;
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
        return !fake_gpu.moves_registered_memory || device + 1 < fake_gpu.devices;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        return !fake_gpu.lacks_concurrent_access;
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
        return !fake_gpu.lacks_stream_values;
    default:
        return attribute == CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED;
    }
}

CUresult cuInit(unsigned flags)
{
    (void)flags;
    DRIVER_CALL((initialised = fake_gpu.devices > 0) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE);
}

CUresult cuDriverGetVersion(int *version)
{
    DRIVER_CALL((*version = fake_gpu.version, CUDA_SUCCESS));
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    static _Thread_local char buffer[40];
    snprintf(buffer, sizeof buffer, "error %u of the stand-in", error);
    *text = buffer;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(0), *count = fake_gpu.devices));
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(ordinal), *device = ordinal));
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), snprintf(name, (size_t)length, "Stand-in GPU %d", device)));
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device),
                         snprintf(uuid->bytes, sizeof uuid->bytes, "stand-in %06d", device % MODEL_MAX_DEVICES)));
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), *bytes = fake_gpu.capacity));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), *value = attribute_of(device, attribute)));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), retain(context, device)));
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    DRIVER_CALL(cuda_check_device(device) ? cuda_check_device(device) : release(&primaries[device]));
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), destroy(&primaries[device])));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), (*flags = 0, *active = primaries[device].active)));
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    (void)flags;
    DRIVER_CALL(cuda_check_device(device) ? cuda_check_device(device) : create(context, device));
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(0), *context = top()));
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    DRIVER_CALL((depth -= depth > 0, context ? push(context) : CUDA_SUCCESS));
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    DRIVER_CALL(push(context));
}

/* Nobody could recover from a failure of this, so none is injected. */
CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = top();
    depth--;
    return CUDA_SUCCESS;
}

/* This works on a context that was reset. */
CUresult cuCtxGetDevice(CUdevice *device)
{
    DRIVER_CALL(top() ? (*device = top()->device, CUDA_SUCCESS) : CUDA_ERROR_INVALID_CONTEXT);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    context = context ? context : top();
    DRIVER_CALL(cuda_require_version(12000) ? CUDA_ERROR_NOT_FOUND
                                            : IF_VALID(check_context(context), *id = context->id));
}

/* No flag changes the model. */
CUresult cuCtxSetFlags(unsigned flags)
{
    (void)flags;
    DRIVER_CALL(check_context(top()));
}

CUresult cuCtxSynchronize(void)
{
    DRIVER_CALL(synchronize());
}
