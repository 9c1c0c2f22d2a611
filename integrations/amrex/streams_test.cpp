/* The order in which a GPU build's arenas reuse blocks, on the stand-in driver. It launches no kernel of AMReX's. */
#include <AMReX_GpuElixir.H>
#include <weir/amrex_arenas.hpp>

#include "integrations/stand_in.h"

extern "C" {
int cuStreamBeginCapture_v2(void *stream, int mode);
int cuStreamEndCapture(void *stream, void **graph);
int cuGraphDestroy(void *graph);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it takes Arena::free for the C library's, and the tests compare addresses.

using amrex::The_Arena;
using amrex::The_Async_Arena;

static void *switch_to(int index)
{
    amrex::Gpu::Device::setStreamIndex(index);
    return amrex::Gpu::gpuStream();
}

/* Returns the address of a block that was freed while the current stream had yet to write to it. */
static void *free_in_flight(amrex::Arena *arena, gate *closed)
{
    void *block = arena->alloc(WHOLE);
    stall(amrex::Gpu::gpuStream(), closed);
    write_on(amrex::Gpu::gpuStream(), block);
    arena->free(block);
    return block;
}

static void *use_once(amrex::Arena *arena)
{
    void *block = arena->alloc(WHOLE);
    write_on(amrex::Gpu::gpuStream(), block);
    arena->free(block);
    return block;
}

static bool holds(amrex::Arena *arena, weir_kind kind, const char *name)
{
    weir_arena *named = nullptr;
    EXPECT_OK(weir_arena_find(name, &named));
    void *block = arena->alloc(1);
    const weir_pointer_attributes found = info_of(block);
    arena->free(block);
    return found.kind == kind && found.owner == named && arena->isStreamOrderedArena() == (arena == The_Async_Arena());
}

/* Only a stream that is not registered is asked about, or fenced, at each call. */
static int registered_streams()
{
    int fast = 0;
    for (int index = 0; index < amrex::Gpu::numGpuStreams(); index++) {
        switch_to(index);
        std::uint64_t calls = 0;
        for (int round = 0; round < 3; round++) {
            calls = fake_call_count(nullptr) - fake_call_count("cuCtxGetId");
            for (amrex::Arena *arena : {The_Arena(), The_Async_Arena()})
                arena->free(arena->alloc(WHOLE));
        }
        fast += calls == fake_call_count(nullptr) - fake_call_count("cuCtxGetId");
    }
    switch_to(0);
    settle();
    return fast;
}

static void only_its_stream_has_a_busy_block_at_once(amrex::Arena *arena)
{
    gate closed;
    switch_to(1);
    void *busy = free_in_flight(arena, &closed);
    switch_to(2);
    EXPECT(use_once(arena) != busy);
    switch_to(1);
    EXPECT(use_once(arena) == busy && !closed.host_waited);
    switch_to(0);
    settle();
}

/* Any stream may use a MultiFab as soon as it is made, and MPI a buffer. */
static void no_other_arena_is_handed_a_busy_block(amrex::Arena *freeing, amrex::Arena *taking)
{
    gate closed;
    void *busy = free_in_flight(freeing, &closed), *fresh = taking->alloc(WHOLE);
    EXPECT(fresh != busy && !closed.host_waited);
    write_on(switch_to(3), fresh);
    settle();
    switch_to(0);
    taking->free(fresh);
    settle();
}

static void an_elixir_gives_its_block_back_with_no_wait_for_the_device(amrex::Arena *arena)
{
    gate closed, unrelated;
    stall(switch_to(2), &unrelated);
    void *stream = switch_to(1), *block = arena->alloc(WHOLE);
    stall(stream, &closed);
    write_on(stream, block);
    amrex::Gpu::Elixir(block, arena).clear();
    switch_to(2);
    EXPECT_OK(weir_stream_synchronize(stream));
    switch_to(1);
    EXPECT(use_once(arena) == block || arena == The_Async_Arena());
    EXPECT(!unrelated.host_waited && weir_pointer_block(block, nullptr, nullptr) == WEIR_ERR_NOT_OWNED);
    switch_to(0);
    settle();
}

static void a_fab_is_freed_on_the_stream_that_it_names()
{
    gate closed;
    auto *arena = static_cast<weir::detail::amrex_gpu_arena *>(The_Async_Arena());
    auto *stream = static_cast<amrex::gpuStream_t>(switch_to(1));
    void *block = arena->alloc(WHOLE), *orphan = arena->alloc(WHOLE);
    stall(stream, &closed);
    write_on(stream, block);
    switch_to(0);
    arena->streamOrderedFree(block, stream);
    EXPECT(use_once(arena) != block);
    switch_to(1);
    EXPECT(use_once(arena) == block && !closed.host_waited);

    auto *gone = static_cast<amrex::gpuStream_t>(new_stream());
    EXPECT_OK(weir_stream_destroy(gone));
    arena->streamOrderedFree(orphan, gone);
    switch_to(0);
    settle();
}

static void a_vector_changes_size_in_stream_order()
{
    gate closed;
    void *block = The_Arena()->alloc(std::size_t{2} * WHOLE);
    stall(amrex::Gpu::gpuStream(), &closed);
    write_on(amrex::Gpu::gpuStream(), static_cast<char *>(block) + WHOLE);
    EXPECT(The_Arena()->shrink_in_place(block, WHOLE) == block);
    EXPECT(The_Arena()->alloc_in_place(block, WHOLE + 1, std::size_t{2} * WHOLE).first == block && !closed.host_waited);
    The_Arena()->free(block);
    settle();
}

static void a_graph_keeps_its_temporaries()
{
    void *graph = nullptr, *stream = amrex::Gpu::gpuStream();
    EXPECT(cuStreamBeginCapture_v2(stream, 0) == 0);
    void *temporary = use_once(The_Async_Arena()), *block = The_Arena()->alloc(WHOLE);
    EXPECT(The_Arena()->shrink_in_place(block, 1) == block);
    EXPECT(cuStreamEndCapture(stream, &graph) == 0);
    EXPECT(use_once(The_Async_Arena()) != temporary && cuGraphDestroy(graph) == 0);
    The_Arena()->free(block);
    settle();
}

template <class Inputs> static void start(Inputs set_inputs)
{
    using namespace amrex; /* For MPI_COMM_WORLD. */
    int count = 1;
    char name[] = "streams_test", *line[] = {name, nullptr}, **words = line;
    weir::amrex_initialize(count, words, true, MPI_COMM_WORLD, [&] {
        amrex::ParmParse("amrex").add("verbose", 0);
        amrex::ParmParse("amrex").add("signal_handling", 0);
        amrex::ParmParse("tiny_profiler").add("enabled", 0);
        set_inputs();
    });
}

static void register_streams()
{
    amrex::ParmParse("weir").add("register_streams", 1);
}

static void with_default_arenas(bool registers)
{
    start([&] { registers ? register_streams() : void(); });
    EXPECT(holds(The_Arena(), WEIR_DEVICE, "amrex") && amrex::The_Device_Arena() == The_Arena());
    EXPECT(holds(The_Async_Arena(), WEIR_DEVICE, "amrex-async"));
    EXPECT(holds(amrex::The_Managed_Arena(), WEIR_MANAGED, "amrex-managed"));
    EXPECT(holds(amrex::The_Pinned_Arena(), WEIR_PINNED, "amrex-pinned"));
    EXPECT(amrex::The_Comms_Arena() == amrex::The_Pinned_Arena() && registered_streams() == (registers ? 4 : 0));
    for (amrex::Arena *arena : {The_Arena(), The_Async_Arena()})
        only_its_stream_has_a_busy_block_at_once(arena);
    no_other_arena_is_handed_a_busy_block(The_Async_Arena(), The_Arena());
    for (amrex::Arena *arena : {The_Arena(), The_Async_Arena(), amrex::The_Pinned_Arena()})
        an_elixir_gives_its_block_back_with_no_wait_for_the_device(arena);
    a_fab_is_freed_on_the_stream_that_it_names();
    a_vector_changes_size_in_stream_order();
    if (!registers)
        a_graph_keeps_its_temporaries();
    {
        const amrex::Gpu::GraphSafeGuard region(true);
        use_once(The_Arena());
        a_graph_keeps_its_temporaries();
    }
    EXPECT(registered_streams() == 0);
    amrex::Finalize();
}

static void blocks_outlive_the_streams()
{
    start(register_streams);
    EXPECT(registered_streams() == 4);
    void *field = The_Arena()->alloc(WHOLE), *temporary = The_Async_Arena()->alloc(WHOLE);
    use_once(The_Arena());
    amrex::Finalize();
    EXPECT(stat_of("arena.amrex.held_bytes") == WHOLE);
    The_Arena()->free(field);
    The_Async_Arena()->free(temporary);
    settle();
    EXPECT(stat_of("device.held_bytes") == 0);
}

static void with_other_inputs()
{
    start([] {
        amrex::ParmParse("amrex").add("the_arena_is_managed", 1);
        amrex::ParallelDescriptor::use_gpu_aware_mpi = true;
    });
    EXPECT(holds(The_Arena(), WEIR_MANAGED, "amrex") && amrex::The_Managed_Arena() == The_Arena());
    EXPECT(holds(The_Async_Arena(), WEIR_MANAGED, "amrex-async"));
    EXPECT(holds(amrex::The_Device_Arena(), WEIR_DEVICE, "amrex-device"));
    EXPECT(holds(amrex::The_Comms_Arena(), WEIR_DEVICE, "amrex-comms"));
    no_other_arena_is_handed_a_busy_block(amrex::The_Comms_Arena(), amrex::The_Comms_Arena());
    no_other_arena_is_handed_a_busy_block(The_Async_Arena(), The_Async_Arena());
    a_graph_keeps_its_temporaries();
    amrex::Finalize();
}

static void capture_on_a_registered_stream()
{
    start(register_streams);
    const amrex::Gpu::GraphSafeGuard region(true);
    a_graph_keeps_its_temporaries();
}

int main(int count, char ** /*words*/)
{
    if (count > 1) {
        capture_on_a_registered_stream();
        return 0;
    }
    with_default_arenas(false);
    with_default_arenas(true);
    blocks_outlive_the_streams();
    with_other_inputs();
    std::puts("AMReX's arenas keep to stream order.");
}

// NOLINTEND(clang-analyzer-unix.Malloc)
