/* rmm.cpp: RMM's pool and arena, called directly rather than through a type-erased reference. */
#include <new>
#include <optional>

#include <rmm/cuda_device.hpp>
#include <rmm/mr/arena_memory_resource.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/managed_memory_resource.hpp>
#include <rmm/mr/pinned_host_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>
#include <rmm/version_config.hpp>

#include "bench/plugins/support.hpp"

#define RMM_NAME "RMM " VERSION_TEXT(RMM_VERSION_MAJOR, RMM_VERSION_MINOR)

namespace
{

using pool = rmm::mr::pool_memory_resource;
using arena = rmm::mr::arena_memory_resource;

template <typename Resource> std::optional<Resource> resource;

void open_pool(const weir_bench_setup *given)
{
    setup = given;
    guarded([] {
        if (setup->memory == WEIR_BENCH_DEVICE)
            resource<pool>.emplace(rmm::mr::cuda_memory_resource(), 0);
        else if (setup->memory == WEIR_BENCH_PINNED)
            resource<pool>.emplace(rmm::mr::pinned_host_memory_resource(), 0);
        else
            resource<pool>.emplace(rmm::mr::managed_memory_resource(), 0);
    });
}

void open_reserved_pool(const weir_bench_setup *given)
{
    setup = given;
    guarded([] { resource<pool>.emplace(rmm::mr::cuda_memory_resource(), rmm::percent_of_free_device_memory(50)); });
}

void open_arena(const weir_bench_setup *given)
{
    setup = given;
    guarded([] { resource<arena>.emplace(rmm::mr::cuda_memory_resource()); });
}

template <typename Resource> void *allocate(size_t bytes, void *stream)
{
    return guarded_allocation<std::bad_alloc>(
        [=] { return resource<Resource>->allocate(as_stream(stream), bytes, rmm::CUDA_ALLOCATION_ALIGNMENT); });
}

template <typename Resource> void deallocate(void *ptr, size_t bytes, void *stream)
{
    resource<Resource>->deallocate(as_stream(stream), ptr, bytes, rmm::CUDA_ALLOCATION_ALIGNMENT);
}

template <typename Resource> void destroy()
{
    resource<Resource>.reset();
}

constexpr weir_bench_peer peers[] = {
    {"rmm_pool", RMM_NAME "'s pool, starting empty", WEIR_BENCH_DEVICE | WEIR_BENCH_PINNED | WEIR_BENCH_MANAGED, true,
     open_pool, allocate<pool>, deallocate<pool>, nullptr, destroy<pool>},
    {"rmm_pool_reserved", RMM_NAME "'s pool, starting with half of the free memory", WEIR_BENCH_DEVICE, true,
     open_reserved_pool, allocate<pool>, deallocate<pool>, nullptr, destroy<pool>},
    {"rmm_arena", RMM_NAME "'s arena, which cannot grow and takes half of the free memory", WEIR_BENCH_DEVICE, true,
     open_arena, allocate<arena>, deallocate<arena>, nullptr, destroy<arena>},
};

} // namespace

const weir_bench_peers weir_bench_plugin = {WEIR_BENCH_VERSION, std::size(peers), peers};
