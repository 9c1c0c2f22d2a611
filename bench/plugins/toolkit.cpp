/* toolkit.cpp: CUB's caching allocator, and CUDA 13's stream-ordered pools of pinned and managed memory. */
#include <cstdint>
#include <optional>

#include "bench/plugins/support.hpp"

#include <cub/util_allocator.cuh>

namespace
{

std::optional<cub::CachingDeviceAllocator> cache;

void open_cub(const weir_bench_setup *given)
{
    setup = given;
    /* By default it has bins of eight times the size, and caches nothing above 2 MiB. */
    cache.emplace(2, 8, 36, SIZE_MAX, true);
}

void *allocate_from_cub(size_t bytes, void *stream)
{
    void *ptr = nullptr;
    return checked_allocation(cache->DeviceAllocate(&ptr, bytes, as_stream(stream)), &ptr);
}

void free_to_cub(void *ptr, size_t, void *)
{
    check(cache->DeviceFree(ptr));
}

void free_to_cub_elsewhere(void *ptr, size_t bytes, void *home, void *stream)
{
    make_wait(home, stream);
    free_to_cub(ptr, bytes, home);
}

void close_cub()
{
    check(cache->FreeAllCached());
    cache.reset();
}

cudaMemPool_t pool;

void open_pool(const weir_bench_setup *given)
{
    setup = given;
    bool pinned = setup->memory == WEIR_BENCH_PINNED;
    cudaMemPoolProps properties{};
    properties.allocType = pinned ? cudaMemAllocationTypePinned : cudaMemAllocationTypeManaged;
    properties.location.type = pinned ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    check(cudaMemPoolCreate(&pool, &properties));
    std::uint64_t never = UINT64_MAX;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &never));
    if (pinned) {
        cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
        check(cudaMemPoolSetAccess(pool, &access, 1));
    }
}

void *allocate_from_pool(size_t bytes, void *stream)
{
    void *ptr = nullptr;
    return checked_allocation(cudaMallocFromPoolAsync(&ptr, bytes, pool, as_stream(stream)), &ptr);
}

void free_to_pool(void *ptr, size_t, void *stream)
{
    check(cudaFreeAsync(ptr, as_stream(stream)));
}

void close_pool()
{
    check(cudaMemPoolDestroy(pool));
}

constexpr weir_bench_peer peers[] = {
    {"cub", "CUB's CachingDeviceAllocator, with a bin for each power of two and no bound on its cache",
     WEIR_BENCH_DEVICE, true, open_cub, allocate_from_cub, free_to_cub, free_to_cub_elsewhere, close_cub},
    {"cudaMemPool", "cudaMallocFromPoolAsync on a pool of pinned or managed memory, never releasing it",
     WEIR_BENCH_PINNED | WEIR_BENCH_MANAGED, true, open_pool, allocate_from_pool, free_to_pool, nullptr, close_pool},
};

} // namespace

const weir_bench_peers weir_bench_plugin = {WEIR_BENCH_VERSION, std::size(peers), peers};
