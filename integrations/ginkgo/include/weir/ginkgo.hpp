/* weir for Ginkgo 1.7 and later: allocators for its executors.
 *
 * Errors: a request that does not fit throws gko::AllocationError, any other failure gko::Error, and a bad free aborts.
 * Arenas: one that is given must outlive the executor and its objects. */
#ifndef WEIR_GINKGO_HPP
#define WEIR_GINKGO_HPP

#include <algorithm>
#include <cstring>
#include <string>

#include <ginkgo/core/base/exception.hpp>
#include <ginkgo/core/base/memory.hpp>
#include <weir/stream.h>

namespace weir
{

namespace detail
{

inline void ginkgo_require(bool holds, const std::string &cause)
{
    if (!holds)
        throw gko::Error(__FILE__, __LINE__, "weir: " + cause);
}

inline void ginkgo_check(weir_status status)
{
    if (status != WEIR_OK)
        ginkgo_require(false, weir_last_error());
}

inline weir_arena *ginkgo_default_arena(weir_kind kind, int device)
{
    weir_arena *arena = nullptr;
    ginkgo_check(weir_arena_default(kind, device, &arena));
    return arena;
}

/* What the allocators share. `Base` is one of Ginkgo's. */
template <class Base> class ginkgo_allocator : public Base
{
  public:
    /** As with Ginkgo's CpuAllocator, zero bytes gives a block too. */
    void *allocate(gko::size_type bytes) override
    {
        void *ptr = nullptr;
        const std::size_t wanted = std::max<std::size_t>(bytes, 1);
        const weir_status status = ordered_ ? weir_arena_malloc_async(arena_, &ptr, wanted, 0, stream_)
                                            : weir_arena_malloc(arena_, &ptr, wanted, 0);
        if (status == WEIR_ERR_NO_MEMORY)
            throw gko::AllocationError(__FILE__, __LINE__, std::string("weir: ") + weir_last_error(), bytes);
        ginkgo_check(status);
        return ptr;
    }

    void deallocate(void *ptr) override
    {
        WEIR_CHECK_OR_ABORT(ordered_ ? weir_free_async(ptr, stream_) : weir_free(ptr));
    }

  protected:
    ginkgo_allocator(weir_arena *arena, bool ordered, void *stream) : arena_(arena), ordered_(ordered), stream_(stream)
    {
        attributes_.struct_size = sizeof attributes_;
        ginkgo_check(weir_arena_info(arena, &attributes_));
        ginkgo_require(ordered || !attributes_.has_home_stream,
                       "an arena with a home stream needs a GPU allocator that is given a stream");
    }

    weir_kind kind() const
    {
        return attributes_.kind;
    }

    bool suits(int device, const void *stream) const
    {
        return device == attributes_.device && (!ordered_ || stream == stream_);
    }

  private:
    weir_arena *arena_;
    bool ordered_;
    void *stream_;
    weir_arena_attributes attributes_{};
};

struct ginkgo_cuda {
    using base = gko::CudaAllocatorBase;
    using stream = CUstream_st *;
    static constexpr const char *backend = "cuda";
};

struct ginkgo_hip {
    using base = gko::HipAllocatorBase;
    using stream = GKO_HIP_STREAM_STRUCT *;
    static constexpr const char *backend = GINKGO_HIP_PLATFORM_NVCC ? "cuda" : "hip";
};

} // namespace detail

/** For an OmpExecutor or a ReferenceExecutor: pageable, pinned or managed memory.
 *
 * Streams: pageable memory is reused at once, and the other kinds after all work queued before the free. */
class ginkgo_cpu_allocator final : public detail::ginkgo_allocator<gko::CpuAllocatorBase>
{
  public:
    explicit ginkgo_cpu_allocator(weir_kind kind = WEIR_HOST)
        : ginkgo_cpu_allocator(detail::ginkgo_default_arena(kind, WEIR_CURRENT_DEVICE))
    {
    }

    explicit ginkgo_cpu_allocator(weir_arena *arena) : ginkgo_allocator(arena, false, nullptr)
    {
        detail::ginkgo_require(kind() != WEIR_DEVICE, "a CPU executor cannot reach device memory");
    }
};

/** For a CudaExecutor or a HipExecutor, which refuses an allocator of another device or stream. */
template <class Vendor> class ginkgo_gpu_allocator final : public detail::ginkgo_allocator<typename Vendor::base>
{
  public:
    using stream_type = typename Vendor::stream;

    /** Stands for CudaAllocator: a block is reused only after all work queued before its free, on every stream.
     * An arena may hold device, managed or pinned memory. A device's number means its default arena. */
    explicit ginkgo_gpu_allocator(int device) : ginkgo_gpu_allocator(detail::ginkgo_default_arena(WEIR_DEVICE, device))
    {
    }

    explicit ginkgo_gpu_allocator(weir_arena *arena) : ginkgo_gpu_allocator(arena, false, nullptr)
    {
    }

    /** Stands for CudaAsyncAllocator, and is the fast path. `stream` is the executor's, and must outlive its objects.
     *
     * Streams: the last owner's work may still be queued there when a block is handed out. So synchronise the executor
     *          before anything else writes to a new object: MPI, another stream, or a copy from another GPU executor.
     */
    ginkgo_gpu_allocator(int device, stream_type stream)
        : ginkgo_gpu_allocator(detail::ginkgo_default_arena(WEIR_DEVICE, device), stream)
    {
    }

    ginkgo_gpu_allocator(weir_arena *arena, stream_type stream) : ginkgo_gpu_allocator(arena, true, stream)
    {
    }

    bool check_environment(int device, stream_type stream) const override
    {
        return this->suits(device, stream);
    }

  private:
    ginkgo_gpu_allocator(weir_arena *arena, bool ordered, void *stream)
        : detail::ginkgo_allocator<typename Vendor::base>(arena, ordered, stream)
    {
        const char *backend = "";
        detail::ginkgo_require(this->kind() != WEIR_HOST, "a GPU executor cannot reach pageable memory");
        detail::ginkgo_check(weir_backend_name(&backend));
        detail::ginkgo_require(std::strcmp(backend, Vendor::backend) == 0,
                               std::string("this executor cannot reach the memory of the ") + backend +
                                   " backend; it needs backend=" + Vendor::backend);
    }
};

using ginkgo_cuda_allocator = ginkgo_gpu_allocator<detail::ginkgo_cuda>;
using ginkgo_hip_allocator = ginkgo_gpu_allocator<detail::ginkgo_hip>;

} // namespace weir

#endif
