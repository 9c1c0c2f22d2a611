/* Solves Poisson problems on a grid of SIZE^3 points with conjugate gradients and algebraic multigrid, and checks the
 * known solution. As in a Newton or time-stepping loop, each step has a new matrix, and so a new preconditioner.
 * It uses the GPU if Ginkgo has one, and needs no CUDA compiler. */
#include <cmath>

#include <ginkgo/core/base/executor.hpp>
#include <ginkgo/core/matrix/csr.hpp>
#include <ginkgo/core/matrix/dense.hpp>
#include <ginkgo/core/multigrid/pgm.hpp>
#include <ginkgo/core/solver/cg.hpp>
#include <ginkgo/core/solver/multigrid.hpp>
#include <ginkgo/core/stop/iteration.hpp>
#include <ginkgo/core/stop/residual_norm.hpp>
#include <weir/ginkgo.hpp>

#include "integrations/measure.hpp"

using executor = std::shared_ptr<gko::Executor>;
using matrix = gko::matrix::Csr<double, int>;
using vector = gko::matrix::Dense<double>;

/* Each face has a conductivity of its own. Among equal ones, Ginkgo's aggregation hardly coarsens a large grid. */
static std::shared_ptr<matrix> laplacian(const executor &on, int side)
{
    const int points = side * side * side;
    gko::matrix_data<double, int> entries(gko::dim<2>(static_cast<gko::size_type>(points)));
    for (int point = 0; point < points; point++) {
        double diagonal = 0;
        for (int stride : {1, side, side * side}) {
            for (int direction : {-1, 1}) {
                const int other = point + direction * stride, place = point / stride % side + direction;
                const double conductivity = 2 + std::sin(static_cast<double>(point) * other);
                diagonal += conductivity;
                if (place >= 0 && place < side)
                    entries.nonzeros.emplace_back(point, other, -conductivity);
            }
        }
        entries.nonzeros.emplace_back(point, point, diagonal);
    }
    entries.sort_row_major();
    auto result = gko::share(matrix::create(on));
    result->read(entries);
    return result;
}

static double solve(const executor &on, const std::shared_ptr<matrix> &laplace)
{
    const int steps = 5;
    const gko::dim<2> column(laplace->get_size()[0], 1);
    const auto one = gko::initialize<vector>({1}, on);
    const auto multigrid =
        gko::share(gko::solver::Multigrid::build()
                       .with_max_levels(30U)
                       .with_mg_level(gko::multigrid::Pgm<double, int>::build().with_deterministic(true))
                       .with_criteria(gko::stop::Iteration::build().with_max_iters(1U))
                       .on(on));
    const auto method = gko::solver::Cg<double>::build()
                            .with_criteria(gko::stop::Iteration::build().with_max_iters(1000U),
                                           gko::stop::ResidualNorm<double>::build().with_reduction_factor(1e-10))
                            .with_preconditioner(multigrid)
                            .on(on);
    double errors = 0;
    for (int step = 0; step < steps; step++) {
        const auto system = gko::share(gko::clone(laplace));
        system->add_scaled_identity(gko::initialize<vector>({0.01 * step}, on), one);
        const auto exact = vector::create(on, column), load = vector::create(on, column);
        const auto solution = vector::create(on, column), norm = gko::clone(one);
        exact->fill(1);
        solution->fill(0);
        system->apply(exact, load);
        method->generate(system)->apply(load, solution);
        solution->sub_scaled(one, exact);
        solution->compute_norm2(norm);
        errors += on->copy_val_to_host(norm->get_const_values()) / std::sqrt(static_cast<double>(column[0]));
    }
    return errors / steps;
}

static executor cpu_executor(const std::string &allocator)
{
    if (allocator.rfind("own", 0) == 0)
        return gko::ReferenceExecutor::create();
    return gko::ReferenceExecutor::create(std::make_shared<weir::ginkgo_cpu_allocator>());
}

/* Everything here is on the default stream, so stream order is safe. */
static executor gpu_executor(const std::string &allocator)
{
    std::shared_ptr<gko::CudaAllocatorBase> chosen;
    if (allocator == "own")
        chosen = std::make_shared<gko::CudaAllocator>();
    else if (allocator == "own-ordered")
        chosen = std::make_shared<gko::CudaAsyncAllocator>(nullptr);
    else if (allocator == "weir")
        chosen = std::make_shared<weir::ginkgo_cuda_allocator>(0);
    else
        chosen = std::make_shared<weir::ginkgo_cuda_allocator>(0, nullptr);
    return gko::CudaExecutor::create(0, cpu_executor(allocator), chosen);
}

int main(int count, char **words)
{
    const trial trial = read_trial(count, words, "own|own-ordered|weir|weir-ordered", 512);
    const bool on_gpu = gko::CudaExecutor::get_num_devices() > 0;
    bool right = false;
    {
        const executor on = on_gpu ? gpu_executor(trial.allocator) : cpu_executor(trial.allocator);
        const auto laplace = laplacian(on, trial.size);
        right = measure(trial, on_gpu ? 0 : no_device, 1e-7, [&] { return solve(on, laplace); });
    }
    return weir_served_as_asked(trial, on_gpu ? "device" : "host") && right ? 0 : 1;
}
