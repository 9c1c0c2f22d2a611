/* weir for AMReX: an Arena. amrex_arenas.hpp puts weir behind all of AMReX's own. */
#ifndef WEIR_AMREX_HPP
#define WEIR_AMREX_HPP

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include <AMReX_Arena.H>
#include <AMReX_GpuDevice.H>
#include <weir/weir.hpp>

#ifdef AMREX_USE_SYCL
#error "AMReX makes a SYCL context of its own, which weir's memory is not in"
#endif

namespace weir
{

/** Serves AMReX from weir. It must outlive what it serves. A failed allocation throws, and a bad free aborts.
 *
 * Streams: a block is reused only after all work queued before its free, so it needs no Elixir, though one is safe.
 *          Pageable memory is reused at once. */
class amrex_arena : public amrex::Arena
{
  public:
    /** Uses the kind's default arena on AMReX's device. With no argument, the kind is that of AMReX's own The_Arena:
     * device memory in a GPU build, and otherwise host memory. This may come before amrex::Initialize. */
    explicit amrex_arena(weir_kind kind = gpu_backend ? WEIR_DEVICE : WEIR_HOST) : kind_(kind)
    {
        require_reachable();
        if (kind == WEIR_HOST)
            arena_info.SetCpuMemory();
        else if (kind == WEIR_DEVICE)
            arena_info.SetDeviceMemory();
        else if (kind == WEIR_PINNED)
            arena_info.SetHostAlloc();
    }

    /** Uses `arena`. Give that a home stream only if all work on its blocks is queued there. */
    explicit amrex_arena(weir_arena *arena) : amrex_arena(kind_of(arena))
    {
        chosen_ = arena;
    }

    /** As with AMReX's own arenas, zero bytes gives a block too. */
    [[nodiscard]] void *alloc(std::size_t bytes) override
    {
        void *ptr = nullptr;
        check(weir_arena_malloc(arena(), &ptr, std::max<std::size_t>(bytes, 1), 0));
        return ptr;
    }

    /** Grows the block to between `least` and `most` bytes. If it cannot, returns a new one, and the caller copies. */
    [[nodiscard]] std::pair<void *, std::size_t> alloc_in_place(void *ptr, std::size_t least, std::size_t most) override
    {
        std::size_t usable = 0;
        check(weir_usable_size(ptr, &usable));
        least = std::max(least, usable);
        most = std::max(most, least);
        if (ptr && grows(ptr, most))
            return {ptr, most};
        if (!ptr || !grows(ptr, least))
            return {alloc(most), most};
        /* Half of the room at least, or a vector would come back for each element. */
        std::size_t extra = (most - least) / 2;
        while (extra > 0 && !grows(ptr, least + extra))
            extra /= 2;
        return {ptr, least + extra};
    }

    [[nodiscard]] void *shrink_in_place(void *ptr, std::size_t bytes) override
    {
        if (!ptr || bytes == 0)
            return nullptr;
        check(resize(ptr, bytes));
        return ptr;
    }

    /* An Elixir frees in a stream callback, on the driver's thread, where no driver call is allowed. A free on a home
     * stream may make one, and weir_free makes none on a thread that does not allocate. */
    void free(void *ptr) override
    {
        bool may_call_driver = chosen_ && std::this_thread::get_id() == creator_;
        WEIR_CHECK_OR_ABORT(may_call_driver ? weir_arena_free(chosen_, ptr) : weir_free(ptr));
    }

    std::size_t freeUnused() override
    {
        std::size_t released = 0;
        check(weir_arena_trim(arena(), 0, &released));
        return released;
    }

    /** AMReX asks just before it allocates. Only a trial accounts for limits, pending frees and fragmentation. */
    [[nodiscard]] bool hasFreeDeviceMemory(std::size_t bytes) override
    {
        if (kind_ == WEIR_HOST || kind_ == WEIR_PINNED)
            return true;
        if (kind_ == WEIR_MANAGED && !fits_without_paging(bytes))
            return false;
        void *trial = nullptr;
        weir_status status = weir_arena_malloc(arena(), &trial, bytes, 0);
        if (status == WEIR_ERR_NO_MEMORY)
            return false;
        check(status);
        check(weir_free_idle(trial));
        return true;
    }

  protected:
    /* Looked up each time, since AMReX picks its device only in amrex::Initialize. */
    weir_arena *arena() const
    {
        weir_arena *found = chosen_;
        if (!found)
            check(weir_arena_default(kind_, kind_ == WEIR_HOST ? WEIR_CURRENT_DEVICE : device(), &found));
        return found;
    }

    virtual weir_status resize(void *ptr, std::size_t bytes)
    {
        return weir_resize(ptr, bytes);
    }

  private:
#if defined(AMREX_USE_CUDA)
    static constexpr const char *gpu_backend = "cuda";
#elif defined(AMREX_USE_HIP)
    static constexpr const char *gpu_backend = "hip";
#else
    static constexpr const char *gpu_backend = nullptr;
#endif

    bool grows(void *ptr, std::size_t bytes)
    {
        const weir_status status = resize(ptr, bytes);
        if (status != WEIR_ERR_NO_MEMORY)
            check(status);
        return status == WEIR_OK;
    }

    static weir_kind kind_of(weir_arena *arena)
    {
        weir_arena_attributes attributes{};
        attributes.struct_size = sizeof attributes;
        check(weir_arena_info(arena, &attributes));
        return attributes.kind;
    }

    static int device()
    {
#ifdef AMREX_USE_GPU
        return amrex::Gpu::Device::deviceId();
#else
        return WEIR_CURRENT_DEVICE;
#endif
    }

    /* A GPU build needs its own vendor's memory, and a CPU build cannot touch real device memory. */
    void require_reachable() const
    {
        if (kind_ == WEIR_HOST || (!gpu_backend && kind_ != WEIR_DEVICE))
            return;
        const char *needed = gpu_backend ? gpu_backend : "host", *backend = nullptr;
        check(weir_backend_name(&backend));
        if (std::string(backend) != needed)
            throw error(WEIR_ERR_UNSUPPORTED, (std::string("this build of AMReX cannot reach that memory on weir's ") +
                                               backend + " backend; it needs backend=" + needed)
                                                  .c_str());
    }

    bool fits_without_paging(std::size_t bytes) const
    {
        std::size_t free_bytes = 0;
        std::uint64_t held = 0, live = 0;
        check(weir_device_memory(device(), &free_bytes, nullptr));
        check(weir_arena_stat(arena(), "held_bytes", &held));
        check(weir_arena_stat(arena(), "live_bytes", &live));
        return bytes <= free_bytes || (live <= held && bytes <= held - live);
    }

    weir_kind kind_;
    weir_arena *chosen_ = nullptr;
    std::thread::id creator_ = std::this_thread::get_id();
};

} // namespace weir

#endif
