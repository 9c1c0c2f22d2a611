/* weir for AMReX: all of its arenas. Include this in just one source file, and call weir::amrex_initialize there.
 *
 * AMReX has no way to set an arena, so this defines amrex::The_Arena and its five fellows in place of the library's.
 * With a static AMReX, link with -Wl,--allow-multiple-definition. */
#ifndef WEIR_AMREX_ARENAS_HPP
#define WEIR_AMREX_ARENAS_HPP

#include <array>
#include <atomic>
#include <forward_list>
#include <functional>
#include <mutex>
#include <vector>

#include <AMReX.H>
#include <AMReX_ParallelDescriptor.H>
#include <AMReX_ParmParse.H>
#include <dlfcn.h>
#include <weir/amrex.hpp>

namespace weir
{

namespace detail
{

/* Without MPI, newer releases keep its names in their own namespace. */
namespace amrex_mpi
{
using namespace amrex;
using communicator = MPI_Comm;

inline communicator world()
{
    return MPI_COMM_WORLD;
}
} // namespace amrex_mpi

#ifdef AMREX_USE_GPU

/* The streams that MFIter takes in turn. They are known from the end of amrex::Initialize to amrex::Finalize. */
class amrex_streams
{
  public:
    void open(bool registers)
    {
        close();
        for (int index = 0; index < amrex::Gpu::numGpuStreams(); index++) {
            amrex::Gpu::Device::setStreamIndex(index);
            all_.push_back(amrex::Gpu::gpuStream());
        }
        amrex::Gpu::Device::resetStreamIndex();
        for (; registers && registered_ < all_.size(); registered_++)
            check(weir_stream_register(all_[registered_]));
    }

    void close()
    {
        WEIR_CHECK_OR_ABORT(unregister());
        all_.clear();
    }

    bool are_open() const
    {
        return !all_.empty();
    }

    bool include(const void *stream) const
    {
        return std::find(all_.begin(), all_.end(), stream) != all_.end();
    }

    /* AMReX captures on these streams in a graph region, so they stay unregistered from the first one on.
     * False if that comes too late, since a capture is open. */
    bool allow_for_graphs()
    {
        return !amrex::Gpu::inGraphRegion() || registered_ == 0 || unregister() == WEIR_OK;
    }

  private:
    weir_status unregister()
    {
        const std::lock_guard<std::mutex> hold(mutex_);
        for (; registered_ > 0; registered_--)
            if (weir_status status = weir_stream_unregister(all_[registered_ - 1]); status != WEIR_OK)
                return status;
        return WEIR_OK;
    }

    std::vector<void *> all_;
    std::atomic<std::size_t> registered_{0}; /* So many of the first. Guarded by the mutex for writing. */
    std::mutex mutex_;
};

/* AMReX's own arenas, but for the async one, hand a freed block to anyone at once. So its programs free a block when
 * it is idle, or when only the current stream uses it and comes next. No order here reuses a block sooner than that.
 * Each role has a weir arena to itself, or it could be handed a block that the async arena's work is still using. */
enum class amrex_order {
    at_once,    /* Pinned and managed memory, whose segments wait for the device as they go back to the driver. */
    on_stream,  /* Device memory, whose segments do not. */
    when_idle,  /* Communication buffers: freed on the stream, but MPI may fill a new one at once. */
    async_arena /* Freed while the stream's work is queued, on any stream. */
};

class amrex_gpu_arena final : public amrex_arena
{
  public:
    amrex_gpu_arena(weir_arena *arena, amrex_order order, amrex_streams &streams)
        : amrex_arena(arena), order_(order), streams_(streams)
    {
    }

    [[nodiscard]] void *alloc(std::size_t bytes) override
    {
        void *ptr = nullptr, *stream = nullptr;
        thread_allocates() = true;
        if (!allocates_on_stream() || !current_stream(&stream))
            return amrex_arena::alloc(bytes);
        check(weir_arena_malloc_async(arena(), &ptr, std::max<std::size_t>(bytes, 1), 0, stream));
        return ptr;
    }

    /* An Elixir frees in a stream callback, after the block's work, on a thread of the driver's. That thread never
     * allocates, may call no driver, and has no current stream. */
    void free(void *ptr) override
    {
        void *stream = nullptr;
        if (order_ == amrex_order::at_once || (order_ != amrex_order::async_arena && !thread_allocates()))
            WEIR_CHECK_OR_ABORT(weir_free_idle(ptr));
        else if (thread_allocates() && current_stream(&stream))
            WEIR_CHECK_OR_ABORT(weir_free_async(ptr, stream));
        else
            WEIR_CHECK_OR_ABORT(weir_free(ptr));
    }

    [[nodiscard]] bool isStreamOrderedArena() const override
    {
        return order_ == amrex_order::async_arena;
    }

    /* Newer releases free a fab with this, on the stream that allocated it. Older ones have nothing to override. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winconsistent-missing-override"
#endif
    virtual void streamOrderedFree(void *ptr, amrex::gpuStream_t stream)
    {
        if (!isStreamOrderedArena())
            free(ptr);
        else
            WEIR_CHECK_OR_ABORT(may_use(stream) ? weir_free_async(ptr, stream) : weir_free(ptr));
    }
#ifdef __clang__
#pragma clang diagnostic pop
#endif

  private:
    static bool &thread_allocates()
    {
        static thread_local bool allocates = false;
        return allocates;
    }

    bool allocates_on_stream() const
    {
        return order_ == amrex_order::on_stream || order_ == amrex_order::async_arena;
    }

    bool current_stream(void **stream)
    {
        *stream = streams_.are_open() ? amrex::Gpu::gpuStream() : nullptr;
        return may_use(*stream);
    }

    /* A fab remembers its stream, and one of the program's own may be gone by the time of the free. */
    bool may_use(const void *stream)
    {
        if (!streams_.are_open())
            return false;
        if (!streams_.include(stream))
            return isStreamOrderedArena() && stream == amrex::Gpu::gpuStream();
        if (!streams_.allow_for_graphs() && isStreamOrderedArena())
            amrex::Abort("weir: The_Async_Arena is used in a graph capture; run with weir.register_streams=0");
        return true;
    }

    weir_status resize(void *ptr, std::size_t bytes) override
    {
        void *stream = nullptr;
        if (!allocates_on_stream() || !current_stream(&stream))
            return weir_resize(ptr, bytes);
        const weir_status status = weir_resize_async(ptr, bytes, stream);
        if (status != WEIR_ERR_UNSUPPORTED)
            return status;
        std::size_t usable = 0; /* In a capture, a block keeps its size. */
        check(weir_usable_size(ptr, &usable));
        return bytes <= usable ? WEIR_OK : WEIR_ERR_NO_MEMORY;
    }

    amrex_order order_;
    amrex_streams &streams_;
};

#endif

/* What stands behind The_Arena and its fellows. Only amrex::Initialize and amrex::Finalize change it. */
class amrex_arenas
{
  public:
    enum role {
        main,
        device,
        managed,
        pinned,
        async,
        comms,
        role_count
    };

    /* Never destroyed, since static objects may still free into it. */
    static amrex_arenas &instance()
    {
        static auto *only = new amrex_arenas;
        return *only;
    }

    /* AMReX reads these after its inputs, and would otherwise set three quarters of the GPU aside. */
    void before_amrex_starts()
    {
        for (const char *name : {"the_arena_init_size", "the_device_arena_init_size", "the_managed_arena_init_size",
                                 "the_pinned_arena_init_size", "the_comms_arena_init_size"})
            amrex::ParmParse("amrex").add(name, amrex::Long(0));
        serving_ = {};
        wanted_ = true;
        amrex::ExecOnFinalize([] { instance().finalize(); }); /* Added early, so that it runs late. */
    }

    void after_amrex_starts()
    {
        if (!serving_[main])
            create();
        bool registers = false; /* A capture that the program begins on a registered stream would go unnoticed. */
        amrex::ParmParse("weir").query("register_streams", registers);
#ifdef AMREX_USE_GPU
        streams_.open(registers);
#endif
    }

    /* `symbol` names AMReX's own function, which serves a program that has not called amrex_initialize. */
    template <role Role> amrex::Arena *find(const char *symbol)
    {
        if (!wanted_) {
            static const auto own = reinterpret_cast<amrex::Arena *(*)()>(dlsym(RTLD_NEXT, symbol));
            if (own)
                return own();
            amrex::Abort("weir/amrex_arenas.hpp has replaced a static AMReX's arenas; call weir::amrex_initialize");
        }
        if (!serving_[Role]) /* AMReX allocates as it starts, once it has chosen its device. */
            create();
        return serving_[Role];
    }

  private:
    /* An earlier run of AMReX in this process may have left the arena, with blocks that are yet to be freed. */
    static weir_arena *named(const char *name, weir_kind kind, int on_device, const char *conf)
    {
        weir_arena *arena = nullptr;
        if (weir_arena_find(name, &arena) == WEIR_OK) {
            weir_arena_attributes found{};
            found.struct_size = sizeof found;
            check(weir_arena_info(arena, &found));
            if (found.kind == kind && found.device == on_device)
                return arena;
            check(weir_arena_destroy(arena));
        }
        check(weir_arena_create(name, kind, on_device, conf, 0, nullptr, &arena));
        return arena;
    }

#ifdef AMREX_USE_GPU
    amrex::Arena *add(const char *name, weir_kind kind, amrex_order order, const char *conf = nullptr)
    {
        return &made_.emplace_front(named(name, kind, amrex::Gpu::Device::deviceId(), conf), order, streams_);
    }

    /* The options are AMReX's own. On HIP, its atomics give wrong sums in memory that is coherent with the host. */
    void create()
    {
        bool is_managed = false;
        amrex::ParmParse("amrex").query("the_arena_is_managed", is_managed);
        if (is_managed) {
            const char *conf = "coarse_grained=on,advice=prefer_device";
            serving_[main] = serving_[managed] = add("amrex", WEIR_MANAGED, amrex_order::at_once, conf);
            serving_[device] = add("amrex-device", WEIR_DEVICE, amrex_order::on_stream);
            serving_[async] = add("amrex-async", WEIR_MANAGED, amrex_order::async_arena, conf);
        } else {
            serving_[main] = serving_[device] = add("amrex", WEIR_DEVICE, amrex_order::on_stream);
            serving_[managed] = add("amrex-managed", WEIR_MANAGED, amrex_order::at_once, "coarse_grained=on");
            serving_[async] = add("amrex-async", WEIR_DEVICE, amrex_order::async_arena);
        }
        serving_[pinned] = add("amrex-pinned", WEIR_PINNED, amrex_order::at_once, "mapped=on,non_coherent=on");
        serving_[comms] = amrex::ParallelDescriptor::UseGpuAwareMpi()
                              ? add("amrex-comms", WEIR_DEVICE, amrex_order::when_idle)
                              : serving_[pinned];
    }

    amrex_streams streams_;
    std::forward_list<amrex_gpu_arena> made_;
#else
    void create()
    {
        serving_.fill(&made_.emplace_front(named("amrex", WEIR_HOST, WEIR_CURRENT_DEVICE, nullptr)));
    }

    std::forward_list<amrex_arena> made_;
#endif

    /* AMReX is about to destroy its streams. The arenas go on taking frees, which name no stream from now on. */
    void finalize()
    {
#ifdef AMREX_USE_GPU
        streams_.close();
#endif
        for (amrex::Arena *arena : serving_)
            if (arena)
                arena->freeUnused();
    }

    std::array<amrex::Arena *, role_count> serving_{};
    bool wanted_ = false;
};

} // namespace detail

/** As amrex::Initialize, but AMReX's main, device, managed, pinned, async and communication arenas are weir's, for the
 * rest of the process. End with amrex::Finalize as usual. A program that links a shared AMReX may call
 * amrex::Initialize instead, and then has AMReX's own arenas.
 *
 * Streams: device memory is reused in the order of MFIter's streams. The input weir.register_streams=1 also registers
 *          them, until amrex::Finalize or until an arena is used in a graph region. In return, allocate and free
 *          nothing during a capture on one of them. */
template <class... Rest>
amrex::AMReX *amrex_initialize(int &count, char **&words, bool build_parm_parse = true,
                               detail::amrex_mpi::communicator communicator = detail::amrex_mpi::world(),
                               const std::function<void()> &set_inputs = {}, Rest &&...rest)
{
    const std::function<void()> then_ours = [&] {
        if (set_inputs)
            set_inputs();
        detail::amrex_arenas::instance().before_amrex_starts();
    };
    amrex::AMReX *started =
        amrex::Initialize(count, words, build_parm_parse, communicator, then_ours, std::forward<Rest>(rest)...);
    detail::amrex_arenas::instance().after_amrex_starts();
    return started;
}

} // namespace weir

/* They are not inline: a static AMReX's would then win without a word, and only in part. */
// NOLINTBEGIN(misc-definitions-in-headers)
#define WEIR_AMREX_REPLACE(length, function, role)                                                                     \
    amrex::Arena *amrex::function()                                                                                    \
    {                                                                                                                  \
        using weir::detail::amrex_arenas;                                                                              \
        return amrex_arenas::instance().find<amrex_arenas::role>("_ZN5amrex" #length #function "Ev");                  \
    }
WEIR_AMREX_REPLACE(9, The_Arena, main)
WEIR_AMREX_REPLACE(16, The_Device_Arena, device)
WEIR_AMREX_REPLACE(17, The_Managed_Arena, managed)
WEIR_AMREX_REPLACE(16, The_Pinned_Arena, pinned)
WEIR_AMREX_REPLACE(15, The_Async_Arena, async)
WEIR_AMREX_REPLACE(15, The_Comms_Arena, comms)
#undef WEIR_AMREX_REPLACE
// NOLINTEND(misc-definitions-in-headers)

#endif
