// multigrid.cuh: the five-point Laplacian on an n by n grid with zero boundaries, and a V-cycle for it.
// n is one less than a power of two. Every operation returns a new vector, as expression-style codes do.
#pragma once

#include "examples/vector.cuh"

constexpr int threads_per_block = 256;

__device__ inline double at(const double *grid, int n, int row, int column)
{
    return row < 0 || row >= n || column < 0 || column >= n ? 0 : grid[row * n + column];
}

__device__ inline double laplacian(const double *x, int n, int row, int column)
{
    return 4 * at(x, n, row, column) - at(x, n, row - 1, column) - at(x, n, row + 1, column) -
           at(x, n, row, column - 1) - at(x, n, row, column + 1);
}

template <class Point> __global__ void evaluate(double *out, int n, Point point)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < n * n)
        out[index] = point(index, index / n, index % n);
}

template <class Point> Vector make_grid(Context &context, int n, Point point)
{
    Vector out(context, size_t(n) * n);
    int blocks = (n * n + threads_per_block - 1) / threads_per_block;
    evaluate<<<blocks, threads_per_block, 0, context.stream>>>(out.data(), n, point);
    return out;
}

// a x + b y
struct Combination {
    double a;
    const double *x;
    double b;
    const double *y;
    __device__ double operator()(int index, int, int) const
    {
        return a * x[index] + b * y[index];
    }
};

// a x + b y + c A x, which gives products, residuals and Jacobi sweeps.
struct Stencil {
    Combination plain;
    double c;
    int n;
    __device__ double operator()(int index, int row, int column) const
    {
        return plain(index, row, column) + c * laplacian(plain.x, n, row, column);
    }
};

// The transpose of the interpolation below, which keeps the V-cycle symmetric, as conjugate gradients need.
struct Restriction {
    const double *fine;
    int fine_n;
    __device__ double operator()(int, int row, int column) const
    {
        double sum = 0;
        for (int down = -1; down <= 1; down++) {
            for (int across = -1; across <= 1; across++)
                sum += at(fine, fine_n, 2 * row + 1 + down, 2 * column + 1 + across) /
                       ((1 + down * down) * (1 + across * across));
        }
        return sum;
    }
};

// x plus the bilinear interpolation of a coarse correction.
struct Correction {
    const double *x;
    const double *coarse;
    int coarse_n;
    __device__ double operator()(int index, int row, int column) const
    {
        int above = (row + 1) / 2 - 1, below = row / 2, left = (column + 1) / 2 - 1, right = column / 2;
        return x[index] + (at(coarse, coarse_n, above, left) + at(coarse, coarse_n, above, right) +
                           at(coarse, coarse_n, below, left) + at(coarse, coarse_n, below, right)) /
                              4;
    }
};

inline Vector residual(Context &context, int n, const Vector &x, const Vector &b)
{
    return make_grid(context, n, Stencil{{0, x.data(), 1, b.data()}, -1, n});
}

inline Vector v_cycle(Context &context, int n, const Vector &b)
{
    constexpr double weight = 0.8 / 4;
    auto smooth = [&](const Vector &x) {
        return make_grid(context, n, Stencil{{1, x.data(), weight, b.data()}, -weight, n});
    };
    if (n == 1)
        return make_grid(context, n, Combination{0.25, b.data(), 0, b.data()});

    Vector x = smooth(make_grid(context, n, Combination{weight, b.data(), 0, b.data()}));
    Vector coarse_b = make_grid(context, n / 2, Restriction{residual(context, n, x, b).data(), n});
    x = make_grid(context, n, Correction{x.data(), v_cycle(context, n / 2, coarse_b).data(), n / 2});
    return smooth(smooth(x));
}
