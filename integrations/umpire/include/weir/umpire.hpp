/* weir for Umpire: an allocation strategy. Under the right name, it also serves MFEM and hypre. */
#ifndef WEIR_UMPIRE_HPP
#define WEIR_UMPIRE_HPP

#include <cstdint>
#include <string>

#include <umpire/Allocator.hpp>
#include <umpire/strategy/AllocationStrategy.hpp>
#include <umpire/util/error.hpp>
#include <weir/weir.h>

namespace weir
{

/** Takes the place of a pool such as QuickPool in ResourceManager::makeAllocator. Failures throw Umpire's exceptions.
 *
 * Streams: a block is reused only after all work queued before its free, unless the arena has a home stream.
 *          Pageable memory is reused at once. */
class umpire_strategy final : public umpire::strategy::AllocationStrategy
{
  public:
    /** `resource` is HOST, DEVICE, DEVICE::n, UM or PINNED, and gives only the kind, the device and the traits.
     * The memory is from the named arena or else the default one, so use the allocator only while that lives. */
    umpire_strategy(const std::string &name, int id, umpire::Allocator resource, const std::string &arena_name = "")
        : AllocationStrategy(name, id, resource.getAllocationStrategy(), "weir")
    {
        weir_kind kind = kind_of(m_parent->getTraits().resource);
        int device = kind == WEIR_DEVICE ? m_parent->getTraits().id : WEIR_CURRENT_DEVICE;
        if (kind != WEIR_HOST)
            require_backend_of(m_parent->getPlatform());
        check_status(arena_name.empty() ? weir_arena_default(kind, device, &arena_)
                                        : weir_arena_find(arena_name.c_str(), &arena_));

        weir_arena_attributes found{};
        found.struct_size = sizeof found;
        check_status(weir_arena_info(arena_, &found));
        if (found.kind != kind || (kind == WEIR_DEVICE && found.device != device))
            fail("arena " + arena_name + " holds another kind of memory, or another device's, than " +
                 resource.getName());
    }

    /** Waits for pending frees, and returns the arena's idle segments to the driver. */
    void release() override
    {
        check_status(weir_arena_trim(arena_, 0, nullptr));
    }

    /** What the arena holds, for all its users. */
    std::size_t getActualSize() const noexcept override
    {
        std::uint64_t held = 0;
        return weir_arena_stat(arena_, "held_bytes", &held) == WEIR_OK ? held : getCurrentSize();
    }

    umpire::Platform getPlatform() noexcept override
    {
        return m_parent->getPlatform();
    }

    umpire::MemoryResourceTraits getTraits() const noexcept override
    {
        return m_parent->getTraits();
    }

  private:
    /* Umpire serves zero bytes itself, but a strategy above this one might not, and none expects null. */
    void *allocate(std::size_t bytes) override
    {
        void *ptr = nullptr;
        check_status(weir_arena_malloc(arena_, &ptr, bytes > 0 ? bytes : 1, 0));
        return ptr;
    }

    void deallocate(void *ptr, std::size_t /* bytes */) override
    {
        check_status(weir_arena_free(arena_, ptr));
    }

    template <class Error = umpire::runtime_error> [[noreturn]] void fail(const std::string &cause) const
    {
        throw Error("weir allocator " + m_name + ": " + cause, __FILE__, __LINE__);
    }

    void check_status(weir_status status) const
    {
        if (status == WEIR_ERR_NO_MEMORY)
            fail<umpire::out_of_memory_error>(weir_last_error());
        if (status != WEIR_OK)
            fail(weir_last_error());
    }

    weir_kind kind_of(umpire::MemoryResourceTraits::resource_type resource) const
    {
        using type = umpire::MemoryResourceTraits::resource_type;
        switch (resource) {
        case type::host:
            return WEIR_HOST;
        case type::device:
            return WEIR_DEVICE;
        case type::um:
            return WEIR_MANAGED;
        case type::pinned:
            return WEIR_PINNED;
        default:
            fail("weir has no memory like " + m_parent->getName() + "; use HOST, DEVICE, UM or PINNED");
        }
    }

    void require_backend_of(umpire::Platform platform) const
    {
        const char *backend = nullptr;
        check_status(weir_backend_name(&backend));
        bool same = (platform == umpire::Platform::cuda && std::string(backend) == "cuda") ||
                    (platform == umpire::Platform::hip && std::string(backend) == "hip");
        if (!same)
            fail(std::string("weir's ") + backend + " backend cannot serve Umpire's " +
                 umpire::platform_to_string(platform) + " platform; both must be CUDA, or both HIP");
    }

    weir_arena *arena_ = nullptr;
};

} // namespace weir

#endif
