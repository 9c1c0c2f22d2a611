/* A program that links the driver itself. It allocates 3 MiB of device memory and 1 MiB of pinned memory ten times.
 * Built with LINKS_WEIR, it also prints what its own copy of weir knows of that. An argument names another task. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "test/fake/cuda_api.h"
#ifdef LINKS_WEIR
#include "weir/weir.h"
#endif

#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult symbol parameters;
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"

static CUresult open_context(void)
{
    CUcontext context;
    CUresult result = cuInit(0);
    result = result ? result : cuDevicePrimaryCtxRetain(&context, 0);
    return result ? result : cuCtxSetCurrent(context);
}

/* Gives up its only reference to the context, while it has a block of the kind that is named, and then starts again. */
static int release_context(const char *kind)
{
    CUdeviceptr block;
    unsigned flags;
    int active = 0;
    CUresult result = CUDA_SUCCESS;
    for (int round = 0; round < 2; round++) {
        result = result ? result : open_context();
        result = result                         ? result
                 : strcmp(kind, "ordered") == 0 ? cuMemAllocAsync(&block, 1 << 20, NULL)
                                                : cuMemAlloc_v2(&block, 1 << 20);
        result = result ? result : cuMemGetAddressRange_v2(NULL, NULL, block);
        result = result ? result : cuDevicePrimaryCtxRelease_v2(0);
        result = result ? result : cuDevicePrimaryCtxGetState(0, &flags, &active);
    }
    printf("the context is %s\n", active ? "open" : "closed");
    return result != CUDA_SUCCESS;
}

/* Allocates in ways that are not pooled, and asks to share a block that is. */
static int go_past_the_pool(void)
{
    CUdeviceptr block;
    CUarray array;
    CUmemGenericAllocationHandle page;
    CUipcMemHandle handle;
    CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                     .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUresult result = open_context();
    result = result ? result : cuMemAllocManaged(&block, 1 << 20, CU_MEM_ATTACH_HOST);
    result = result ? result : cuMemCreate(&page, 2 << 20, &on_device, 0);
    result = result ? result : cuArrayCreate_v2(&array, &(CUDA_ARRAY_DESCRIPTOR){8, 8, CU_AD_FORMAT_UNSIGNED_INT8, 1});
    result = result ? result : cuMemAlloc_v2(&block, 1 << 20);
    printf("result %u\n", result ? result : cuIpcGetMemHandle(&handle, block));
    return result != CUDA_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return strcmp(argv[1], "unpooled") == 0 ? go_past_the_pool() : release_context(argv[1]);
    CUresult result = open_context();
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
