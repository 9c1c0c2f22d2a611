/* hip_memory.c: the runtime's functions for memory. */
#include "test/fake/hip/hip_state.h"

enum {
    PITCH = 256,
    COHERENCY_HINT = 0 /* No attribute has this number. */
};

static hipError_t allocate(void **ptr, size_t bytes, model_memory_kind kind, unsigned flags)
{
    *ptr = NULL;
    PASS_ON(hip_forbid_strict_captures());
    if (bytes == 0)
        return kind == MODEL_MANAGED ? hipErrorInvalidValue : hipSuccess;
    model_allocation *made = model_allocate(hip_device, kind, bytes);
    if (!made)
        return hipErrorOutOfMemory;
    made->flags = flags;
    *ptr = (void *)made->base;
    return hipSuccess;
}

/* Either free takes any kind. It waits only for the allocation's own device, which promises nothing to the host, but
 * for the single byte that the preload frees in order to wait. */
static hipError_t release(void *ptr, bool checks_order)
{
    if (!ptr)
        return hipSuccess;
    PASS_ON(hip_forbid_strict_captures());
    model_allocation *found = model_allocation_at((uintptr_t)ptr);
    if (!found || found->base != (uintptr_t)ptr) {
        model_report("%p was freed, but is not the start of an allocation", ptr);
        return hipErrorInvalidValue;
    }
    model_clock now = model_device_now(found->device);
    if (checks_order)
        model_access(found->base, found->bytes, true, -1, &model_host_clock);
    (found->bytes == 1 ? model_host_wait : model_finish)(&now);
    model_free(found);
    return hipSuccess;
}

static unsigned type_of(model_memory_kind kind)
{
    static const unsigned rocm_5_2[] = {[MODEL_PINNED] = 0, [MODEL_DEVICE] = 1, [MODEL_MANAGED] = 0};
    static const unsigned rocm_5_7[] = {[MODEL_PINNED] = 0, [MODEL_DEVICE] = 1, [MODEL_MANAGED] = 4};
    static const unsigned rocm_6[] = {[MODEL_PINNED] = 1, [MODEL_DEVICE] = 2, [MODEL_MANAGED] = 3};
    return (SINCE(6, 0) ? rocm_6 : SINCE(5, 7) ? rocm_5_7 : rocm_5_2)[kind];
}

static hipError_t describe(hipPointerAttribute_t *attributes, const void *ptr)
{
    const model_allocation *found = model_allocation_at((uintptr_t)ptr);
    *attributes = (hipPointerAttribute_t){.device = hipInvalidDeviceId};
    if (!found)
        return (ptr ? SINCE(6, 0) : SINCE(7, 0)) ? hipSuccess : hipErrorInvalidValue;
    *attributes = (hipPointerAttribute_t){.type = type_of(found->kind),
                                          .device = found->device,
                                          .devicePointer = (void *)ptr,
                                          .hostPointer = found->kind == MODEL_DEVICE ? NULL : (void *)ptr,
                                          .isManaged = found->kind == MODEL_MANAGED,
                                          .allocationFlags = found->flags};
    return hipSuccess;
}

static hipError_t get_range(void **base, size_t *bytes, const void *ptr)
{
    const model_allocation *found = model_allocation_at((uintptr_t)ptr);
    if (!found)
        return hipErrorNotFound;
    if (base)
        *base = (void *)found->base;
    if (bytes)
        *bytes = found->bytes;
    return hipSuccess;
}

/* Sets the hint if `writes`, or else reads it. */
static hipError_t exchange_hint(const void *ptr, size_t bytes, unsigned attribute, int *value, bool writes)
{
    model_allocation *found = model_allocation_at((uintptr_t)ptr);
    if (!found || found->kind != MODEL_MANAGED || bytes - 1 >= found->base + found->bytes - (uintptr_t)ptr)
        return hipErrorInvalidValue;
    int *hint = &found->hints[attribute == hipMemRangeAttributeCoherencyMode ? COHERENCY_HINT : attribute];
    *(writes ? hint : value) = *(writes ? value : hint);
    return hipSuccess;
}

static hipError_t advise(const void *ptr, size_t bytes, hipMemoryAdvise advice, int device)
{
    if (SINCE(7, 0))
        PASS_ON(hip_forbid_strict_captures());
    if (advice == hipMemAdviseSetCoarseGrain)
        return exchange_hint(ptr, bytes, COHERENCY_HINT, &(int){hipMemRangeCoherencyModeCoarseGrain}, true);
    int values[] = {0, 1, 0, device, hipInvalidDeviceId, device, hipInvalidDeviceId};
    if (advice == 0 || advice > hipMemAdviseUnsetAccessedBy)
        return hipErrorInvalidValue;
    return exchange_hint(ptr, bytes, (advice + 1) / 2, &values[advice], true);
}

static hipError_t prefetch(const void *ptr, size_t bytes, int device, hipStream_t stream)
{
    PASS_ON(hip_find_stream(stream, &stream));
    return exchange_hint(ptr, bytes, hipMemRangeAttributeLastPrefetchLocation, &device, true);
}

static hipError_t get_flags(unsigned *flags, const void *ptr)
{
    hipPointerAttribute_t attributes;
    PASS_ON(describe(&attributes, ptr));
    *flags = attributes.allocationFlags;
    return attributes.hostPointer ? hipSuccess : hipErrorInvalidValue;
}

/* An id always has 32 bits here, and a size before ROCm 7. */
static hipError_t get_attribute(void *value, hipPointer_attribute name, const void *ptr)
{
    const model_allocation *found = model_allocation_at((uintptr_t)ptr);
    if (!found)
        return hipErrorInvalidValue;
    if (name == HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(uintptr_t *)value = found->base;
    else if (name == HIP_POINTER_ATTRIBUTE_RANGE_SIZE && SINCE(7, 0))
        *(size_t *)value = found->bytes;
    else if (name == HIP_POINTER_ATTRIBUTE_RANGE_SIZE || name == HIP_POINTER_ATTRIBUTE_BUFFER_ID)
        *(uint32_t *)value = (uint32_t)(name == HIP_POINTER_ATTRIBUTE_BUFFER_ID ? found->id : found->bytes);
    else
        return hipErrorInvalidValue;
    return hipSuccess;
}

/* Each device has one pool, which is no more than a handle. */
static hipError_t get_pool(hipMemPool_t *pool, int device)
{
    static char pools[MODEL_MAX_DEVICES];
    if (device < 0 || device >= fake_gpu.devices)
        return hipErrorInvalidDevice;
    *pool = (hipMemPool_t)&pools[device];
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total)
{
    RUNTIME_CALL((*total = fake_gpu.capacity, *free_bytes = *total - model_used_bytes(hip_device), hipSuccess));
}

hipError_t hipMalloc(void **ptr, size_t bytes)
{
    RUNTIME_CALL(allocate(ptr, bytes, MODEL_DEVICE, 0));
}

hipError_t hipMallocPitch(void **ptr, size_t *pitch, size_t width, size_t height)
{
    *pitch = (width + PITCH - 1) / PITCH * PITCH;
    RUNTIME_CALL(allocate(ptr, *pitch * height, MODEL_DEVICE, 0));
}

hipError_t hipMallocManaged(void **ptr, size_t bytes, unsigned flags)
{
    RUNTIME_CALL(flags == 1 || flags == 2 ? allocate(ptr, bytes, MODEL_MANAGED, 0) : hipErrorInvalidValue);
}

hipError_t hipHostMalloc(void **ptr, size_t bytes, unsigned flags)
{
    bool contradicts = (flags & hipHostMallocCoherent) && (flags & (unsigned)hipHostMallocNonCoherent);
    RUNTIME_CALL(contradicts ? hipErrorInvalidValue : allocate(ptr, bytes, MODEL_PINNED, flags));
}

hipError_t hipFree(void *ptr)
{
    RUNTIME_CALL(release(ptr, true));
}

hipError_t hipHostFree(void *ptr)
{
    RUNTIME_CALL(release(ptr, true));
}

/* The stream-ordered pool keeps nothing. */
hipError_t hipMallocAsync(void **ptr, size_t bytes, hipStream_t stream)
{
    RUNTIME_CALL(hip_find_stream(stream, &stream) ? hipErrorInvalidHandle : allocate(ptr, bytes, MODEL_DEVICE, 0));
}

hipError_t hipMallocFromPoolAsync(void **ptr, size_t bytes, hipMemPool_t pool, hipStream_t stream)
{
    return pool ? hipMallocAsync(ptr, bytes, stream) : hipErrorInvalidValue;
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t *pool, int device)
{
    RUNTIME_CALL(get_pool(pool, device));
}

hipError_t hipDeviceGetMemPool(hipMemPool_t *pool, int device)
{
    RUNTIME_CALL(get_pool(pool, device));
}

hipError_t hipPointerGetAttribute(void *value, hipPointer_attribute name, void *ptr)
{
    RUNTIME_CALL(get_attribute(value, name, ptr));
}

hipError_t hipFreeAsync(void *ptr, hipStream_t stream)
{
    RUNTIME_CALL(hip_find_stream(stream, &stream) ? hipErrorInvalidHandle : release(ptr, false));
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *ptr)
{
    RUNTIME_CALL(describe(attributes, ptr));
}

hipError_t hipMemGetAddressRange(void **base, size_t *bytes, void *ptr)
{
    RUNTIME_CALL(get_range(base, bytes, ptr));
}

hipError_t hipHostGetFlags(unsigned *flags, void *ptr)
{
    RUNTIME_CALL(get_flags(flags, ptr));
}

hipError_t hipHostGetDevicePointer(void **device_ptr, void *ptr, unsigned flags)
{
    RUNTIME_CALL((*device_ptr = ptr, get_flags(&flags, ptr)));
}

hipError_t hipMemAdvise(const void *ptr, size_t bytes, hipMemoryAdvise advice, int device)
{
    RUNTIME_CALL(advise(ptr, bytes, advice, device));
}

hipError_t hipMemPrefetchAsync(const void *ptr, size_t bytes, int device, hipStream_t stream)
{
    RUNTIME_CALL(prefetch(ptr, bytes, device, stream));
}

hipError_t hipMemRangeGetAttribute(void *value, size_t value_bytes, unsigned attribute, const void *ptr, size_t bytes)
{
    RUNTIME_CALL(value_bytes == sizeof(int) ? exchange_hint(ptr, bytes, attribute, value, false)
                                            : hipErrorInvalidValue);
}
