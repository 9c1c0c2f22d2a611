/* gpu_sycl.cpp: SYCL's side of the GPU harness, on the default device of the real runtime. */
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include <sycl/sycl.hpp>

#include "test/sycl/harness.hpp"

namespace
{

namespace graphs = sycl::ext::oneapi::experimental;

/* A kernel has no clock, so a delay counts. */
constexpr uint32_t spins_per_microsecond = 100;

struct harness {
    sycl::queue own{sycl::property::queue::in_order()};
    std::mutex mutex;
    std::vector<sycl::event> launches; /* Events and not queues, so that a destroyed queue is left to weir alone. */
    std::map<void *, graphs::command_graph<>> recordings;
};

harness &state()
{
    static auto *const instance = new harness;
    return *instance;
}

sycl::queue &queue_of(void *stream)
{
    void *queue = stream;
    if (!stream || stream == WEIR_STREAM_PER_THREAD)
        assert_ok(weir_sycl_stream_queue(stream, &queue));
    return *static_cast<sycl::queue *>(queue);
}

void note(const sycl::queue &queue, const sycl::event &event)
{
    std::lock_guard lock(state().mutex);
    if (queue.ext_oneapi_get_state() != graphs::queue_state::recording)
        state().launches.push_back(event);
}

/* One kernel does all three jobs, so that compiling it once at the start is enough. */
sycl::event run_kernel(sycl::queue &queue, gpu_kernel kernel, const void *ptr, size_t bytes, uint32_t value,
                       void *flags)
{
    auto *words = static_cast<volatile uint32_t *>(const_cast<void *>(ptr));
    return queue.single_task([=] {
        for (volatile uint32_t spin = 0; kernel == GPU_DELAY && spin < value * spins_per_microsecond; spin = spin + 1)
            continue;
        for (size_t offset = 0; offset < bytes; offset += GPU_STAMP_STRIDE) {
            if (kernel == GPU_FILL)
                words[offset / sizeof *words] = value;
            else if (words[offset / sizeof *words] != value)
                sycl::atomic_ref<uint32_t, sycl::memory_order::relaxed, sycl::memory_scope::device>(
                    *static_cast<uint32_t *>(flags))++;
        }
    });
}

/* A spinning kernel would keep a CPU device from running any other queue, so a gate is a host task. */
sycl::event run_gate(sycl::queue &queue, uint32_t microseconds, std::atomic<uint32_t> *flags)
{
    return queue.submit([=](sycl::handler &group) {
        group.host_task([=] {
            auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
            while (!flags[0] && std::chrono::steady_clock::now() < deadline)
                std::this_thread::sleep_for(std::chrono::microseconds(200));
            flags[1] = !flags[0];
        });
    });
}

template <typename Result> Result never_called()
{
    std::abort();
}

} // namespace

const char *vendor_open(void)
{
    /* Each closed gate keeps one of these threads. */
    setenv("SYCL_QUEUE_THREAD_POOL_SIZE", "8", 0);
    return "sycl";
}

const char *gpu_lack_of(gpu_ability ability)
{
    switch (ability) {
    case GPU_CAPTURE:
        return state().own.get_device().has(sycl::aspect::ext_oneapi_limited_graph) ? nullptr
                                                                                    : "the device has no graphs";
    case GPU_GRAPH_LIFETIME:
        return "SYCL does not tell when a graph is gone";
    case GPU_THREAD_STREAMS:
    case GPU_DEVICE_EVENTS:
    case GPU_CALLBACKS:
        return nullptr;
    case GPU_IDS:
        return "SYCL contexts have no ids";
    case GPU_RESET:
        return "SYCL cannot reset a device";
    case GPU_BLOCKING_STREAMS:
        return "no SYCL queue takes turns with a default one";
    case GPU_RANGES:
        return "SYCL does not tell where an allocation starts";
    default:
        return "SYCL has no such option or hint for memory";
    }
}

weir_memtype gpu_memtype(void)
{
    return WEIR_MEMTYPE_SYCL;
}

/* A thread starts on the default device, and the suite asks for no other. */
void vendor_use_device(int device, bool fresh)
{
    if (device != 0)
        never_called<void>();
    if (fresh)
        run_kernel(state().own, GPU_DELAY, nullptr, 0, 0, nullptr).wait();
}

int gpu_current_device(void)
{
    return 0;
}

void vendor_launch(gpu_kernel kernel, void *stream, const void *ptr, size_t bytes, uint32_t value, void *flags)
{
    sycl::queue &queue = queue_of(stream);
    note(queue, kernel == GPU_GATE ? run_gate(queue, value, static_cast<std::atomic<uint32_t> *>(flags))
                                   : run_kernel(queue, kernel, ptr, bytes, value, flags));
}

/* The suite expects weir_free to cover every stream, so weir must know them all. */
void *gpu_stream(void)
{
    auto *queue = new sycl::queue(sycl::property::queue::in_order());
    assert_ok(weir_sycl_watch_queue(queue));
    return queue;
}

void *gpu_blocking_stream(void)
{
    gpu_require(GPU_BLOCKING_STREAMS);
    return nullptr;
}

void gpu_destroy_stream(void *stream)
{
    delete static_cast<sycl::queue *>(stream);
}

/* The harness's own work is awaited without weir. Only weir knows of its copies and fences. */
void gpu_synchronize(void)
{
    std::unique_lock lock(state().mutex);
    std::vector<sycl::event> launches = state().launches;
    lock.unlock();
    sycl::event::wait(launches);
    assert_ok(weir_device_synchronize(WEIR_CURRENT_DEVICE));
    lock.lock();
    auto &all = state().launches;
    all.erase(all.begin(), std::mismatch(all.begin(), all.end(), launches.begin(), launches.end()).first);
}

void gpu_synchronize_stream(void *stream)
{
    queue_of(stream).wait();
}

void gpu_follow(void *follower, void *leader)
{
    sycl::event last = run_kernel(queue_of(leader), GPU_DELAY, nullptr, 0, 0, nullptr);
    queue_of(follower).submit([&](sycl::handler &group) { group.depends_on(last); });
}

void gpu_call_back(void *stream, void (*callback)(void *), void *argument)
{
    sycl::queue &queue = queue_of(stream);
    note(queue, queue.submit([=](sycl::handler &group) { group.host_task([=] { callback(argument); }); }));
}

char *gpu_take_foreign(size_t bytes, weir_kind kind)
{
    using sycl::usm::alloc;
    return sycl::malloc<char>(bytes, state().own,
                              kind == WEIR_DEVICE    ? alloc::device
                              : kind == WEIR_MANAGED ? alloc::shared
                                                     : alloc::host);
}

void gpu_free_foreign(void *ptr)
{
    sycl::free(ptr, state().own);
}

void gpu_begin_capture(void *stream)
{
    sycl::queue &queue = queue_of(stream);
    state().recordings.try_emplace(stream, queue).first->second.begin_recording(queue);
}

bool gpu_end_capture(void *stream)
{
    auto recording = state().recordings.extract(stream);
    bool valid = queue_of(stream).ext_oneapi_get_state() == graphs::queue_state::recording;
    recording.mapped().end_recording();
    return valid;
}

int vendor_reset_device(void)
{
    return never_called<int>();
}

void *gpu_base_of(const void *)
{
    return never_called<void *>();
}

int gpu_hint_of(const void *, size_t, gpu_hint)
{
    return never_called<int>();
}

bool gpu_has_all_pinned_flags(void *)
{
    return never_called<bool>();
}
