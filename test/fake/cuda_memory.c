/* cuda_memory.c: the driver's functions that allocate, register and free memory at once. */
#include "test/fake/cuda_state.h"

model_allocation *cuda_allocation_at(uintptr_t address)
{
    model_allocation *found = model_allocation_at(address);
    return found && !found->is_freed ? found : NULL;
}

model_allocation *cuda_allocation_of_kind(uintptr_t address, size_t bytes, model_memory_kind kind)
{
    model_allocation *found = cuda_allocation_at(address);
    return found && found->kind == kind && bytes <= found->base + found->bytes - address ? found : NULL;
}

CUresult cuda_find_freeable(uintptr_t address, bool pinned, model_allocation **allocation)
{
    const model_allocation *found = *allocation = cuda_allocation_at(address);
    if (found && found->base == address && !found->is_mapping && !found->is_registered &&
        (found->kind == MODEL_PINNED) == pinned)
        return CUDA_SUCCESS;
    model_report("%p was freed, but is not the start of such an allocation", (void *)address);
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult begin_unsafe_call(CUcontext *context)
{
    CHECKED(cuda_current(context));
    return cuda_disturb_captures(CUDA_UNLESS_RELAXED);
}

static CUresult allocate(CUdeviceptr *address, size_t bytes, model_memory_kind kind)
{
    CUcontext context;
    CHECKED(begin_unsafe_call(&context));
    CHECKED(bytes > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    model_allocation *allocation = model_allocate(context->device, kind, bytes);
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation->context = context;
    allocation->syncs_memops = kind == MODEL_MANAGED;
    *address = allocation->base;
    return CUDA_SUCCESS;
}

/* The real driver waits here but does not promise to, so a free counts as a write by the host. Only the free of
 * a single byte counts as a wait: beside a capture the preload has no other, and a test on the GPU checks it. */
static void wait_and_free(model_allocation *allocation)
{
    model_access(allocation->base, allocation->bytes, true, -1, &model_host_clock);
    model_clock now = model_device_now(allocation->kind == MODEL_DEVICE ? allocation->device : -1);
    (allocation->bytes == 1 ? model_host_wait : model_finish)(&now);
    model_free(allocation);
}

static CUresult release(uintptr_t address, bool pinned)
{
    CUcontext context;
    model_allocation *allocation;
    CHECKED(begin_unsafe_call(&context));
    CHECKED(cuda_find_freeable(address, pinned, &allocation));
    cuda_leave_pool(allocation);
    if (allocation->is_ordered)
        model_free(allocation);
    else
        wait_and_free(allocation);
    return CUDA_SUCCESS;
}

static CUresult register_memory(char *ptr, size_t bytes, unsigned flags)
{
    CUcontext context;
    CHECKED(begin_unsafe_call(&context));
    for (const model_allocation *other = model_allocations(); other; other = other->next) {
        if (other->base < (uintptr_t)ptr + bytes && (uintptr_t)ptr < other->base + other->bytes)
            return other->is_registered ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    }
    CHECKED(ptr && bytes > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    model_allocation *allocation = model_register(context->device, ptr, bytes);
    allocation->context = context;
    allocation->flags = flags;
    return CUDA_SUCCESS;
}

static CUresult unregister_memory(uintptr_t address)
{
    CUcontext context;
    CHECKED(begin_unsafe_call(&context));
    model_allocation *allocation = model_allocation_at(address);
    if (!allocation || !allocation->is_registered || allocation->base != address)
        return allocation ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    wait_and_free(allocation);
    return CUDA_SUCCESS;
}

static CUresult get_info(size_t *free_bytes, size_t *total)
{
    CUcontext context;
    CUresult result = cuda_current(&context);
    if (result == CUDA_SUCCESS) {
        *total = fake_gpu.capacity;
        *free_bytes = *total - model_used_bytes(context->device);
    }
    return result;
}

static CUresult allocate_pinned(void **ptr, size_t bytes, unsigned flags)
{
    CUdeviceptr address = 0;
    CUresult result = allocate(&address, bytes, MODEL_PINNED);
    *ptr = (void *)(uintptr_t)address;
    if (result == CUDA_SUCCESS)
        model_allocation_at(address)->flags = flags;
    return result;
}

static CUresult allocate_array(CUarray *array, size_t bytes)
{
    CUdeviceptr address = 0;
    CHECKED(allocate(&address, bytes, MODEL_DEVICE));
    *array = (CUarray)(uintptr_t)address;
    return CUDA_SUCCESS;
}

static CUresult describe_pinned(void *ptr, CUdeviceptr *address, unsigned *flags)
{
    const model_allocation *found = cuda_allocation_of_kind((uintptr_t)ptr, 1, MODEL_PINNED);
    *address = (uintptr_t)ptr;
    *flags = found ? found->flags : 0;
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *ptr, unsigned flags)
{
    DRIVER_CALL(describe_pinned(ptr, address, &flags));
}

CUresult cuMemHostGetFlags(unsigned *flags, void *ptr)
{
    CUdeviceptr address;
    DRIVER_CALL(describe_pinned(ptr, &address, flags));
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total)
{
    DRIVER_CALL(get_info(free_bytes, total));
}

PATCHABLE(cuMemAlloc_v2);
CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    DRIVER_CALL(allocate(address, bytes, MODEL_DEVICE));
}

PATCHABLE(cuMemAllocManaged);
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    bool valid = flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST;
    DRIVER_CALL(valid ? allocate(address, bytes, MODEL_MANAGED) : CUDA_ERROR_INVALID_VALUE);
}

PATCHABLE(cuMemAllocPitch_v2);
CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element_bytes)
{
    bool valid = element_bytes == 4 || element_bytes == 8 || element_bytes == 16;
    *pitch = (width + 511) / 512 * 512;
    DRIVER_CALL(valid ? allocate(address, *pitch * height, MODEL_DEVICE) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemAllocHost_v2(void **ptr, size_t bytes)
{
    DRIVER_CALL(allocate_pinned(ptr, bytes, 0));
}

CUresult cuMemHostAlloc(void **ptr, size_t bytes, unsigned flags)
{
    DRIVER_CALL(allocate_pinned(ptr, bytes, flags));
}

PATCHABLE(cuMemFree_v2);
CUresult cuMemFree_v2(CUdeviceptr address)
{
    DRIVER_CALL(release(address, false));
}

PATCHABLE(cuMemFreeHost);
CUresult cuMemFreeHost(void *ptr)
{
    DRIVER_CALL(release((uintptr_t)ptr, true));
}

CUresult cuMemHostRegister_v2(void *ptr, size_t bytes, unsigned flags)
{
    DRIVER_CALL(register_memory(ptr, bytes, flags));
}

CUresult cuMemHostUnregister(void *ptr)
{
    DRIVER_CALL(unregister_memory((uintptr_t)ptr));
}

/* An array is only so much device memory, at a byte for each channel. */
CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    size_t bytes = shape->Width * (shape->Height ? shape->Height : 1) * shape->NumChannels;
    DRIVER_CALL(allocate_array(array, bytes));
}

CUresult cuArrayDestroy(CUarray array)
{
    DRIVER_CALL(release((uintptr_t)array, false));
}
