// captured.cuh: the V-cycle as a CUDA graph. Its temporaries are allocated and freed during the capture, as usual.
#pragma once

#include "examples/multigrid.cuh"

class CapturedCycle
{
  public:
    CapturedCycle(Context &context, int n) : n_(n), in_(context, size_t(n) * n), out_(context, size_t(n) * n)
    {
        // A registered stream must not capture, so this has one of its own.
        Context capturing{Allocator::Weir, nullptr, 0};
        cudaGraph_t graph;
        check(cudaStreamCreateWithFlags(&capturing.stream, cudaStreamNonBlocking));
        check(cudaStreamBeginCapture(capturing.stream, cudaStreamCaptureModeGlobal));
        copy(capturing, out_, v_cycle(capturing, n, in_));
        check(cudaStreamEndCapture(capturing.stream, &graph));
        check(cudaGraphInstantiateWithFlags(&cycle_, graph, 0));
        check(cudaGraphDestroy(graph)); // The executable keeps the memory.
        check(cudaStreamDestroy(capturing.stream));
    }

    CapturedCycle(const CapturedCycle &) = delete;
    CapturedCycle &operator=(const CapturedCycle &) = delete;

    ~CapturedCycle()
    {
        check(cudaGraphExecDestroy(cycle_)); // The memory returns to weir once the last launch is done.
    }

    // A graph's addresses are fixed, so its argument and result are copied.
    Vector replay(Context &context, const Vector &b)
    {
        Vector x(context, size_t(n_) * n_);
        copy(context, in_, b);
        check(cudaGraphLaunch(cycle_, context.stream));
        copy(context, x, out_);
        return x;
    }

  private:
    void copy(Context &context, const Vector &to, const Vector &from) const
    {
        size_t bytes = sizeof(double) * n_ * n_;
        check(cudaMemcpyAsync(to.data(), from.data(), bytes, cudaMemcpyDeviceToDevice, context.stream));
    }

    int n_;
    Vector in_, out_;
    cudaGraphExec_t cycle_;
};
