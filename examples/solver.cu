// solver.cu: solves a Poisson problem by conjugate gradients with a multigrid preconditioner, with each allocator.
// Sums are taken in a fixed order, so every allocator must give the same residual to the last bit.
// So must weir+graph, which captures the preconditioner once and replays it at every step.
#include <getopt.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "examples/captured.cuh"

namespace
{

constexpr int partial_sums = 256;
constexpr int max_steps = 100;
constexpr int timed_solves = 15;
constexpr double tolerance = 1e-10;

__global__ void sum_products(const double *x, const double *y, int length, double *sums)
{
    __shared__ double shared[threads_per_block];
    double sum = 0;
    for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < length; index += gridDim.x * blockDim.x)
        sum += x[index] * y[index];
    shared[threadIdx.x] = sum;
    for (unsigned half = threads_per_block / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            shared[threadIdx.x] += shared[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = shared[0];
}

double dot(Context &context, int n, const Vector &x, const Vector &y)
{
    Vector sums(context, partial_sums);
    double copied[partial_sums];
    sum_products<<<partial_sums, threads_per_block, 0, context.stream>>>(x.data(), y.data(), n * n, sums.data());
    check(cudaMemcpyAsync(copied, sums.data(), sizeof copied, cudaMemcpyDeviceToHost, context.stream));
    check(cudaStreamSynchronize(context.stream));
    double total = 0;
    for (double sum : copied)
        total += sum;
    return total;
}

struct Source {
    __device__ double operator()(int, int row, int column) const
    {
        return sin(0.37 * row) * cos(0.011 * column) + (row * 7 + column * 13) % 5 - 2;
    }
};

struct Outcome {
    int steps;
    double residual; // Recomputed from the solution, relative to the right-hand side.
};

Outcome solve(Context &context, int n, CapturedCycle *captured)
{
    auto precondition = [&](const Vector &r) {
        return captured ? captured->replay(context, r) : v_cycle(context, n, r);
    };
    auto combine = [&](double a, const Vector &x, double b, const Vector &y) {
        return make_grid(context, n, Combination{a, x.data(), b, y.data()});
    };
    Vector b = make_grid(context, n, Source{});
    Vector x = combine(0, b, 0, b);
    Vector r = combine(1, b, 0, b);
    Vector p = precondition(r);
    double b_norm = std::sqrt(dot(context, n, b, b));
    double rho = dot(context, n, r, p);
    int steps = 0;
    for (; steps < max_steps && std::sqrt(dot(context, n, r, r)) > tolerance * b_norm; steps++) {
        Vector q = make_grid(context, n, Stencil{{0, p.data(), 0, p.data()}, 1, n});
        double alpha = rho / dot(context, n, p, q);
        x = combine(1, x, alpha, p);
        r = combine(1, r, -alpha, q);
        Vector z = precondition(r);
        double previous_rho = std::exchange(rho, dot(context, n, r, z));
        p = combine(1, z, rho / previous_rho, p);
    }
    r = residual(context, n, x, b);
    check(cudaGetLastError());
    return {steps, std::sqrt(dot(context, n, r, r)) / b_norm};
}

struct Trial {
    const char *name;
    Context context;
    bool replays;
    Outcome outcome{};
    std::vector<double> milliseconds{};
};

// Allocators take turns, so that a drift in the clocks favours none. The first round only warms up.
bool run(std::vector<Trial> &trials, int n, CapturedCycle *captured)
{
    bool agree = true;
    for (int round = 0; round <= timed_solves; round++) {
        for (Trial &trial : trials) {
            trial.context.allocations = 0;
            auto began = std::chrono::steady_clock::now();
            Outcome outcome = solve(trial.context, n, trial.replays ? captured : nullptr);
            std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
            if (round == 0)
                trial.outcome = outcome;
            else
                trial.milliseconds.push_back(took.count());
            agree = agree && outcome.residual == trials[0].outcome.residual && outcome.steps < max_steps;
        }
    }
    return agree;
}

uint64_t captured_bytes()
{
    uint64_t bytes;
    check(weir_stat("device.0.captured_bytes", &bytes));
    return bytes;
}

// The driver tells weir from a thread of its own, a moment after the graph is gone.
bool returns_its_memory(std::unique_ptr<CapturedCycle> captured)
{
    unsigned long long before = captured_bytes();
    captured.reset();
    for (int waits = 0; waits < 5000 && captured_bytes() > 0; waits++)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    unsigned long long after = captured_bytes();
    std::printf("the graph kept %llu bytes of temporaries, and %llu once it was destroyed\n", before, after);
    return before > 0 && after == 0;
}

cudaStream_t prepare_stream()
{
    cudaStream_t stream;
    cudaMemPool_t pool;
    uint64_t never_release = UINT64_MAX; // The fastest setting for cudaMallocAsync.
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &never_release));
    check(weir_init("backend=cuda"));
    check(weir_stream_register(stream));
    return stream;
}

int usage(FILE *to, int status)
{
    std::fputs("usage: weir_solver [--allocator cudaMalloc|cudaMallocAsync|weir|weir+graph|all] [--levels 2..14]\n",
               to);
    return status;
}

} // namespace

int main(int count, char **words)
{
    std::string chosen = "all";
    long levels = 10;
    const option flags[] = {{"allocator", required_argument, nullptr, 'a'},
                            {"levels", required_argument, nullptr, 'l'},
                            {"help", no_argument, nullptr, 'h'},
                            {}};
    for (int flag; (flag = getopt_long(count, words, "h", flags, nullptr)) != -1;) {
        char *end = nullptr;
        if (flag == 'a')
            chosen = optarg;
        else if (flag == 'l')
            levels = std::strtol(optarg, &end, 10);
        else
            return flag == 'h' ? usage(stdout, 0) : usage(stderr, 2);
        if ((end && *end) || levels < 2 || levels > 14)
            return usage(stderr, 2);
    }
    std::vector<Trial> trials;
    for (const Trial &trial : {Trial{"cudaMalloc", {Allocator::Plain, nullptr, 0}, false},
                               Trial{"cudaMallocAsync", {Allocator::Async, nullptr, 0}, false},
                               Trial{"weir", {Allocator::Weir, nullptr, 0}, false},
                               Trial{"weir+graph", {Allocator::Weir, nullptr, 0}, true}}) {
        if (chosen == "all" || chosen == trial.name)
            trials.push_back(trial);
    }
    if (trials.empty() || optind < count)
        return usage(stderr, 2);

    int n = (1 << levels) - 1;
    cudaStream_t stream = prepare_stream();
    std::unique_ptr<CapturedCycle> captured;
    for (Trial &trial : trials) {
        trial.context.stream = stream;
        if (trial.replays)
            captured = std::make_unique<CapturedCycle>(trial.context, n);
    }
    bool agree = run(trials, n, captured.get());
    std::printf("%d x %d grid, median of %d solves\n", n, n, timed_solves);
    for (Trial &trial : trials) {
        std::sort(trial.milliseconds.begin(), trial.milliseconds.end());
        std::printf("%-16s %d steps, %ld allocations, residual %.16e, %8.3f ms\n", trial.name, trial.outcome.steps,
                    trial.context.allocations, trial.outcome.residual, trial.milliseconds[timed_solves / 2]);
    }
    bool returned = !captured || returns_its_memory(std::move(captured));
    check(weir_stream_unregister(stream));
    check(cudaStreamDestroy(stream));
    if (!agree)
        std::fputs("the solves did not all converge to the same residual\n", stderr);
    if (!returned)
        std::fputs("the graph's memory did not come back\n", stderr);
    return agree && returned ? 0 : 1;
}
