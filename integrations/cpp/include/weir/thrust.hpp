/* Thrust's vectors and temporary storage on weir's memory. */
#ifndef WEIR_THRUST_HPP
#define WEIR_THRUST_HPP

#include <thrust/device_ptr.h>
#include <thrust/device_vector.h>
#include <thrust/mr/allocator.h>
#include <thrust/mr/memory_resource.h>

#include <weir/cuda_stream.hpp>

namespace weir
{

namespace detail
{

inline source reachable_by_kernels(source from)
{
    if (from.kind() == WEIR_HOST)
        throw error(WEIR_ERR_INVALID, "Thrust's kernels cannot reach pageable memory; use another kind");
    return from;
}

/* Not for vectors: they fill and copy their elements on the default stream, whatever their allocator's is. */
class thrust_scratch
{
  public:
    using value_type = char;

    thrust_scratch(source from, void *stream) : from_(reachable_by_kernels(from)), stream_(stream)
    {
    }

    char *allocate(std::size_t bytes)
    {
        return static_cast<char *>(from_.allocate_async(bytes, default_alignment, stream_));
    }

    void deallocate(char *ptr, std::size_t) noexcept
    {
        weir_free_async(ptr, stream_);
    }

  private:
    source from_;
    void *stream_;
};

} // namespace detail

/** A resource for thrust::mr. It frees with weir_free, since a vector does not know which streams use it. */
class thrust_resource final : public ::thrust::mr::memory_resource<::thrust::device_ptr<void>>
{
  public:
    /** Throws if `from` holds pageable memory. */
    explicit thrust_resource(source from = WEIR_DEVICE) : from_(detail::reachable_by_kernels(from))
    {
    }

    pointer do_allocate(std::size_t bytes, std::size_t alignment) override
    {
        return pointer(from_.allocate(bytes, alignment));
    }

    void do_deallocate(pointer ptr, std::size_t, std::size_t) override
    {
        weir_free(ptr.get());
    }

  private:
    source from_;
};

/** A thrust::device_vector in the default device arena. */
template <class T>
using device_vector = ::thrust::device_vector<T, ::thrust::mr::stateless_resource_allocator<T, thrust_resource>>;

inline namespace WEIR_DETAIL_STREAM_MODE
{

/** `policy`, such as thrust::cuda::par_nosync, on `stream` and with temporary storage in that stream's order. */
template <class Policy, class Stream>
auto thrust_policy(const Policy &policy, Stream *stream, source from = WEIR_DEVICE)
{
    return policy(detail::thrust_scratch(from, from_cuda_stream(stream))).on(stream);
}

} // namespace WEIR_DETAIL_STREAM_MODE
} // namespace weir

#endif
