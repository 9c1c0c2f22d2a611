/* RMM's own adaptors over the resource. Its containers ask the CUDA runtime for the device, so they need a GPU. */
#include <rmm/mr/failure_callback_resource_adaptor.hpp>
#include <rmm/mr/per_device_resource.hpp>
#include <rmm/mr/statistics_resource_adaptor.hpp>

#include <weir/rmm.hpp>

#include "expect.hpp"

namespace
{

constexpr std::size_t bytes = 48 << 20;

void it_can_be_a_device_s_resource(cuda::stream_ref stream)
{
    const rmm::cuda_device_id device(1);
    rmm::mr::set_per_device_resource(device, weir::rmm_resource<>());
    rmm::mr::statistics_resource_adaptor counted(rmm::mr::get_per_device_resource_ref(device));
    void *ptr = counted.allocate(stream, bytes, 256);
    EXPECT(counted.get_bytes_counter().value == bytes && stat_of("device.1.live_bytes") == bytes);
    counted.deallocate(stream, ptr, bytes, 256);
    EXPECT(stat_of("device.1.reusable_bytes") == bytes);
}

bool spill(std::size_t, void *victim)
{
    auto *block = static_cast<weir::block<char> *>(victim);
    bool has_room_to_give = block->get() != nullptr;
    block->reset();
    return has_room_to_give;
}

void running_out_reaches_the_failure_callback(cuda::stream_ref stream)
{
    weir::block<char> victim(bytes, WEIR_DEVICE, stream.get());
    rmm::mr::failure_callback_resource_adaptor<> spilling(weir::rmm_resource<>(), spill, &victim);
    void *ptr = spilling.allocate(stream, bytes, 256);
    EXPECT(!victim.get());
    EXPECT(throws<rmm::out_of_memory>("device.limit", [&] { (void)spilling.allocate(stream, bytes, 256); }));
    EXPECT(throws<rmm::out_of_memory>("device.limit", [] { weir::rmm_resource<>().allocate_sync(2 * bytes); }));
    spilling.deallocate(stream, ptr, bytes, 256);
}

} // namespace

int main()
{
    return run_tests([] {
        weir::stream stream(WEIR_STREAM_NONBLOCKING, 1);
        it_can_be_a_device_s_resource(static_cast<cudaStream_t>(stream.get()));
        running_out_reaches_the_failure_callback(static_cast<cudaStream_t>(stream.get()));
    });
}
