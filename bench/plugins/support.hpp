/* support.hpp: what the plugins share. */
#pragma once

#include <cuda_runtime_api.h>

#include <exception>

#include "bench/plugin.h"

#define TEXT_OF(tokens) #tokens
#define VERSION_TEXT(major, minor) TEXT_OF(major) "." TEXT_OF(minor)

/* Each plugin's `open` sets it. */
static const weir_bench_setup *setup;

static inline void check(cudaError_t status)
{
    if (status != cudaSuccess)
        setup->fail(cudaGetErrorString(status));
}

/* No exception may reach the race, which is C. */
template <typename Call> static auto guarded(Call call) noexcept -> decltype(call())
{
    try {
        return call();
    } catch (const std::exception &error) {
        setup->fail(error.what());
    }
    std::terminate();
}

static inline cudaStream_t as_stream(void *stream)
{
    return static_cast<cudaStream_t>(stream);
}
