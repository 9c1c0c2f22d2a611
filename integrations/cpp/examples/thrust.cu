/* Sums on two streams in turn, with Thrust's vectors and temporary storage from weir. */
#include <cstdio>

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <weir/thrust.hpp>

static long long sum_of_copies(int value, int count, cudaStream_t stream)
{
    weir::device_vector<int> values(count, value);
    auto policy = weir::thrust_policy(thrust::cuda::par_nosync, stream);
    return thrust::reduce(policy, values.begin(), values.end(), 0LL);
}

int main()
try {
    weir::stream streams[2];
    for (int round = 1; round <= 200; round++) {
        int count = 10000 * round;
        if (sum_of_copies(round, count, static_cast<cudaStream_t>(streams[round % 2].get())) != 1LL * round * count)
            throw std::runtime_error("a sum is wrong");
    }
    std::uint64_t allocations = 0;
    weir::check(weir_stat("device.allocations", &allocations));
    std::printf("200 sums took %llu blocks from weir\n", static_cast<unsigned long long>(allocations));
    return allocations >= 400 ? 0 : 1;
} catch (const std::exception &failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
