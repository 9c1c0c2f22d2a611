/* AMReX is packaged only for CPUs. This adds to release 26.10 what streams_test.cpp needs of a GPU build: four streams
 * that last as long as its arenas, and an Elixir that frees in a stream callback. */
#include <AMReX_GpuDevice.H>
#include <AMReX_GpuElixir.H>

#include "integrations/expect.h"

extern "C" {
int cuStreamCreate(amrex::gpuStream_t *stream, unsigned flags);
int cuStreamDestroy_v2(amrex::gpuStream_t stream);
int cuLaunchHostFunc(amrex::gpuStream_t stream, void (*callback)(void *), void *argument);
}

namespace amrex::Gpu
{

bool in_launch_region = true, in_graph_region = false, in_single_stream_region = false;
int Device::max_gpu_streams = 4;
Vector<StreamManager> Device::gpu_stream_pool;
Vector<int> Device::gpu_stream_index;
Vector<Device::ExternalStream> Device::external_stream_stack;

gpuStream_t &StreamManager::getStream()
{
    return m_stream;
}

bool Device::usingExternalStream() noexcept
{
    return false;
}

void Device::setStreamIndex(int index) noexcept
{
    gpu_stream_index[0] = index;
}

void Device::Initialize(bool /*minimal*/, int /*device*/)
{
    EXPECT_OK(weir_device_set(0));
    gpu_stream_pool = Vector<StreamManager>(4);
    gpu_stream_index.assign(1, 0);
    for (StreamManager &manager : gpu_stream_pool)
        EXPECT(cuStreamCreate(&manager.getStream(), 0) == 0);
}

void Device::Finalize()
{
    for (StreamManager &manager : gpu_stream_pool) {
        EXPECT(weir_stream_unregister(manager.getStream()) != WEIR_OK);
        EXPECT(cuStreamDestroy_v2(manager.getStream()) == 0);
    }
    gpu_stream_index = Vector<int>();
}

void Elixir::clear()
{
    for (const auto &block : std::exchange(m_pa, {})) {
        auto *later = new std::function<void()>([block] { block.second->free(block.first); });
        const auto call = [](void *given) {
            const std::unique_ptr<std::function<void()>> owned(static_cast<std::function<void()> *>(given));
            (*owned)();
        };
        EXPECT(cuLaunchHostFunc(gpuStream(), call, later) == 0);
    }
}

} // namespace amrex::Gpu

/* The CPU library calls these two where a GPU build has its streams. */
void amrex::Arena::Initialize(bool minimal)
{
    Gpu::Device::Initialize(minimal, 0);
}

void amrex::Arena::Finalize()
{
    Gpu::Device::Finalize();
}

void amrex::Arena::streamOrderedFree(void * /*ptr*/, gpuStream_t /*stream*/)
{
    EXPECT(false); /* weir's arenas override this. */
}
