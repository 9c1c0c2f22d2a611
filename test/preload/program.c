#include "test/preload/program.h"

#include <string.h>

void look_up(const char *name, int version, uint64_t flags, void *function)
{
    void *address;
    __typeof__(cu.cuGetProcAddress_v2) look_up_again;
    assert_cuda(cu.cuGetProcAddress("cuGetProcAddress", &address, 12000, 0));
    memcpy(&look_up_again, &address, sizeof address);
    assert_cuda(look_up_again(name, &address, version, flags, NULL));
    memcpy(function, &address, sizeof address);
}

char *allocate_by(allocation_call call, size_t bytes)
{
    CUdeviceptr address = 0;
    void *pinned = NULL;
    size_t pitch;
    __typeof__(cu.cuMemAlloc_v2) allocate = cu.cuMemAlloc_v2;
    if (call == LOOKED_UP)
        look_up("cuMemAlloc", 12000, 0, &allocate);
    if (call == PLAIN || call == LOOKED_UP)
        assert_cuda(allocate(&address, bytes));
    else if (call == PITCHED)
        assert_cuda(cu.cuMemAllocPitch_v2(&address, &pitch, 1000, bytes / KIB, 4));
    else if (call == ORDERED)
        assert_cuda(cu.cuMemAllocAsync(&address, bytes, NULL));
    else if (call == MANAGED)
        assert_cuda(cu.cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    else if (call == PINNED)
        assert_cuda(cu.cuMemAllocHost_v2(&pinned, bytes));
    else
        assert_cuda(cu.cuMemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    return pinned ? pinned : (char *)(uintptr_t)address;
}

CUmemoryPool default_pool(void)
{
    CUmemoryPool pool;
    assert_cuda(cu.cuDeviceGetDefaultMemPool(&pool, 0));
    return pool;
}

CUmemoryPool create_pool(size_t limit)
{
    CUmemoryPool pool;
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}, .maxSize = limit};
    assert_cuda(cu.cuMemPoolCreate(&pool, &properties));
    return pool;
}
