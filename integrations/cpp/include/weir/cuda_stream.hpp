/* What a null cudaStream_t means in this source file, for the adapters that are handed one by a CUDA library. */
#ifndef WEIR_CUDA_STREAM_HPP
#define WEIR_CUDA_STREAM_HPP

#include <weir/weir.hpp>

/* Code that depends on the meaning lives in this inline namespace, so the linker never merges the two versions. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
#define WEIR_DETAIL_STREAM_MODE per_thread_default_stream
#define WEIR_DETAIL_NULL_STREAM WEIR_STREAM_PER_THREAD
#else
#define WEIR_DETAIL_STREAM_MODE legacy_default_stream
#define WEIR_DETAIL_NULL_STREAM nullptr
#endif

namespace weir
{
inline namespace WEIR_DETAIL_STREAM_MODE
{

/** The handle to give weir for a stream of the CUDA runtime, whose NULL depends on nvcc's --default-stream. */
inline void *from_cuda_stream(void *stream) noexcept
{
    return stream ? stream : WEIR_DETAIL_NULL_STREAM;
}

} // namespace WEIR_DETAIL_STREAM_MODE
} // namespace weir

#endif
