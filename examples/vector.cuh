// vector.cuh: a device array that takes its memory from whichever allocator is being tried.
// This is the only part of the solver that knows about weir.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include <weir/weir.h>

enum class Allocator {
    Plain,
    Async,
    Weir
};

inline void check(cudaError_t result)
{
    if (result != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
        std::exit(1);
    }
}

inline void check(weir_status status)
{
    if (status != WEIR_OK) {
        std::fprintf(stderr, "weir: %s\n", weir_last_error());
        std::exit(1);
    }
}

struct Context {
    Allocator allocator;
    cudaStream_t stream;
    long allocations;
};

class Vector
{
  public:
    Vector(Context &context, size_t length) : context_(&context)
    {
        size_t bytes = length * sizeof(double);
        context.allocations++;
        if (context.allocator == Allocator::Weir)
            check(weir_malloc_async(&memory_, bytes, WEIR_DEVICE, context.stream));
        else if (context.allocator == Allocator::Async)
            check(cudaMallocAsync(&memory_, bytes, context.stream));
        else
            check(cudaMalloc(&memory_, bytes));
    }

    ~Vector()
    {
        if (!memory_)
            return;
        if (context_->allocator == Allocator::Weir)
            check(weir_free_async(memory_, context_->stream));
        else if (context_->allocator == Allocator::Async)
            check(cudaFreeAsync(memory_, context_->stream));
        else
            check(cudaFree(memory_));
    }

    Vector(Vector &&other) noexcept : context_(other.context_), memory_(std::exchange(other.memory_, nullptr))
    {
    }

    Vector &operator=(Vector &&other) noexcept
    {
        std::swap(context_, other.context_);
        std::swap(memory_, other.memory_);
        return *this;
    }

    double *data() const
    {
        return static_cast<double *>(memory_);
    }

  private:
    Context *context_;
    void *memory_ = nullptr;
};
