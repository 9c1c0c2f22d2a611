/* cuda_pages.c: the driver's functions for virtual memory management. None needs a context, and none waits. */
#include "test/fake/cuda_state.h"

static CUresult valid_if(bool condition)
{
    return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool is_device(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id >= 0 && location.id < fake_gpu.devices;
}

static CUresult check_call(size_t bytes)
{
    CHECKED(fake_gpu.lacks_vmm ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS);
    CHECKED(cuda_disturb_captures(CUDA_UNLESS_RELAXED));
    return valid_if(bytes > 0 && bytes % MODEL_PAGE == 0);
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    CHECKED(valid_if(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED && is_device(properties->location)));
    return valid_if(!properties->allocFlags.gpuDirectRDMACapable || !fake_gpu.lacks_rdma);
}

static CUresult reserve(CUdeviceptr *address, size_t bytes)
{
    CHECKED(check_call(bytes));
    *address = model_reserve(bytes);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult create(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties)
{
    CHECKED(check_call(bytes));
    CHECKED(check_properties(properties));
    /* No other process can map these pages. UCX asks for that first, and then makes do with cuMemAlloc. */
    CHECKED(properties->requestedHandleTypes ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS);
    *handle = model_physical_create(properties->location.id, bytes);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult set_access(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *users, size_t count)
{
    const model_allocation *first = model_mapping_at(address);
    for (const CUmemAccessDesc *user = users; user < users + count; user++) {
        CHECKED(valid_if(is_device(user->location)));
        if (first && first->device != user->location.id && !cuda_are_peers(first->device, user->location.id))
            return CUDA_ERROR_INVALID_DEVICE;
        CHECKED(valid_if(model_set_access(address, bytes, user->location.id, user->flags != 0)));
    }
    return valid_if(count > 0);
}

static CUresult get_access(unsigned long long *flags, CUmemLocation user, CUdeviceptr address)
{
    const model_allocation *mapping = model_mapping_at(address);
    CHECKED(valid_if(mapping && is_device(user)));
    *flags = mapping->reachable_from[user.id] ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0;
    return CUDA_SUCCESS;
}

static CUresult get_properties(CUmemAllocationProp *properties, CUmemGenericAllocationHandle handle)
{
    *properties = (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                        .location = {CU_MEM_LOCATION_TYPE_DEVICE, model_physical_device(handle)}};
    return valid_if(is_device(properties->location));
}

/* `action` is a bool, and is evaluated only if the call is allowed. */
#define ATTEMPT(bytes, action) (check_call(bytes) ? check_call(bytes) : valid_if(action))

CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    (void)option;
    DRIVER_CALL((*bytes = fake_gpu.granularity ? fake_gpu.granularity : MODEL_PAGE, check_properties(properties)));
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr wish,
                             unsigned long long flags)
{
    (void)wish;
    DRIVER_CALL(alignment <= MODEL_PAGE && flags == 0 ? reserve(address, bytes) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    DRIVER_CALL(ATTEMPT(bytes, model_unreserve(address, bytes)));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
                     unsigned long long flags)
{
    DRIVER_CALL(flags == 0 ? create(handle, bytes, properties) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    DRIVER_CALL(ATTEMPT(MODEL_PAGE, model_physical_release(handle)));
}

PATCHABLE(cuMemMap);
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    DRIVER_CALL(ATTEMPT(bytes, offset == 0 && flags == 0 && model_map(address, bytes, handle)));
}

PATCHABLE(cuMemUnmap);
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    DRIVER_CALL(ATTEMPT(MODEL_PAGE, model_unmap(address, bytes)));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *users, size_t count)
{
    DRIVER_CALL(check_call(bytes) ? check_call(bytes) : set_access(address, bytes, users, count));
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *user, CUdeviceptr address)
{
    DRIVER_CALL(get_access(flags, *user, address));
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *ptr)
{
    DRIVER_CALL(valid_if((*handle = model_physical_retain((uintptr_t)ptr)) != 0));
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties, CUmemGenericAllocationHandle handle)
{
    DRIVER_CALL(get_properties(properties, handle));
}
