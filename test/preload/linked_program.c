/* A program that links the driver itself. It allocates 3 MiB of device memory and 1 MiB of pinned memory ten times.
 * Built with LINKS_WEIR, it also prints what its own copy of weir knows of that. */
#include <inttypes.h>
#include <stdio.h>

#include "test/fake/cuda_api.h"
#ifdef LINKS_WEIR
#include "weir/weir.h"
#endif

#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult symbol parameters;
#include "lib/backend/cuda_calls.def"

int main(void)
{
    CUcontext context;
    CUresult result = cuInit(0);
    result = result ? result : cuDevicePrimaryCtxRetain(&context, 0);
    result = result ? result : cuCtxSetCurrent(context);
    for (int round = 0; result == CUDA_SUCCESS && round < 10; round++) {
        CUdeviceptr device;
        void *pinned;
        result = cuMemAlloc_v2(&device, 3 << 20);
        result = result ? result : cuMemHostAlloc(&pinned, 1 << 20, 0);
        result = result ? result : cuMemFree_v2(device);
        result = result ? result : cuMemFreeHost(pinned);
    }
#ifdef LINKS_WEIR
    uint64_t allocations = 0;
    void *own;
    if (weir_malloc(&own, 64 << 20, WEIR_DEVICE) == WEIR_OK && weir_stat("device.allocations", &allocations) == WEIR_OK)
        printf("its own weir made %" PRIu64 " allocations\n", allocations);
#endif
    printf("result %u\n", result);
    return result != CUDA_SUCCESS;
}
