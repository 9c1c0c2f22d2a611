/* CCCL's own container, on weir's memory. cuda::buffer needs CCCL 3.2. */
#include <cuda/buffer>

#include <weir/cccl.hpp>

#include "relay.cuh"

int main()
{
    return relay([](cuda::stream_ref stream, auto work) {
        auto values = cuda::make_buffer<int>(stream, weir::cccl_resource<>(), relay_count, cuda::no_init);
        work(values.data());
    });
}
