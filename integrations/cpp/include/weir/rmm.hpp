/* A memory resource for RMM. */
#ifndef WEIR_RMM_HPP
#define WEIR_RMM_HPP

#include <rmm/error.hpp>

#include <weir/cccl.hpp>

namespace weir
{
inline namespace WEIR_DETAIL_STREAM_MODE
{

/** A cccl_resource that throws rmm::out_of_memory, which is what RMM's users catch to spill and retry. */
template <weir_kind Kind = WEIR_DEVICE> class rmm_resource : public cccl_resource<Kind>
{
  public:
    using cccl_resource<Kind>::cccl_resource;

    void *allocate(::cuda::stream_ref stream, std::size_t bytes, std::size_t alignment = detail::default_alignment)
    try {
        return cccl_resource<Kind>::allocate(stream, bytes, alignment);
    } catch (const out_of_memory &failure) {
        throw ::rmm::out_of_memory(failure.what());
    }

    void *allocate_sync(std::size_t bytes, std::size_t alignment = detail::default_alignment)
    try {
        return cccl_resource<Kind>::allocate_sync(bytes, alignment);
    } catch (const out_of_memory &failure) {
        throw ::rmm::out_of_memory(failure.what());
    }
};

} // namespace WEIR_DETAIL_STREAM_MODE
} // namespace weir

#endif
