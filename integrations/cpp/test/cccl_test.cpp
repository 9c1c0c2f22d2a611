/* The resource, called through CCCL's own type-erased references. */
#include <weir/cccl.hpp>

#include "expect.hpp"

namespace
{

namespace mr = cuda::mr;

constexpr std::size_t bytes = 4 << 20;

template <weir_kind Kind, bool OnDevice, bool OnHost>
constexpr bool has_properties = (cuda::has_property<weir::cccl_resource<Kind>, mr::device_accessible> == OnDevice) &&
                                (cuda::has_property<weir::cccl_resource<Kind>, mr::host_accessible> == OnHost);

static_assert(has_properties<WEIR_HOST, false, true> && has_properties<WEIR_DEVICE, true, false>);
static_assert(has_properties<WEIR_MANAGED, true, true> && has_properties<WEIR_PINNED, true, true>);

#if CCCL_VERSION < 3001000
struct reference {
    mr::async_resource_ref<mr::device_accessible> to;

    void *allocate(cuda::stream_ref stream, std::size_t size, std::size_t alignment)
    {
        return to.allocate_async(size, alignment, stream);
    }

    void deallocate(cuda::stream_ref stream, void *ptr, std::size_t size, std::size_t alignment)
    {
        to.deallocate_async(ptr, size, alignment, stream);
    }

    void *allocate_sync(std::size_t size, std::size_t alignment)
    {
        return to.allocate(size, alignment);
    }

    void deallocate_sync(void *ptr, std::size_t size, std::size_t alignment)
    {
        to.deallocate(ptr, size, alignment);
    }
};
#else
using reference = mr::resource_ref<mr::device_accessible>;
#endif

void a_free_with_no_stream_waits_for_a_fence(reference resource)
{
    void *ptr = resource.allocate_sync(bytes, 1 << 20);
    EXPECT(reinterpret_cast<std::uintptr_t>(ptr) % (1 << 20) == 0);
    resource.deallocate_sync(ptr, bytes, 1 << 20);
    EXPECT(stat_of("device.0.pending_bytes") == bytes);
}

void the_stream_is_passed_on(reference resource)
{
    weir::stream owner(WEIR_STREAM_NONBLOCKING, 1);
    cuda::stream_ref stream(static_cast<cudaStream_t>(owner.get()));
    void *ptr = resource.allocate(stream, bytes, 256);
    EXPECT(stat_of("device.1.live_bytes") == bytes);
    resource.deallocate(stream, ptr, bytes, 256);
    EXPECT(stat_of("device.1.reusable_bytes") == bytes);
}

/* weir keeps a record of each stream but the legacy default one. */
void the_null_stream_means_what_it_does_to_the_runtime(reference resource)
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    const unsigned new_records = 1;
#else
    const unsigned new_records = 0;
#endif
    cuda::stream_ref null_stream(cudaStream_t{});
    std::uint64_t before = stat_of("streams.records");
    resource.deallocate(null_stream, resource.allocate(null_stream, bytes, 256), bytes, 256);
    EXPECT(stat_of("streams.records") == before + new_records);
}

void an_arena_must_hold_the_kind()
{
    weir::arena arena("staging", WEIR_PINNED);
    weir::cccl_resource<WEIR_PINNED> resource(arena);
    void *ptr = resource.allocate_sync(100);
    EXPECT(stat_of("arena.staging.live_bytes") == 100);
    resource.deallocate_sync(ptr, 100);
    EXPECT(resource == weir::cccl_resource<WEIR_PINNED>(arena) && resource != weir::cccl_resource<WEIR_PINNED>());
    EXPECT(throws<weir::error>("another kind", [&] { weir::cccl_resource<> wrong(arena); }));
}

} // namespace

int main()
{
    return run_tests([] {
        weir::cccl_resource<> resource;
        a_free_with_no_stream_waits_for_a_fence({resource});
        the_null_stream_means_what_it_does_to_the_runtime({resource});
        the_stream_is_passed_on({resource});
        an_arena_must_hold_the_kind();
    });
}
