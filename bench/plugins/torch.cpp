/* torch.cpp: PyTorch's caching allocators of device and of pinned memory, through calls that build no tensor. */
#include <optional>

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/AllocatorConfig.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/util/flat_hash_map.h>
#include <torch/version.h>

#include "bench/plugins/support.hpp"

#define TORCH_NAME "PyTorch " VERSION_TEXT(TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR)

namespace
{

namespace cache = c10::cuda::CUDACachingAllocator;

template <bool expandable> void start(const weir_bench_setup *given)
{
    setup = given;
    guarded([] {
        cache::init(c10::cuda::device_count());
        c10::CachingAllocator::setAllocatorSettings(expandable ? "expandable_segments:True"
                                                               : "expandable_segments:False");
    });
}

void *allocate(size_t bytes, void *stream)
{
    return guarded_allocation<c10::OutOfMemoryError>(
        [=] { return cache::raw_alloc_with_stream(bytes, as_stream(stream)); });
}

void deallocate(void *ptr, size_t, void *)
{
    guarded([=] { cache::raw_delete(ptr); });
}

/* As Tensor.record_stream does. The DataPtr frees the block as it goes. */
void deallocate_elsewhere(void *ptr, size_t, void *, void *stream)
{
    guarded([=] {
        c10::DataPtr block(ptr, ptr, cache::get()->raw_deleter(), c10::Device(c10::kCUDA, 0));
        cache::recordStream(block, c10::cuda::getStreamFromExternal(as_stream(stream), 0));
    });
}

void empty()
{
    guarded([] { cache::emptyCache(); });
}

at::HostAllocator *host_cache;

/* A tensor would keep these. The workloads of pinned memory have one thread. */
std::optional<ska::flat_hash_map<void *, c10::DataPtr>> pinned_blocks;

void start_pinned(const weir_bench_setup *given)
{
    setup = given;
    guarded([] {
        pinned_blocks.emplace();
        host_cache = at::getHostAllocator(at::kCUDA);
    });
    if (host_cache == nullptr)
        setup->fail("this PyTorch has no host allocator for CUDA");
}

void *allocate_pinned(size_t bytes, void *)
{
    return guarded([=] {
        c10::DataPtr block = host_cache->allocate(bytes);
        void *ptr = block.get();
        pinned_blocks->emplace(ptr, std::move(block));
        return ptr;
    });
}

/* As an asynchronous copy does, so that the block is not reused before the stream's work is done. */
void deallocate_pinned(void *ptr, size_t, void *stream)
{
    guarded([=] {
        auto block = pinned_blocks->find(ptr);
        host_cache->record_event(ptr, block->second.get_context(),
                                 c10::cuda::getStreamFromExternal(as_stream(stream), 0).unwrap());
        pinned_blocks->erase(block);
    });
}

void empty_pinned()
{
    guarded([] { host_cache->empty_cache(); });
}

constexpr weir_bench_peer peers[] = {
    {"torch", TORCH_NAME "'s caching allocator, with its defaults", WEIR_BENCH_DEVICE, true, start<false>, allocate,
     deallocate, deallocate_elsewhere, empty},
    {"torch_expandable", TORCH_NAME "'s caching allocator, with expandable segments", WEIR_BENCH_DEVICE, true,
     start<true>, allocate, deallocate, deallocate_elsewhere, empty},
    {"torch_pinned", TORCH_NAME "'s caching host allocator", WEIR_BENCH_PINNED, true, start_pinned, allocate_pinned,
     deallocate_pinned, nullptr, empty_pinned},
};

} // namespace

const weir_bench_peers weir_bench_plugin = {WEIR_BENCH_VERSION, std::size(peers), peers};
