/* Steps an AMReX field with a temporary in each step, and every MultiFab in weir's memory. */
#include <AMReX.H>
#include <AMReX_MultiFab.H>
#include <AMReX_ParmParse.H>
#include <weir/amrex.hpp>

/* This replaces the library's function, and so the default arena of the whole program. */
amrex::Arena *amrex::The_Arena()
{
    static auto *arena = new weir::amrex_arena; /* Never deleted, since static objects may still free into it. */
    return arena;
}

static std::uint64_t stat_of(const std::string &name)
{
    std::uint64_t value = 0;
    weir::check(weir_stat(name.c_str(), &value));
    return value;
}

static bool solve()
{
    const int steps = 10;
    const std::string kind = amrex::The_Arena()->isDevice() ? "device" : "host";
    amrex::BoxArray boxes(amrex::Box(amrex::IntVect(0), amrex::IntVect(31)));
    boxes.maxSize(16);
    amrex::DistributionMapping owners(boxes);
    amrex::MultiFab field(boxes, owners, 1, 0);
    field.setVal(1);

    /* An arena can also serve just one MultiFab. */
    weir::amrex_arena pinned(WEIR_PINNED);
    amrex::MultiFab output(boxes, owners, 1, 0, amrex::MFInfo().SetArena(&pinned));

    for (int step = 0; step < steps; step++) {
        amrex::MultiFab rate(boxes, owners, 1, 0);
        amrex::MultiFab::Copy(rate, field, 0, 0, 1, 0);
        amrex::MultiFab::Add(field, rate, 0, 0, 1, 0);
    }
    amrex::MultiFab::Copy(output, field, 0, 0, 1, 0);

    std::uint64_t blocks = stat_of(kind + ".allocations"), segments = stat_of(kind + ".driver_allocations");
    amrex::Print() << blocks << " blocks of " << kind << " memory from " << segments << " driver allocations\n";
    auto own_boxes = static_cast<std::uint64_t>(field.local_size());
    return output.min(0) == 1 << steps && output.max(0) == 1 << steps && blocks >= (steps + 1) * own_boxes &&
           segments < steps / 2 && stat_of("pinned.live_blocks") == own_boxes;
}

int main(int count, char **words)
{
    /* AMReX still makes its own arena, which would otherwise start with three quarters of the GPU. */
    amrex::Initialize(count, words, true, MPI_COMM_WORLD,
                      [] { amrex::ParmParse("amrex").add("the_arena_init_size", 0); });
    bool right = solve();
    amrex::Finalize();
    return right && stat_of("pinned.live_blocks") == 0 ? 0 : 1;
}
