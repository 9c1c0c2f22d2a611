/* Thrust's CUDA policies, as far as they go with no GPU: up to the first kernel. */
#include <thrust/execution_policy.h>
#include <thrust/memory.h>

#include <weir/thrust.hpp>

#include "expect.hpp"

int main()
{
    return run_tests([] {
        weir::stream owner(WEIR_STREAM_NONBLOCKING, 1);
        auto stream = static_cast<cudaStream_t>(owner.get());
        auto policy = weir::thrust_policy(thrust::cuda::par_nosync, stream);
        EXPECT(thrust::cuda_cub::stream(policy) == stream);

        auto scratch = thrust::get_temporary_buffer<double>(policy, 1 << 20);
        EXPECT(stat_of("device.1.live_bytes") == 8 << 20);
        thrust::return_temporary_buffer(policy, scratch.first, scratch.second);
        EXPECT(stat_of("device.1.reusable_bytes") == 8 << 20);
    });
}
