/* Mapped pages belong to no context, so the driver's plain calls reach them only from a device that has access. */
#include "lib/backend/cuda_copies.h"

#include "lib/backend/branch.h"
#include "lib/backend/cuda_context.h"
#include "lib/backend/cuda_pages.h"
#include "lib/base/status.h"

typedef struct {
    CUdeviceptr to;
    CUdeviceptr from; /* 0 for a fill. */
    unsigned char value;
    size_t bytes;
} transfer;

static weir_status queue(int device, transfer work, void *stream)
{
    if (work.from)
        return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuMemcpyAsync, work.to, work.from, work.bytes, stream);
    return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_SAFE, cuMemsetD8Async, work.to, work.value, work.bytes, stream);
}

static weir_status queue_on_owner(int device, int owner, transfer work, void *stream)
{
    weir_branch trunk = {device, stream};
    weir_branch side = {.device = owner};
    if (owner == device)
        return queue(device, work, stream);
    WEIR_TRY(weir_driver.stream_create(owner, false, &side.stream));
    weir_status status = weir_branch_follow(side, trunk);
    if (status == WEIR_OK)
        status = weir_branch_join(trunk, side, queue(owner, work, side.stream));
    weir_driver.stream_destroy(owner, side.stream);
    return status;
}

static weir_status queue_between_devices(int device, int target, int source, transfer work, void *stream)
{
    CUcontext to;
    CUcontext from;
    WEIR_TRY(weir_cuda_context_of(target, &to));
    WEIR_TRY(weir_cuda_context_of(source, &from));
    return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuMemcpyPeerAsync, work.to, to, work.from, from, work.bytes,
                        stream);
}

static weir_status copy(int device, void *to, const void *from, size_t bytes, void *stream)
{
    transfer work = {.to = (uintptr_t)to, .from = (uintptr_t)from, .bytes = bytes};
    weir_allocation target;
    weir_allocation source;
    if (!weir_cuda_is_out_of_reach(device, to) && !weir_cuda_is_out_of_reach(device, from))
        return queue(device, work, stream);
    WEIR_TRY(weir_driver.query_pointer(to, &target));
    WEIR_TRY(weir_driver.query_pointer(from, &source));
    if (target.kind == WEIR_DEVICE && source.kind == WEIR_DEVICE && target.device != source.device)
        return queue_between_devices(device, target.device, source.device, work, stream);
    int owner = target.kind == WEIR_DEVICE ? target.device : source.kind == WEIR_DEVICE ? source.device : device;
    return queue_on_owner(device, owner, work, stream);
}

static weir_status fill(int device, void *ptr, unsigned char value, size_t bytes, void *stream)
{
    transfer work = {.to = (uintptr_t)ptr, .value = value, .bytes = bytes};
    weir_allocation target;
    if (!weir_cuda_is_out_of_reach(device, ptr))
        return queue(device, work, stream);
    WEIR_TRY(weir_driver.query_pointer(ptr, &target));
    return queue_on_owner(device, target.kind == WEIR_DEVICE ? target.device : device, work, stream);
}

void weir_cuda_add_copy_operations(weir_backend *backend)
{
    backend->copy = copy;
    backend->fill = fill;
}
