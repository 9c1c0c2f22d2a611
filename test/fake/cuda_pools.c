/* cuda_pools.c: stream-ordered allocation. Each block is an allocation of its own, so what a pool reserves beyond its
 * blocks is only a number, and takes nothing from the device. */
#include "test/fake/cuda_state.h"

#define CHUNK ((uint64_t)32 << 20)

enum {
    MAX_POOLS = 64
};

struct CUmemPoolHandle_st {
    bool exists;
    int device;
    uint64_t threshold;
    uint64_t reserved;
    uint64_t reserved_high;
    uint64_t used;
    uint64_t used_high;
};

/* The devices' default pools come first. */
static struct CUmemPoolHandle_st pools[MAX_POOLS];
static CUmemoryPool chosen[MODEL_MAX_DEVICES];

static uint64_t larger(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

static uint64_t in_chunks(uint64_t bytes)
{
    return (bytes + CHUNK - 1) / CHUNK * CHUNK;
}

static CUmemoryPool default_pool(int device)
{
    pools[device].exists = true;
    pools[device].device = device;
    return &pools[device];
}

static CUmemoryPool current_pool(int device)
{
    return chosen[device] ? chosen[device] : default_pool(device);
}

static CUresult check_pool(CUmemoryPool pool)
{
    return pool && pool->exists ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void shrink(CUmemoryPool pool, uint64_t kept)
{
    if (kept < pool->reserved)
        pool->reserved = in_chunks(larger(kept, pool->used));
}

void cuda_release_pool_excess(void)
{
    for (CUmemoryPool pool = pools; pool < pools + MAX_POOLS; pool++)
        shrink(pool, pool->threshold);
}

void cuda_leave_pool(model_allocation *allocation)
{
    CUmemoryPool pool = allocation->pool;
    if (pool)
        pool->used -= allocation->bytes;
}

/* A destroyed pool's record lasts as long as its blocks. The handle then goes to the next pool. */
static CUresult create(CUmemoryPool *made, const CUmemPoolProps *properties)
{
    bool on_device = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    CHECKED(properties->allocType && properties->location.type ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    CHECKED(cuda_check_device(on_device ? properties->location.id : 0));
    CUmemoryPool pool = pools + MODEL_MAX_DEVICES;
    while (pool < pools + MAX_POOLS && (pool->exists || pool->used > 0))
        pool++;
    CHECKED(pool < pools + MAX_POOLS ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    *pool = (struct CUmemPoolHandle_st){.exists = true, .device = on_device ? properties->location.id : CU_DEVICE_CPU};
    *made = pool;
    return CUDA_SUCCESS;
}

static CUresult destroy(CUmemoryPool pool)
{
    CHECKED(check_pool(pool));
    CHECKED(pool >= pools + MODEL_MAX_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    if (pool->device != CU_DEVICE_CPU && chosen[pool->device] == pool)
        chosen[pool->device] = NULL;
    pool->exists = false;
    return CUDA_SUCCESS;
}

static CUresult choose(CUdevice device, CUmemoryPool pool)
{
    CHECKED(cuda_check_device(device));
    CHECKED(check_pool(pool));
    CHECKED(pool->device == device ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    chosen[device] = pool;
    return CUDA_SUCCESS;
}

static CUresult trim(CUmemoryPool pool, size_t kept)
{
    CHECKED(check_pool(pool));
    CHECKED(cuda_disturb_captures(CUDA_UNLESS_RELAXED));
    shrink(pool, kept);
    return CUDA_SUCCESS;
}

/* The attributes before the threshold are policies of reuse, which are always on here. */
static CUresult get_attribute(CUmemoryPool pool, CUmemPool_attribute name, void *value)
{
    CHECKED(check_pool(pool));
    CHECKED(name > 0 && name <= CU_MEMPOOL_ATTR_USED_MEM_HIGH ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    uint64_t values[] = {pool->threshold, pool->reserved, pool->reserved_high, pool->used, pool->used_high};
    if (name < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(int *)value = 1;
    else
        *(uint64_t *)value = values[name - CU_MEMPOOL_ATTR_RELEASE_THRESHOLD];
    return CUDA_SUCCESS;
}

static CUresult set_attribute(CUmemoryPool pool, CUmemPool_attribute name, const uint64_t *value)
{
    CHECKED(check_pool(pool));
    if (name == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->threshold = *value;
    else if (name == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && *value == 0)
        pool->reserved_high = pool->reserved;
    else if (name == CU_MEMPOOL_ATTR_USED_MEM_HIGH && *value == 0)
        pool->used_high = pool->used;
    else if (name == 0 || name > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

/* A stream that captures may allocate and free. On any other, a capture forbids it as it does cuMemAlloc. */
static CUresult begin_ordered_call(CUstream *stream)
{
    CHECKED(cuda_use_stream(*stream, stream));
    return cuda_is_captured((*stream)->place) ? cuda_check_capture((*stream)->place)
                                              : cuda_disturb_captures(CUDA_UNLESS_RELAXED);
}

/* A NULL pool is the device's current one. What a graph allocates belongs to no pool. */
static CUresult allocate(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream)
{
    CHECKED(begin_ordered_call(&stream));
    pool = pool ? pool : current_pool(stream->context->device);
    *address = 0;
    if (bytes == 0)
        return CUDA_SUCCESS;
    model_allocation *block = pool->device == CU_DEVICE_CPU
                                  ? model_allocate(stream->context->device, MODEL_PINNED, bytes)
                                  : model_allocate(pool->device, MODEL_DEVICE, bytes);
    CHECKED(block ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    block->is_ordered = true;
    *address = block->base;
    if (cuda_is_captured(stream->place))
        return CUDA_SUCCESS;
    block->pool = pool;
    pool->used += bytes;
    pool->used_high = larger(pool->used_high, pool->used);
    pool->reserved = larger(pool->reserved, in_chunks(pool->used));
    pool->reserved_high = larger(pool->reserved_high, pool->reserved);
    return CUDA_SUCCESS;
}

static void free_when_reached(void *argument)
{
    model_allocation *block = argument;
    model_lock();
    if (block->is_ordered)
        model_forget_accesses(block->base, block->bytes);
    model_free(block);
    model_unlock();
}

static CUresult release(uintptr_t address, CUstream stream)
{
    CHECKED(begin_ordered_call(&stream));
    model_allocation *block = cuda_allocation_at(address);
    if (address == 0)
        return CUDA_SUCCESS;
    CHECKED(cuda_find_freeable(address, block && block->is_ordered && block->kind == MODEL_PINNED, &block));
    bool captured = cuda_is_captured(stream->place);
    CHECKED(!captured || (block->is_ordered && !block->pool) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    CHECKED(block->kind == MODEL_MANAGED ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS);
    cuda_leave_pool(block);
    /* A plain allocation goes with no wait for other streams, so this counts as a write in the stream's order. */
    if (!block->is_ordered && !stream->queue->first) {
        model_clock now = model_queue_now(stream->queue);
        model_join(&now, &model_host_clock);
        model_access(block->base, block->bytes, true, -1, &now);
    }
    block->is_freed = true;
    if (captured)
        model_graph_watch(cuda_captured_graph(stream->place), free_when_reached, block);
    else
        model_enqueue(stream->queue, (model_work){.type = MODEL_CALLBACK,
                                                  .callback = free_when_reached,
                                                  .argument = block,
                                                  .is_the_drivers_own = true});
    return CUDA_SUCCESS;
}

PATCHABLE(cuMemAllocAsync);
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    DRIVER_CALL(allocate(address, bytes, NULL, stream));
}

PATCHABLE(cuMemAllocFromPoolAsync);
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream)
{
    DRIVER_CALL(check_pool(pool) ? check_pool(pool) : allocate(address, bytes, pool, stream));
}

PATCHABLE(cuMemFreeAsync);
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    DRIVER_CALL(release(address, stream));
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    return cuMemAllocAsync(address, bytes, PER_THREAD(stream));
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream)
{
    return cuMemAllocFromPoolAsync(address, bytes, pool, PER_THREAD(stream));
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    return cuMemFreeAsync(address, PER_THREAD(stream));
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    DRIVER_CALL(create(pool, properties));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    DRIVER_CALL(destroy(pool));
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    DRIVER_CALL(choose(device, pool));
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), *pool = current_pool(device)));
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    DRIVER_CALL(IF_VALID(cuda_check_device(device), *pool = default_pool(device)));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute name, void *value)
{
    DRIVER_CALL(set_attribute(pool, name, value));
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute name, void *value)
{
    DRIVER_CALL(get_attribute(pool, name, value));
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept)
{
    DRIVER_CALL(trim(pool, kept));
}

/* Only mappings model who has access. */
CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count)
{
    (void)access, (void)count;
    DRIVER_CALL(check_pool(pool));
}
