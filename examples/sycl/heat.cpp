// Diffuses heat along a rod on one queue, while a second sums each state. Every step allocates, and no step waits.
#include <cstdio>
#include <vector>

#include <sycl/sycl.hpp>

#include <weir/stream.h>
#include <weir/sycl.h>

namespace
{

constexpr size_t cells = 1 << 16;
constexpr size_t steps = 200;

// Whole numbers, so that the device and the host must agree exactly. The rod is a ring, and keeps its heat.
int diffuse(const int *heat, size_t cell)
{
    int left = heat[(cell + cells - 1) % cells];
    int right = heat[(cell + 1) % cells];
    return heat[cell] + (left - heat[cell]) / 4 + (right - heat[cell]) / 4;
}

int *new_state(sycl::queue &queue)
{
    void *state;
    WEIR_CHECK_OR_ABORT(weir_malloc_async(&state, cells * sizeof(int), WEIR_DEVICE, &queue));
    return static_cast<int *>(state);
}

void solve(const sycl::device &device, std::vector<int> &heat, std::vector<int> &totals)
{
    sycl::context context(device);
    sycl::queue solver(context, device, sycl::property::queue::in_order());
    sycl::queue monitor(context, device, sycl::property::queue::in_order());
    WEIR_CHECK_OR_ABORT(weir_sycl_set_context(&context)); // Not needed for the default context.
    WEIR_CHECK_OR_ABORT(weir_stream_register(&solver));
    WEIR_CHECK_OR_ABORT(weir_stream_register(&monitor));

    void *pinned;
    WEIR_CHECK_OR_ABORT(weir_calloc(&pinned, steps, sizeof(int), WEIR_PINNED));
    int *state = new_state(solver);
    WEIR_CHECK_OR_ABORT(weir_memcpy_async(state, heat.data(), cells * sizeof(int), WEIR_COPY_AUTO, &solver));
    for (size_t step = 0; step < steps; step++) {
        int *next = new_state(solver);
        int *total = static_cast<int *>(pinned) + step;
        solver.parallel_for(cells, [=](size_t cell) { next[cell] = diffuse(state, cell); });
        WEIR_CHECK_OR_ABORT(weir_stream_wait(&monitor, &solver));
        monitor.single_task([=] {
            for (size_t cell = 0; cell < cells; cell++)
                *total += state[cell];
        });
        WEIR_CHECK_OR_ABORT(weir_free_async(state, &monitor)); // The solver gets it back once the sum is done.
        state = next;
    }
    WEIR_CHECK_OR_ABORT(weir_memcpy_async(heat.data(), state, cells * sizeof(int), WEIR_COPY_AUTO, &solver));
    WEIR_CHECK_OR_ABORT(weir_free_async(state, &solver));
    solver.wait();
    monitor.wait();
    totals.assign(static_cast<int *>(pinned), static_cast<int *>(pinned) + steps);
    WEIR_CHECK_OR_ABORT(weir_free(pinned));
    WEIR_CHECK_OR_ABORT(weir_stream_unregister(&solver));
    WEIR_CHECK_OR_ABORT(weir_stream_unregister(&monitor));
}

bool run()
{
    std::vector<int> expected(cells);
    int total = 0;
    for (size_t cell = 0; cell < cells; cell++)
        total += expected[cell] = static_cast<int>(cell * cell % 10007);
    std::vector<int> heat = expected;
    std::vector<int> totals;

    // Room for eight states, so the two queues must pass blocks round.
    WEIR_CHECK_OR_ABORT(weir_init("device.limit=2MiB"));
    sycl::device device;
    solve(device, heat, totals);
    uint64_t held;
    WEIR_CHECK_OR_ABORT(weir_stat("device.peak_held_bytes", &held));
    WEIR_CHECK_OR_ABORT(weir_shutdown());

    for (size_t step = 0; step < steps; step++) {
        std::vector<int> before = expected;
        for (size_t cell = 0; cell < cells; cell++)
            expected[cell] = diffuse(before.data(), cell);
    }
    bool right = heat == expected && totals == std::vector<int>(steps, total);
    std::printf("%zu steps on %s in %zu KiB of device memory: the result is %s\n", steps,
                device.get_info<sycl::info::device::name>().c_str(), static_cast<size_t>(held >> 10),
                right ? "right" : "WRONG");
    return right;
}

} // namespace

int main()
{
    try {
        return run() ? 0 : 1;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "heat: %s\n", error.what());
        return 1;
    }
}
