/* One line makes weir the source of all that RMM allocates on this device. */
#include <rmm/device_uvector.hpp>
#include <rmm/mr/per_device_resource.hpp>

#include <weir/rmm.hpp>

#include "relay.cuh"

int main()
{
    rmm::mr::set_current_device_resource(weir::rmm_resource<>());
    return relay([](cuda::stream_ref stream, auto work) {
        rmm::device_uvector<int> values(relay_count, stream);
        work(values.data());
    });
}
