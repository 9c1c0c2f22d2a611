/* cuda_pointers.c: the driver's functions that describe an address. */
#include "test/fake/cuda_state.h"

/* What is said of an address that the driver does not know. */
static const model_allocation unknown = {.device = CU_DEVICE_INVALID};

static void describe(void *value, CUpointer_attribute name, const model_allocation *found, CUdeviceptr address)
{
    bool known = found != &unknown;
    bool on_device = known && found->kind == MODEL_DEVICE;
    /* For a mapping, the range is the reserved one. */
    model_span range = found->is_mapping ? *model_range_at(address) : (model_span){found->base, found->bytes};
    switch (name) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(void **)value = found->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = !known ? 0 : found->kind == MODEL_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)value = known ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)value = on_device ? NULL : (void *)(uintptr_t)address;
        break;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        *(unsigned *)value = found->syncs_memops;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)value = found->id;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = found->kind == MODEL_MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = found->device;
        break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        *(unsigned *)value = on_device && !found->is_mapping && !found->is_ordered;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        if (known)
            *(CUdeviceptr *)value = range.base;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        if (known)
            *(size_t *)value = range.bytes;
        break;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        *(unsigned long long *)value = 0;
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        *(void **)value = found->pool;
        break;
    default:
        break;
    }
}

static CUresult get_attributes(unsigned count, const CUpointer_attribute *names, void **values, CUdeviceptr address)
{
    const model_allocation *found = cuda_allocation_at(address);
    CHECKED(found || !fake_gpu.rejects_host_queries ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    for (unsigned index = 0; index < count; index++)
        describe(values[index], names[index], found ? found : &unknown, address);
    return CUDA_SUCCESS;
}

static CUresult set_attribute(const unsigned *value, CUpointer_attribute name, CUdeviceptr address)
{
    model_allocation *found = cuda_allocation_at(address);
    CHECKED(found && name == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    found->syncs_memops = *value != 0;
    return CUDA_SUCCESS;
}

static CUresult get_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    const model_allocation *found = cuda_allocation_at(address);
    if (found && base)
        *base = found->base;
    if (found && bytes)
        *bytes = found->bytes;
    return found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *names, void **values, CUdeviceptr address)
{
    DRIVER_CALL(get_attributes(count, names, values, address));
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute name, CUdeviceptr address)
{
    DRIVER_CALL(cuda_allocation_at(address) ? get_attributes(1, &name, &value, address) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute name, CUdeviceptr address)
{
    DRIVER_CALL(set_attribute(value, name, address));
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    DRIVER_CALL(get_range(base, bytes, address));
}
