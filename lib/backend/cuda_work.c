#include "lib/backend/cuda_work.h"

#include "lib/backend/cuda_context.h"
#include "lib/base/status.h"

static CUdevice location_handle(int location)
{
    return location == WEIR_CPU ? CU_DEVICE_CPU : weir_cuda_device_handle(location);
}

static weir_status device_pointer(int device, void *pinned, void **device_ptr)
{
    CUdeviceptr address;
    WEIR_TRY(WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_SAFE, cuMemHostGetDevicePointer_v2, &address, pinned, 0));
    *device_ptr = (void *)(uintptr_t)address;
    return WEIR_OK;
}

static weir_status can_migrate_to(int location, bool *able)
{
    *able = true;
    return location == WEIR_CPU ? WEIR_OK
                                : weir_cuda_device_has(location, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, able);
}

/* Without concurrent access the driver moves all managed memory at each launch, and refuses a prefetch. */
static weir_status prefetch(int device, const void *ptr, size_t bytes, int location, void *stream)
{
    bool able;
    WEIR_TRY(can_migrate_to(device, &able));
    if (able)
        WEIR_TRY(can_migrate_to(location, &able));
    return able ? WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuMemPrefetchAsync, (uintptr_t)ptr, bytes,
                               location_handle(location), stream)
                : WEIR_OK;
}

static weir_status advise(int device, const void *ptr, size_t bytes, weir_advice advice, int location)
{
    static const CUmem_advise codes[] = {
        [WEIR_ADVISE_READ_MOSTLY] = CU_MEM_ADVISE_SET_READ_MOSTLY,
        [WEIR_ADVISE_NOT_READ_MOSTLY] = CU_MEM_ADVISE_UNSET_READ_MOSTLY,
        [WEIR_ADVISE_PREFERRED_LOCATION] = CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
        [WEIR_ADVISE_NO_PREFERRED_LOCATION] = CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
        [WEIR_ADVISE_ACCESSED_BY] = CU_MEM_ADVISE_SET_ACCESSED_BY,
        [WEIR_ADVISE_NOT_ACCESSED_BY] = CU_MEM_ADVISE_UNSET_ACCESSED_BY,
    };
    bool able = true;
    if (advice != WEIR_ADVISE_READ_MOSTLY && advice != WEIR_ADVISE_NOT_READ_MOSTLY &&
        advice != WEIR_ADVISE_NO_PREFERRED_LOCATION)
        WEIR_TRY(can_migrate_to(location, &able));
    if (!able)
        return weir_fail(WEIR_ERR_UNSUPPORTED,
                         "device %d has no concurrent managed access, which this advice needs; leave it out, or set "
                         "advice=none",
                         location);
    return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuMemAdvise, (uintptr_t)ptr, bytes, codes[advice],
                        location_handle(location));
}

static weir_status stream_create(int device, bool blocking, void **stream)
{
    CUstream created;
    WEIR_TRY(WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuStreamCreate, &created,
                          blocking ? 0 : CU_STREAM_NON_BLOCKING));
    *stream = created;
    return WEIR_OK;
}

static weir_status stream_destroy(int device, void *stream)
{
    return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuStreamDestroy_v2, stream);
}

static weir_status stream_query(int device, void *stream, bool *done)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    return weir_cuda_leave(&scope, weir_cuda_progress(weir_cuda.cuStreamQuery(stream), "cuStreamQuery", done));
}

static weir_status stream_synchronize(int device, void *stream)
{
    return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuStreamSynchronize, stream);
}

void weir_cuda_add_work_operations(weir_backend *backend)
{
    backend->device_pointer = device_pointer;
    backend->prefetch = prefetch;
    backend->advise = advise;
    backend->stream_create = stream_create;
    backend->stream_destroy = stream_destroy;
    backend->stream_query = stream_query;
    backend->stream_synchronize = stream_synchronize;
}
