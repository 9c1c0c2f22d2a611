/* support.hpp: what the plugins share. */
#pragma once

#include <cuda_runtime_api.h>

#include <exception>
#include <memory>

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

/* The same for an allocation, which gives NULL if it throws `OutOfMemory`. */
template <typename OutOfMemory, typename Call> static void *guarded_allocation(Call call) noexcept
{
    return guarded([=]() -> void * {
        try {
            return call();
        } catch (const OutOfMemory &) {
            return nullptr;
        }
    });
}

/* The same for a call of the runtime's. */
static inline void *checked_allocation(cudaError_t status, void *const *ptr)
{
    if (status != cudaErrorMemoryAllocation) {
        check(status);
        return *ptr;
    }
    cudaGetLastError();
    return nullptr;
}

static inline cudaEvent_t new_event()
{
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
}

/* For an allocator that reuses a block on its first stream at once: that stream has to wait for the other. */
static inline void make_wait(void *home, void *stream)
{
    thread_local const std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> handed_back(new_event(),
                                                                                             cudaEventDestroy);
    check(cudaEventRecord(handed_back.get(), as_stream(stream)));
    check(cudaStreamWaitEvent(as_stream(home), handed_back.get()));
}
