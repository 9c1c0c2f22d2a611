/* What AMReX asks of an arena beyond alloc and free, and whose arenas it has. It runs with a shared CPU or GPU build.
 */
#include <AMReX.H>
#include <AMReX_GpuElixir.H>
#include <AMReX_PODVector.H>
#include <weir/amrex_arenas.hpp>

#include "integrations/expect.h"

#ifdef AMREX_USE_GPU
constexpr bool gpu_build = true;
#else
constexpr bool gpu_build = false;
#endif

constexpr std::size_t mib = 1 << 20;

/* An arena named "test", whose destruction shows that nothing has leaked. */
template <class Test> static void with_arena(weir_kind kind, const char *conf, unsigned flags, void *home, Test test)
{
    weir_arena *handle = nullptr;
    EXPECT_OK(weir_arena_create("test", kind, WEIR_CURRENT_DEVICE, conf, flags, home, &handle));
    weir::amrex_arena arena(handle);
    test(arena);
    EXPECT_OK(weir_arena_destroy(handle));
}

static void a_vector_grows_and_shrinks_in_place(weir::amrex_arena &arena)
{
    amrex::PODVector<int, amrex::PolymorphicArenaAllocator<int>> values;
    values.setArena(&arena);
    const int count = 400000;
    for (int i = 0; i < 100; i++)
        values.push_back(i);
    values.resize(count / 4);
    const int *start = values.data();
    values.resize(count);
    EXPECT(values.data() == start && stat_of("arena.test.live_blocks") == 1);

    values.resize(100);
    values.shrink_to_fit();
    EXPECT(values.data() == start && stat_of("arena.test.live_bytes") == 100 * sizeof(int));
    for (int i = 0; i < 100; i++)
        EXPECT(values.data()[i] == i);
}

static void growth_takes_most_of_the_room_or_moves(weir::amrex_arena &arena)
{
    void *first = arena.alloc(2 * mib);
    EXPECT(arena.alloc_in_place(first, 3 * mib, 19 * mib) == std::make_pair(first, 7 * mib));
    EXPECT(arena.alloc_in_place(first, 1, 2) == std::make_pair(first, 7 * mib));
    auto moved = arena.alloc_in_place(first, 20 * mib, 24 * mib);
    EXPECT(moved.first != first && moved.second == 24 * mib && stat_of("arena.test.live_bytes") == 31 * mib);
    arena.free(first);
    arena.free(moved.first);
    EXPECT(throws<weir::error>("", [&] { (void)arena.alloc_in_place(first, 1, 2); }));
}

static void a_full_arena_says_so(weir::amrex_arena &arena)
{
    void *block = arena.alloc(6 * mib), *empty = arena.alloc(0);
    EXPECT(empty != nullptr && !arena.hasFreeDeviceMemory(4 * mib));
    EXPECT(throws<std::bad_alloc>("limit", [&] { (void)arena.alloc(4 * mib); }));
    arena.free(block);
    arena.free(empty);
    arena.free(nullptr);
    EXPECT(arena.hasFreeDeviceMemory(4 * mib) && stat_of("arena.test.live_bytes") == 0);
    std::uint64_t held = stat_of("arena.test.held_bytes");
    EXPECT(held > 0 && arena.freeUnused() == held && stat_of("arena.test.held_bytes") == 0);
}

/* A block freed on the home stream is cached for it at once, and one from weir_free is pending. */
static void only_the_creating_thread_frees_on_the_home_stream(weir::amrex_arena &arena)
{
    void *own = arena.alloc(2 * mib), *foreign = arena.alloc(2 * mib), *kept = arena.alloc(2 * mib);
    arena.free(own);
    EXPECT(stat_of("arena.test.pending_bytes") == 0);
    std::thread([&] { arena.free(foreign); }).join();
    EXPECT(stat_of("arena.test.pending_bytes") == 2 * mib);

    amrex::Gpu::Elixir(kept, &arena).clear();
    amrex::Gpu::streamSynchronize();
    EXPECT(stat_of("arena.test.pending_bytes") == (gpu_build ? 4 : 2) * mib && stat_of("arena.test.live_bytes") == 0);
}

static void predicates_follow_the_kind()
{
    for (weir_kind kind : {WEIR_HOST, WEIR_DEVICE, WEIR_MANAGED, WEIR_PINNED}) {
        weir::amrex_arena arena(kind);
        void *block = arena.alloc(1);
        EXPECT(info_of(block).kind == kind && arena.hasFreeDeviceMemory(mib));
        EXPECT(arena.hasFreeDeviceMemory(mib << 20) == (kind == WEIR_HOST || kind == WEIR_PINNED));
        EXPECT(arena.isDevice() == (gpu_build && kind == WEIR_DEVICE));
        EXPECT(arena.isManaged() == (gpu_build && kind == WEIR_MANAGED));
        EXPECT(arena.isPinned() == (gpu_build && kind == WEIR_PINNED));
        EXPECT(arena.isDeviceAccessible() == (gpu_build && kind != WEIR_HOST));
        EXPECT(arena.isHostAccessible() == !arena.isDevice());
        EXPECT(arena.arenaInfo().use_cpu_memory == (kind == WEIR_HOST));
        arena.free(block);
    }
}

static void *amrex_stream()
{
#ifdef AMREX_USE_GPU
    return amrex::Gpu::gpuStream();
#else
    return nullptr;
#endif
}

static int arenas_of_weir()
{
    int count = 0;
    for (amrex::Arena *arena : {amrex::The_Arena(), amrex::The_Device_Arena(), amrex::The_Managed_Arena(),
                                amrex::The_Pinned_Arena(), amrex::The_Async_Arena(), amrex::The_Comms_Arena()}) {
        void *block = arena->alloc(1);
        count += info_of(block).owner != nullptr;
        arena->free(block);
    }
    return count;
}

/* Each run leaves a block for the next to free, as a MultiFab that outlives amrex::Finalize does. */
static void one_call_gives_weir_every_arena(int count, char **words)
{
    using namespace amrex; /* For MPI_COMM_WORLD. */
    void *left = nullptr;
    for (int run = 0; run < 2; run++) {
        weir::amrex_initialize(count, words, true, MPI_COMM_WORLD,
                               [] { amrex::ParmParse("amrex").add("the_arena_init_size", 1000); });
        int set_aside = -1;
        amrex::ParmParse("amrex").query("the_arena_init_size", set_aside);
        EXPECT(arenas_of_weir() == 6 && set_aside == 0);
        amrex::The_Arena()->free(left);
        amrex::The_Arena()->free(amrex::The_Arena()->alloc(64 * mib));
        left = amrex::The_Arena()->alloc(1);
        amrex::Finalize();
        EXPECT(stat_of("arena.amrex.live_blocks") == 1 && stat_of("arena.amrex.cached_bytes") == 0);
    }
    amrex::The_Arena()->free(left);
    EXPECT(stat_of("arena.amrex.live_blocks") == 0);
}

int main(int count, char **words)
{
    amrex::Initialize(count, words);
    EXPECT(arenas_of_weir() == 0);
    if (gpu_build == on_host_backend()) {
        EXPECT(throws<weir::error>("needs backend=", [] { weir::amrex_arena arena(WEIR_DEVICE); }));
        std::puts("refused memory that this build cannot reach");
    } else {
        with_arena(WEIR_PINNED, "initial=8MiB", 0, nullptr, a_vector_grows_and_shrinks_in_place);
        with_arena(WEIR_DEVICE, "initial=8MiB", 0, nullptr, growth_takes_most_of_the_room_or_moves);
        with_arena(WEIR_DEVICE, "limit=8MiB", 0, nullptr, a_full_arena_says_so);
        with_arena(WEIR_DEVICE, nullptr, WEIR_ARENA_HOME_STREAM, amrex_stream(),
                   only_the_creating_thread_frees_on_the_home_stream);
        predicates_follow_the_kind();
    }
    amrex::Finalize();
    if (!gpu_build || !on_host_backend())
        one_call_gives_weir_every_arena(count, words);
}
