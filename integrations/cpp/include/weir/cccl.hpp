/* A memory resource for CCCL's cuda::mr. */
#ifndef WEIR_CCCL_HPP
#define WEIR_CCCL_HPP

#include <cuda/memory_resource>
#include <cuda/version>

#include <weir/cuda_stream.hpp>

#if CCCL_VERSION < 3001000 && !defined(LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
#error "before CCCL 3.1, cuda::mr needs -DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE"
#endif

namespace weir
{
inline namespace WEIR_DETAIL_STREAM_MODE
{

/** Models cuda::mr::resource, with the properties of its kind. It is cheap to copy, and owns nothing. */
template <weir_kind Kind = WEIR_DEVICE> class cccl_resource
{
  public:
#if CCCL_VERSION >= 3002000
    /** cuda::make_buffer takes the buffer's properties from this. */
    using default_queries = std::conditional_t<
        Kind == WEIR_HOST, ::cuda::mr::properties_list<::cuda::mr::host_accessible>,
        std::conditional_t<Kind == WEIR_DEVICE, ::cuda::mr::properties_list<::cuda::mr::device_accessible>,
                           ::cuda::mr::properties_list<::cuda::mr::device_accessible, ::cuda::mr::host_accessible>>>;
#endif

    cccl_resource() = default;

    /** Throws if `from` holds another kind. */
    explicit cccl_resource(source from) : from_(from)
    {
        if (from.kind() != Kind)
            throw error(WEIR_ERR_INVALID, "the arena holds another kind of memory than the resource's type says");
    }

    void *allocate(::cuda::stream_ref stream, std::size_t bytes, std::size_t alignment = detail::default_alignment)
    {
        return from_.allocate_async(bytes, alignment, from_cuda_stream(stream.get()));
    }

    void deallocate(::cuda::stream_ref stream, void *ptr, std::size_t, std::size_t = 0) noexcept
    {
        weir_free_async(ptr, from_cuda_stream(stream.get()));
    }

    void *allocate_sync(std::size_t bytes, std::size_t alignment = detail::default_alignment)
    {
        return from_.allocate(bytes, alignment);
    }

    /** Any stream may still be using the memory. */
    void deallocate_sync(void *ptr, std::size_t, std::size_t = 0) noexcept
    {
        weir_free(ptr);
    }

#if CCCL_VERSION < 3001000
    /* The same four, under their earlier names. */
    void *allocate_async(std::size_t bytes, std::size_t alignment, ::cuda::stream_ref stream)
    {
        return allocate(stream, bytes, alignment);
    }

    void deallocate_async(void *ptr, std::size_t bytes, std::size_t, ::cuda::stream_ref stream) noexcept
    {
        deallocate(stream, ptr, bytes);
    }

    void *allocate(std::size_t bytes, std::size_t alignment = detail::default_alignment)
    {
        return allocate_sync(bytes, alignment);
    }

    void deallocate(void *ptr, std::size_t bytes, std::size_t = 0) noexcept
    {
        deallocate_sync(ptr, bytes);
    }
#endif

    friend bool operator==(const cccl_resource &a, const cccl_resource &b) noexcept
    {
        return a.from_ == b.from_;
    }

    friend bool operator!=(const cccl_resource &a, const cccl_resource &b) noexcept
    {
        return !(a == b);
    }

  private:
    source from_ = Kind;
};

template <weir_kind Kind>
constexpr std::enable_if_t<Kind != WEIR_HOST> get_property(const cccl_resource<Kind> &,
                                                           ::cuda::mr::device_accessible) noexcept
{
}

template <weir_kind Kind>
constexpr std::enable_if_t<Kind != WEIR_DEVICE> get_property(const cccl_resource<Kind> &,
                                                             ::cuda::mr::host_accessible) noexcept
{
}

} // namespace WEIR_DETAIL_STREAM_MODE
} // namespace weir

#endif
