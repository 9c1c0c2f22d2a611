/* module.cpp: the backend's table of operations, on SYCL. */
#include <algorithm>
#include <cstdio>

#include <sycl/platform.hpp>

#include "lib/backend/sycl_module/failure.hpp"
#include "lib/backend/sycl_module/memory.hpp"

extern "C" {
#include "lib/backend/sycl_module.h"
}

namespace weir_sycl
{
namespace
{

struct session {
    bool pools_managed;
    queue_set queues;
    memory_set memory{queues, pools_managed};
    int first_device = 0; /* Where a queue that is made with no arguments goes. */
};

/* Records may cross. Each takes a turn before it marks, so a later turn covers all that an earlier one had to. */
struct fence {
    std::mutex mutex;
    uint64_t turns = 0;
    uint64_t stored_turn = 0;
    std::vector<sycl::event> events;
};

/* Plain pointers, since nothing may run at exit. The mutex orders their changes. */
std::mutex start_mutex;
session *running;
sycl::context *named_context;
void (*report)(const char *message);
thread_local int chosen_device = WEIR_NO_DEVICE;

template <auto operation, typename... Arguments> weir_status guarded(Arguments... arguments) noexcept
{
    char message[512];
    try {
        operation(arguments...);
        return WEIR_OK;
    } catch (const failure &refusal) {
        report(refusal.what());
        return refusal.status();
    } catch (const std::bad_alloc &) {
        report("the host has no memory left for the SYCL runtime; free host memory");
        return WEIR_ERR_NO_MEMORY;
    } catch (const std::exception &error) {
        std::snprintf(message, sizeof message, "the SYCL runtime failed: %s", error.what());
        report(message);
    } catch (...) {
        report("the SYCL runtime failed with an exception of an unknown type");
    }
    return WEIR_ERR_BACKEND;
}

std::shared_ptr<known_queue> queue_of(int device, void *stream)
{
    return running->queues.resolve(device, stream).queue;
}

/* ---- Devices ---- */

void current_device(int *device)
{
    bool chosen = chosen_device != WEIR_NO_DEVICE && chosen_device < running->queues.device_count();
    *device = chosen ? chosen_device : running->first_device;
}

void set_device(int device)
{
    chosen_device = device;
}

void device_describe(int device, weir_device_attributes *attributes)
{
    const sycl::device &asked = running->queues.device_at(device);
    std::snprintf(attributes->name, sizeof attributes->name, "%s", asked.get_info<sycl::info::device::name>().c_str());
    attributes->total_bytes = asked.get_info<sycl::info::device::global_mem_size>();
}

void device_free_bytes(int device, size_t *bytes)
{
    *bytes = running->memory.free_bytes(device);
}

void device_is_active(int, bool *active)
{
    *active = true;
}

void device_synchronize(int device)
{
    await(running->queues.mark_device(device));
    running->queues.check_faults(device);
}

/* ---- Memory ---- */

void allocate(weir_allocation *allocation)
{
    allocation->base = running->memory.allocate(*allocation);
}

void release(const weir_allocation *allocation)
{
    running->memory.release(*allocation);
}

void query_pointer(const void *ptr, weir_allocation *allocation)
{
    *allocation = running->memory.describe(ptr);
}

void device_pointer(int, void *pinned, void **device_ptr)
{
    *device_ptr = pinned;
}

void copy(int device, void *to, const void *from, size_t bytes, void *stream)
{
    running->memory.copy(*queue_of(device, stream), to, from, bytes);
}

void fill(int device, void *ptr, unsigned char value, size_t bytes, void *stream)
{
    running->memory.fill(*queue_of(device, stream), ptr, value, bytes);
}

/* SYCL only prefetches to a queue's own device. Pages come to the host when it touches them. */
void prefetch(int device, const void *ptr, size_t bytes, int location, void *stream)
{
    auto queue = queue_of(device, stream);
    if (location == device)
        queue->submit([=](sycl::handler &group) { group.prefetch(ptr, bytes); });
    else if (location != WEIR_CPU)
        throw failure(WEIR_ERR_UNSUPPORTED, "SYCL cannot prefetch to device ", location, " on a queue of device ",
                      device, "; use a queue of the target");
}

void advise(int, const void *, size_t, weir_advice, int)
{
    throw failure(WEIR_ERR_UNSUPPORTED, "SYCL defines no advice for shared memory; leave it out, or set advice=none");
}

/* ---- Streams ---- */

void stream_create(int device, bool blocking, void **stream)
{
    if (blocking)
        throw failure(WEIR_ERR_UNSUPPORTED, "no SYCL queue takes turns with the default stream; use "
                                            "WEIR_STREAM_NONBLOCKING, and order it with weir_stream_wait");
    *stream = new sycl::queue(running->queues.create(device));
}

void stream_destroy(int, void *stream)
{
    delete static_cast<sycl::queue *>(stream);
}

void stream_query(int device, void *stream, bool *done)
{
    auto queue = queue_of(device, stream);
    if (queue->is_recording())
        throw failure(WEIR_ERR_STATE, "queue ", stream, " is recording a graph, so it has no work to ask about");
    *done = queue->is_idle();
    running->queues.check_faults(device);
}

void stream_synchronize(int device, void *stream)
{
    queue_of(device, stream)->wait();
    running->queues.check_faults(device);
}

void stream_inspect(int device, void *stream, weir_stream_state *state)
{
    auto found = running->queues.resolve(device, stream);
    *state = {found.queue->is_recording(), found.id};
}

void stream_device(void *stream, int *device)
{
    *device = queue_of(WEIR_NO_DEVICE, stream)->device();
}

/* ---- Events ---- */

std::vector<sycl::event> events_of(void *event)
{
    auto &target = *static_cast<fence *>(event);
    std::lock_guard lock(target.mutex);
    return target.events;
}

void stream_wait(int device, void *stream, void *event)
{
    queue_of(device, stream)->follow(events_of(event));
}

void event_create(int, void **event)
{
    *event = new fence;
}

void event_destroy(int, void *event) noexcept
{
    delete static_cast<fence *>(event);
}

void event_record(int device, void *event, void *stream)
{
    auto &target = *static_cast<fence *>(event);
    std::unique_lock lock(target.mutex);
    uint64_t turn = ++target.turns;
    lock.unlock();
    auto events = stream ? std::vector{queue_of(device, stream)->mark()} : running->queues.mark_device(device);
    lock.lock();
    if (turn > target.stored_turn) {
        target.stored_turn = turn;
        target.events.swap(events);
    }
}

void event_query(int, void *event, bool *done)
{
    std::vector<sycl::event> events = events_of(event);
    *done = std::all_of(events.begin(), events.end(), is_complete);
}

void event_synchronize(int, void *event)
{
    await(events_of(event));
}

/* ---- Starting and stopping ---- */

void close() noexcept
{
    std::lock_guard lock(start_mutex);
    delete running;
    running = nullptr;
}

weir_backend make_table()
{
    weir_backend table{};
    table.name = "sycl";
    table.device_memtype = WEIR_MEMTYPE_SYCL;
    table.device_count = running->queues.device_count();
    table.has_stream_ids = true;
    table.has_device_events = true;
    table.close = close;
    table.current_device = guarded<current_device>;
    table.set_device = guarded<set_device>;
    table.device_describe = guarded<device_describe>;
    table.device_free_bytes = guarded<device_free_bytes>;
    table.device_is_active = guarded<device_is_active>;
    table.device_synchronize = guarded<device_synchronize>;
    table.allocate = guarded<allocate>;
    table.release = guarded<release>;
    table.query_pointer = guarded<query_pointer>;
    table.device_pointer = guarded<device_pointer>;
    table.copy = guarded<copy>;
    table.fill = guarded<fill>;
    table.prefetch = guarded<prefetch>;
    table.advise = guarded<advise>;
    table.stream_create = guarded<stream_create>;
    table.stream_destroy = guarded<stream_destroy>;
    table.stream_query = guarded<stream_query>;
    table.stream_synchronize = guarded<stream_synchronize>;
    table.stream_inspect = guarded<stream_inspect>;
    table.stream_device = guarded<stream_device>;
    table.stream_wait = guarded<stream_wait>;
    table.event_create = guarded<event_create>;
    table.event_destroy = event_destroy;
    table.event_record = guarded<event_record>;
    table.event_query = guarded<event_query>;
    table.event_synchronize = guarded<event_synchronize>;
    return table;
}

sycl::device default_device(bool needs_gpu, bool *absent)
{
    try {
        return sycl::device(needs_gpu ? sycl::gpu_selector_v : sycl::default_selector_v);
    } catch (const sycl::exception &error) {
        *absent = true;
        throw failure(WEIR_ERR_BACKEND, "the SYCL runtime found no device (", error.what(),
                      "); see what sycl-ls lists, and check ONEAPI_DEVICE_SELECTOR");
    }
}

void open(weir_backend *backend, weir_sycl_wishes wishes, bool *absent)
{
    std::lock_guard lock(start_mutex);
    if (running)
        throw failure(WEIR_ERR_STATE, "another copy of weir in this process is using SYCL; link only libweir.so");
    sycl::device device = default_device(wishes.needs_gpu, absent);
    sycl::context context = named_context ? *named_context : device.get_platform().khr_get_default_context();
    running = new session{wishes.pools_managed, queue_set(context)};
    running->first_device = running->queues.number_of(device).value_or(0);
    *backend = make_table();
}

void set_context(const void *handle)
{
    const auto *context = static_cast<const sycl::context *>(handle);
    if (context && !sycl::detail::getSyclObjImpl(*context))
        throw failure(WEIR_ERR_INVALID, "the context at ", handle, " was moved from");
    std::lock_guard lock(start_mutex);
    if (running && (context ? *context != running->queues.context() : named_context != nullptr))
        throw failure(WEIR_ERR_STATE, "weir has started in another SYCL context; call weir_sycl_set_context before "
                                      "the first allocation, or after the last weir_shutdown");
    sycl::context *kept = context ? new sycl::context(*context) : nullptr;
    delete named_context;
    named_context = kept;
}

void watch_queue(const void *queue)
{
    running->queues.watch(queue);
}

void stream_queue(int device, void *stream, void **queue)
{
    *queue = running->queues.resolve(device, stream).address;
}

void connect(void (*reporter)(const char *)) noexcept
{
    report = reporter;
}

} // namespace

extern "C" WEIR_API const weir_sycl_module weir_sycl_exports = {
    WEIR_SYCL_VERSION, connect, guarded<open>, guarded<set_context>, guarded<watch_queue>, guarded<stream_queue>};

} // namespace weir_sycl
