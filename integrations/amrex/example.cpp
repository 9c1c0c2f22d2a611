/* Diffuses a sine wave on a periodic grid of SIZE^3 cells, and checks it against the scheme's exact solution.
 * Each step has a temporary MultiFab, and each box a temporary for its fluxes. Further arguments are AMReX's inputs. */
#include <cmath>

#include <AMReX_MultiFab.H>
#include <AMReX_ParmParse.H>
#include <weir/amrex_arenas.hpp>

#include "integrations/measure.hpp"

constexpr int steps = 50;
constexpr double rate = 0.1;

static void set_wave(amrex::MultiFab &field, double wave, double height)
{
    for (amrex::MFIter box(field); box.isValid(); ++box) {
        const auto values = field.array(box);
        amrex::ParallelFor(box.validbox(), [=] AMREX_GPU_DEVICE(int i, int j, int k) {
            values(i, j, k) = height * std::sin(wave * (i + j + k));
        });
    }
}

static void diffuse(amrex::MultiFab &field, const amrex::Periodicity &period)
{
    field.FillBoundary(period);
    amrex::MultiFab change(field.boxArray(), field.DistributionMap(), 1, 0);
    for (amrex::MFIter box(field); box.isValid(); ++box) {
        const amrex::Box cells = box.validbox(), faces(cells.smallEnd(), cells.bigEnd() + 1);
        amrex::FArrayBox fluxes(faces, 3, amrex::The_Async_Arena()); /* It is freed while its kernels are queued. */
        const auto u = field.const_array(box);
        const auto flux = fluxes.array(), out = change.array(box);
        amrex::ParallelFor(faces, [=] AMREX_GPU_DEVICE(int i, int j, int k) {
            flux(i, j, k, 0) = u(i, j, k) - u(i - 1, j, k);
            flux(i, j, k, 1) = u(i, j, k) - u(i, j - 1, k);
            flux(i, j, k, 2) = u(i, j, k) - u(i, j, k - 1);
        });
        amrex::ParallelFor(cells, [=] AMREX_GPU_DEVICE(int i, int j, int k) {
            out(i, j, k) = flux(i + 1, j, k, 0) - flux(i, j, k, 0) + flux(i, j + 1, k, 1) - flux(i, j, k, 1) +
                           flux(i, j, k + 1, 2) - flux(i, j, k, 2);
        });
    }
    amrex::MultiFab::Saxpy(field, rate, change, 0, 0, 1, 0);
}

static double solve(int size)
{
    const double wave = 2 * M_PI / size;
    amrex::BoxArray boxes(amrex::Box(amrex::IntVect(0), amrex::IntVect(size - 1)));
    boxes.maxSize(std::max(size / 4, 8));
    const amrex::DistributionMapping owners(boxes);
    amrex::MultiFab field(boxes, owners, 1, 1), exact(boxes, owners, 1, 0);
    set_wave(field, wave, 1);
    for (int step = 0; step < steps; step++)
        diffuse(field, amrex::Periodicity(amrex::IntVect(size)));

    set_wave(exact, wave, std::pow(1 - 6 * rate * (1 - std::cos(wave)), steps));
    amrex::MultiFab::Saxpy(exact, -1, field, 0, 0, 1, 0);
    return exact.norm1() / boxes.d_numPts(); /* The maximum norm would pass over a NaN. */
}

int main(int count, char **words)
{
    using namespace amrex; /* Without MPI, newer releases keep MPI_COMM_WORLD there. */
    const trial trial = read_trial(count, words, "own|own-growing|weir", 2048);
    words[2] = words[0];
    words += 2;
    count -= 2;
    const auto start_empty = [] { amrex::ParmParse("amrex").add("the_arena_init_size", 0); };
    if (trial.allocator == "weir")
        weir::amrex_initialize(count, words);
    else if (trial.allocator == "own") /* It starts with three quarters of the GPU. */
        amrex::Initialize(count, words);
    else
        amrex::Initialize(count, words, true, MPI_COMM_WORLD, start_empty);

#ifdef AMREX_USE_GPU
    const int device = amrex::Gpu::Device::deviceId();
    const char *kind = amrex::The_Arena()->isManaged() ? "managed" : "device";
#else
    const int device = no_device;
    const char *kind = "host";
#endif
    const bool right = measure(trial, device, 1e-12, [&] { return solve(trial.size); });
    amrex::Finalize();
    return weir_served_as_asked(trial, kind) && right ? 0 : 1;
}
