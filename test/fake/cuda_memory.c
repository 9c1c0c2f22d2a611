/* cuda_memory.c: the driver's functions for memory. */
#include <string.h>

#include "test/fake/cuda_state.h"

static size_t pool_bytes;
static uint64_t pool_peak;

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
    const model_allocation *allocation = model_allocate(context->device, kind, bytes);
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = allocation->base;
    return CUDA_SUCCESS;
}

/* The real driver waits here but does not promise to, so a free counts as a write by the host. */
static void wait_and_free(model_allocation *allocation, bool checks_order)
{
    if (checks_order)
        model_access(allocation->base, allocation->bytes, true, -1, &model_host_clock);
    model_clock now = model_device_now(allocation->kind == MODEL_DEVICE ? allocation->device : -1);
    model_finish(&now);
    model_free(allocation);
}

static CUresult release(uintptr_t address, bool pinned, bool checks_order)
{
    CUcontext context;
    CHECKED(begin_unsafe_call(&context));
    model_allocation *allocation = model_allocation_at(address);
    if (!allocation || allocation->base != address || allocation->is_mapping || allocation->is_registered ||
        (allocation->kind == MODEL_PINNED) != pinned) {
        model_report("%p was freed, but is not the start of such an allocation", (void *)address);
        return CUDA_ERROR_INVALID_VALUE;
    }
    pool_bytes -= checks_order ? 0 : allocation->bytes;
    wait_and_free(allocation, checks_order);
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
    model_register(context->device, ptr, bytes)->flags = flags;
    return CUDA_SUCCESS;
}

static CUresult unregister_memory(uintptr_t address)
{
    CUcontext context;
    CHECKED(begin_unsafe_call(&context));
    model_allocation *allocation = model_allocation_at(address);
    if (!allocation || !allocation->is_registered || allocation->base != address)
        return allocation ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    wait_and_free(allocation, true);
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

static CUresult get_attributes(unsigned count, const CUpointer_attribute *names, void **values, CUdeviceptr address)
{
    const model_allocation *found = model_allocation_at(address);
    if (!found && fake_gpu.rejects_host_queries)
        return CUDA_ERROR_INVALID_VALUE;
    /* For a mapping, the range is the reserved one. */
    const model_span *range = found && found->is_mapping ? model_range_at(address) : NULL;
    for (unsigned index = 0; index < count; index++) {
        if (names[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[index] = !found                        ? 0
                                         : found->kind == MODEL_PINNED ? CU_MEMORYTYPE_HOST
                                                                       : CU_MEMORYTYPE_DEVICE;
        else if (names[index] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)values[index] = found && found->kind == MODEL_MANAGED;
        else if (names[index] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[index] = found ? found->device : -2;
        else if (names[index] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR && found)
            *(CUdeviceptr *)values[index] = range ? range->base : found->base;
        else if (names[index] == CU_POINTER_ATTRIBUTE_RANGE_SIZE && found)
            *(size_t *)values[index] = range ? range->bytes : found->bytes;
        else if (names[index] == CU_POINTER_ATTRIBUTE_BUFFER_ID && found)
            *(unsigned long long *)values[index] = found->id;
    }
    return CUDA_SUCCESS;
}

static CUresult get_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    const model_allocation *found = model_allocation_at(address);
    if (found && base)
        *base = found->base;
    if (found && bytes)
        *bytes = found->bytes;
    return found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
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

static CUresult allocate_pooled(CUdeviceptr *address, size_t bytes)
{
    CUresult result = allocate(address, bytes, MODEL_DEVICE);
    pool_bytes += result == CUDA_SUCCESS ? bytes : 0;
    pool_peak = pool_bytes > pool_peak ? pool_bytes : pool_peak;
    return result;
}

static model_allocation *allocation_of_kind(uintptr_t address, size_t bytes, model_memory_kind kind)
{
    model_allocation *found = model_allocation_at(address);
    return found && found->kind == kind && address + bytes <= found->base + found->bytes ? found : NULL;
}

static CUresult set_hint(uintptr_t address, size_t bytes, unsigned attribute, int value)
{
    model_allocation *found = allocation_of_kind(address, bytes, MODEL_MANAGED);
    if (!found || bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    found->hints[attribute] = value;
    return CUDA_SUCCESS;
}

static CUresult prefetch(uintptr_t address, size_t bytes, CUdevice device, CUstream stream)
{
    CHECKED(cuda_use_stream(stream, &stream));
    CHECKED(fake_gpu.lacks_concurrent_access ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS);
    return set_hint(address, bytes, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, device);
}

static CUresult get_hint(int *value, unsigned attribute, uintptr_t address, size_t bytes)
{
    const model_allocation *found = allocation_of_kind(address, bytes, MODEL_MANAGED);
    if (found)
        *value = found->hints[attribute];
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult describe_pinned(void *ptr, CUdeviceptr *address, unsigned *flags)
{
    const model_allocation *found = allocation_of_kind((uintptr_t)ptr, 1, MODEL_PINNED);
    *address = (uintptr_t)ptr;
    *flags = found ? found->flags : 0;
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Advice comes in pairs, to set and to unset, in the order of the attributes. */
CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device)
{
    bool sets = advice % 2 == 1;
    int value = advice <= CU_MEM_ADVISE_UNSET_READ_MOSTLY ? sets : sets ? device : CU_DEVICE_INVALID;
    DRIVER_CALL(set_hint(address, bytes, (advice + 1) / 2, value));
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream)
{
    DRIVER_CALL(prefetch(address, bytes, device, stream));
}

CUresult cuMemRangeGetAttribute(void *value, size_t value_bytes, unsigned attribute, CUdeviceptr address, size_t bytes)
{
    DRIVER_CALL(value_bytes == sizeof(int) ? get_hint(value, attribute, address, bytes) : CUDA_ERROR_INVALID_VALUE);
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

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    DRIVER_CALL(allocate(address, bytes, MODEL_DEVICE));
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    bool valid = flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST;
    DRIVER_CALL(valid ? allocate(address, bytes, MODEL_MANAGED) : CUDA_ERROR_INVALID_VALUE);
}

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

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags)
{
    (void)stream, (void)bytes, (void)flags;
    DRIVER_CALL(allocation_of_kind(address, 1, MODEL_MANAGED) && model_allocation_at(address)->base == address
                    ? CUDA_SUCCESS
                    : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemHostAlloc(void **ptr, size_t bytes, unsigned flags)
{
    DRIVER_CALL(allocate_pinned(ptr, bytes, flags));
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    DRIVER_CALL(release(address, false, true));
}

CUresult cuMemFreeHost(void *ptr)
{
    DRIVER_CALL(release((uintptr_t)ptr, true, true));
}

CUresult cuMemHostRegister_v2(void *ptr, size_t bytes, unsigned flags)
{
    DRIVER_CALL(register_memory(ptr, bytes, flags));
}

CUresult cuMemHostUnregister(void *ptr)
{
    DRIVER_CALL(unregister_memory((uintptr_t)ptr));
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *names, void **values, CUdeviceptr address)
{
    DRIVER_CALL(get_attributes(count, names, values, address));
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute name, CUdeviceptr address)
{
    DRIVER_CALL(model_allocation_at(address) ? get_attributes(1, &name, &value, address) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    DRIVER_CALL(get_range(base, bytes, address));
}

/* The stream-ordered pool is here for the benchmark and the preload. It keeps nothing, and its only attribute is its
 * peak. */

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    (void)stream;
    DRIVER_CALL(allocate_pooled(address, bytes));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    (void)stream;
    DRIVER_CALL(release(address, false, false));
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    return cuMemAllocAsync(address, bytes, stream);
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    return cuMemFreeAsync(address, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream)
{
    (void)pool;
    return cuMemAllocAsync(address, bytes, stream);
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    (void)device, (void)pool;
    DRIVER_CALL(CUDA_SUCCESS);
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    (void)device;
    DRIVER_CALL((*pool = (CUmemoryPool)&pool_bytes, CUDA_SUCCESS));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute name, void *value)
{
    (void)pool, (void)name, (void)value;
    DRIVER_CALL((pool_peak = pool_bytes, CUDA_SUCCESS));
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute name, void *value)
{
    (void)pool, (void)name;
    DRIVER_CALL((memcpy(value, &pool_peak, sizeof pool_peak), CUDA_SUCCESS));
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept)
{
    (void)pool, (void)kept;
    DRIVER_CALL(CUDA_SUCCESS);
}
