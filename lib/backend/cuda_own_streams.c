#include "lib/backend/cuda_own_streams.h"

#include <stdatomic.h>

#include "lib/backend/cuda_context.h"
#include "lib/base/status.h"

/* By their flags: a blocking one, and a non-blocking one. */
static _Atomic(CUstream) streams[WEIR_MAX_DEVICES][CU_STREAM_NON_BLOCKING + 1];

static CUresult find_stream(int device, unsigned flags, CUstream *stream)
{
    CUstream created;
    if ((*stream = atomic_load(&streams[device][flags])))
        return CUDA_SUCCESS;
    CUresult result = weir_cuda.cuStreamCreate(&created, flags);
    if (result != CUDA_SUCCESS)
        return result;
    if (atomic_compare_exchange_strong(&streams[device][flags], stream, created))
        *stream = created;
    else
        weir_cuda.cuStreamDestroy_v2(created);
    return CUDA_SUCCESS;
}

void weir_cuda_own_streams_prepare(int device)
{
    CUstream stream;
    for (unsigned flags = 0; flags < WEIR_COUNT(streams[device]); flags++)
        find_stream(device, flags, &stream);
}

void weir_cuda_own_streams_drop(int device, bool intact)
{
    for (unsigned flags = 0; flags < WEIR_COUNT(streams[device]); flags++) {
        CUstream stream = atomic_exchange(&streams[device][flags], NULL);
        if (stream && intact)
            (void)WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuStreamDestroy_v2, stream);
    }
}

/* cuMemFree waits for the whole device. A plain allocation that is freed in the order of a stream with no work goes as
 * soon as that stream is synchronised. If only that fails, it goes at the next synchronisation. */
static weir_status free_in_order(const weir_allocation *allocation)
{
    CUstream stream;
    WEIR_TRY(weir_cuda_status(find_stream(allocation->device, CU_STREAM_NON_BLOCKING, &stream), "cuStreamCreate"));
    CUresult result = weir_cuda.cuMemFreeAsync((uintptr_t)allocation->base, stream);
    if (result == CUDA_SUCCESS)
        weir_cuda.cuStreamSynchronize(stream);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "device %d cannot free in stream order", allocation->device);
    return weir_cuda_status(result, "cuMemFreeAsync");
}

weir_status weir_cuda_release_at_once(const weir_allocation *allocation)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(allocation->device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    return weir_cuda_leave(&scope, free_in_order(allocation));
}

/* A blocking stream comes after the default stream's work, and after nothing else. */
weir_status weir_cuda_record_behind_default(int device, void *event)
{
    weir_cuda_scope scope;
    CUstream stream;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    weir_status status = weir_cuda_status(find_stream(device, 0, &stream), "cuStreamCreate");
    return weir_cuda_leave(&scope, status == WEIR_OK ? WEIR_CUDA(cuEventRecord, event, stream) : status);
}
