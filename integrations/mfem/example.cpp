/* Solves a tridiagonal system with MFEM's conjugate gradients, in weir's buffers. The argument is an MFEM device. */
#include <cmath>

#include <weir/mfem.hpp>

constexpr int size = 100;

static void solve(weir_buffer *load, weir_buffer *solution)
{
    mfem::SparseMatrix matrix(size);
    for (int i = 0; i < size; i++)
        for (int j = std::max(i - 1, 0); j <= std::min(i + 1, size - 1); j++)
            matrix.Add(i, j, i == j ? 2 : -1);
    matrix.Finalize();

    const weir::mfem_view<mfem::Vector> b(load, WEIR_READ);
    weir::mfem_view<mfem::Vector> x(solution, WEIR_WRITE);
    x = 0.0;
    mfem::CG(matrix, b, x, 0, size, 1e-24);
}

int main(int count, char **words)
{
    mfem::Device device(count > 1 ? words[1] : "cpu");
    weir_buffer *load = nullptr, *solution = nullptr;
    void *ptr = nullptr;
    weir::check(weir_buffer_create(size * sizeof(double), 0, &load));
    weir::check(weir_buffer_create(size * sizeof(double), 0, &solution));
    weir::check(weir_buffer_acquire(load, WEIR_SIDE_HOST, WEIR_WRITE, nullptr, &ptr));
    std::fill_n(static_cast<double *>(ptr), size, 2.0);
    weir::check(weir_buffer_release(load, WEIR_SIDE_HOST, nullptr));

    solve(load, solution);

    double error = 0;
    weir::check(weir_buffer_acquire(solution, WEIR_SIDE_HOST, WEIR_READ, nullptr, &ptr));
    for (int i = 0; i < size; i++)
        error += std::abs(static_cast<double *>(ptr)[i] - (i + 1) * (size - i));
    weir::check(weir_buffer_release(solution, WEIR_SIDE_HOST, nullptr));

    /* On a GPU the load goes up and the solution comes down. Elsewhere nothing moves. */
    std::uint64_t up = 0, down = 0, expected = mfem::Device::Allows(mfem::Backend::CUDA | mfem::Backend::HIP) ? 1 : 0;
    weir::check(weir_stat("buffers.copies_to_device", &up));
    weir::check(weir_stat("buffers.copies_to_host", &down));
    mfem::out << "error " << error << ", after " << up << " copies to the device and " << down << " back\n";
    weir::check(weir_buffer_destroy(load));
    weir::check(weir_buffer_destroy(solution));
    return error < 1e-6 && up == expected && down == expected ? 0 : 1;
}
