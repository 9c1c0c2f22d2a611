/* Work for the examples that goes wrong if a block is reused too early. */
#pragma once

#include <cstdio>

#include <weir/weir.hpp>

constexpr int relay_count = 1 << 20;

static __global__ void fill(int *values, int value)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

static __global__ void count_wrong(const int *values, int value, int *wrong)
{
    __nanosleep(20000);
    if (values[blockIdx.x * blockDim.x + threadIdx.x] != value)
        atomicAdd(wrong, 1);
}

/* Runs `step` on three streams in turn with no wait between, in an arena with room for only two of its arrays.
 * `step` takes the stream, and a function that queues the work on an array of relay_count elements. */
template <class Step> int relay(Step step)
try {
    weir::check(weir_init("device.limit=8MiB"));
    weir::stream streams[3];
    weir::block<int> wrong(1, WEIR_MANAGED);
    *wrong.get() = 0;
    for (int round = 0; round < 300; round++) {
        auto stream = static_cast<cudaStream_t>(streams[round % 3].get());
        step(stream, [&](int *values) {
            fill<<<relay_count / 256, 256, 0, stream>>>(values, round);
            count_wrong<<<relay_count / 256, 256, 0, stream>>>(values, round, wrong.get());
        });
    }
    if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess)
        throw std::runtime_error("a kernel failed");
    std::uint64_t allocations = 0;
    weir::check(weir_stat("device.allocations", &allocations));
    std::printf("%llu blocks from weir, %d wrong values\n", static_cast<unsigned long long>(allocations), *wrong.get());
    return allocations == 300 && *wrong.get() == 0 ? 0 : 1;
} catch (const std::exception &failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
