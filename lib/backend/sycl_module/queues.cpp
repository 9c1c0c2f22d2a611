#include "lib/backend/sycl_module/queues.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include <pthread.h>
#include <sycl/properties/queue_properties.hpp>

#include "lib/backend/sycl_module/failure.hpp"

extern "C" {
#include "lib/backend/table.h"
}

namespace weir_sycl
{
namespace
{

/* Past this many copies of one queue, their addresses get new ids, which only costs some reuse. */
constexpr size_t most_addresses = 1024;

std::atomic<uint64_t> generations;

/* What all copies of a queue share. SYCL itself cannot tell how many there are, or that one was moved from. */
const auto &core_of(const sycl::queue &queue)
{
    return sycl::detail::getSyclObjImpl(queue);
}

sycl::queue &queue_at(const void *handle)
{
    if (reinterpret_cast<uintptr_t>(handle) % alignof(sycl::queue) != 0)
        throw failure(WEIR_ERR_INVALID, "stream ", handle, " is not the address of a sycl::queue");
    auto &queue = *static_cast<sycl::queue *>(const_cast<void *>(handle));
    if (!core_of(queue))
        throw failure(WEIR_ERR_INVALID, "the queue at ", handle, " was moved from; pass the one that it was moved to");
    return queue;
}

struct thread_queues {
    uint64_t generation = 0;
    std::unordered_map<int, sycl::queue> by_device;
};

/* Not a thread_local object: the main thread's would be destroyed before exit handlers that may still free on it. */
thread_queues &queues_of_this_thread()
{
    static const pthread_key_t key = [] {
        pthread_key_t made;
        if (pthread_key_create(&made, [](void *queues) { delete static_cast<thread_queues *>(queues); }) != 0)
            throw std::bad_alloc();
        return made;
    }();
    if (void *known = pthread_getspecific(key))
        return *static_cast<thread_queues *>(known);
    auto made = std::make_unique<thread_queues>();
    if (pthread_setspecific(key, made.get()) != 0)
        throw std::bad_alloc();
    return *made.release();
}

std::string describe(const std::exception_ptr &error)
{
    try {
        std::rethrow_exception(error);
    } catch (const std::exception &thrown) {
        return thrown.what();
    } catch (...) {
        return "an exception of an unknown type";
    }
}

} // namespace

bool is_complete(const sycl::event &event)
{
    return event.get_info<sycl::info::event::command_execution_status>() == sycl::info::event_command_status::complete;
}

/* While DPC++ waits for work behind a host task, it holds a lock that other threads need to submit, and the task may
 * be waiting for one of them. Polling takes no such lock. It ends in time, in case a runtime starts work only in a
 * wait. */
void await(const std::vector<sycl::event> &events)
{
    using namespace std::chrono;
    const auto began = steady_clock::now();
    for (auto waited = steady_clock::duration::zero();
         waited < seconds(5) && !std::all_of(events.begin(), events.end(), is_complete);
         waited = steady_clock::now() - began) {
        if (waited < milliseconds(1))
            std::this_thread::yield();
        else
            std::this_thread::sleep_for(microseconds(50));
    }
    sycl::event::wait(events);
}

known_queue::known_queue(sycl::queue queue, int device, bool made_here)
    : queue_(std::move(queue)), device_(device), made_here_(made_here)
{
}

bool known_queue::is_recording() const
{
    return queue_.ext_oneapi_get_state() == sycl::ext::oneapi::experimental::queue_state::recording;
}

bool known_queue::is_idle()
{
    std::unique_lock lock(submissions_);
    return queue_.ext_oneapi_empty();
}

void known_queue::wait()
{
    if (!is_recording())
        await({mark()});
    queue_.wait();
}

/* Some releases of the queue's own shortcut, ext_oneapi_submit_barrier, miss work that was submitted with no event. */
sycl::event known_queue::mark()
{
    sycl::event event = submit([](sycl::handler &group) { group.ext_oneapi_barrier(); });
    queue_.ext_oneapi_prod(); /* A runtime may hold work back until it is told to start, and a poll need not tell it. */
    return event;
}

/* A mark that went into a graph reads as complete at once. A recording queue starts no work, so it only has to drain.
 */
sycl::event known_queue::mark_outside_graph()
{
    for (;;) {
        if (!is_recording()) {
            sycl::event event = mark();
            if (!is_recording())
                return event;
        } else if (is_idle()) {
            return {};
        } else {
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
    }
}

/* A barrier that is given the events itself makes the host wait for any host task before them. */
void known_queue::follow(const std::vector<sycl::event> &events)
{
    submit([&](sycl::handler &group) {
        group.depends_on(events);
        group.ext_oneapi_barrier();
    });
}

queue_set::queue_set(const sycl::context &context)
    : context_(context), devices_(context.get_devices()), generation_(++generations)
{
    if (devices_.size() > WEIR_MAX_DEVICES)
        throw failure(WEIR_ERR_UNSUPPORTED, "the SYCL context has ", devices_.size(), " devices, and weir serves ",
                      int{WEIR_MAX_DEVICES}, "; give a smaller one to weir_sycl_set_context");
}

std::optional<int> queue_set::number_of(const sycl::device &device) const
{
    auto found = std::find(devices_.begin(), devices_.end(), device);
    return found == devices_.end() ? std::nullopt : std::optional(static_cast<int>(found - devices_.begin()));
}

int queue_set::admit(const sycl::queue &queue) const
{
    const void *handle = &queue;
    if (queue.get_context() != context_)
        throw failure(WEIR_ERR_UNSUPPORTED, "queue ", handle,
                      " belongs to another context than weir's memory; give that context to weir_sycl_set_context "
                      "before the first allocation");
    std::optional<int> device = number_of(queue.get_device());
    if (!device)
        throw failure(WEIR_ERR_UNSUPPORTED, "queue ", handle,
                      " is on a sub-device that its context does not list; make a context of the sub-devices, and give "
                      "it to weir_sycl_set_context");
    return *device;
}

stream queue_set::remember(sycl::queue &queue, const void *handle, bool made_here)
{
    const void *key = core_of(queue).get();
    std::unique_lock lock(mutex_);
    auto found = records_.find(key);
    if (found == records_.end()) {
        lock.unlock();
        auto known = std::make_shared<known_queue>(queue, admit(queue), made_here);
        drop_abandoned();
        lock.lock();
        found = records_.try_emplace(key, known).first;
    }
    auto &ids = found->second->ids_;
    if (ids.size() >= most_addresses)
        ids.clear();
    found->second->last_work_.reset(); /* A weak reference can bring an abandoned queue back. */
    uint64_t &id = ids[handle];
    id = id ? id : ++last_id_;
    return {found->second, &queue, id};
}

sycl::queue queue_set::create(int device)
{
    /* With no handler, an asynchronous error would end the program. */
    auto keep_first = [log = faults_](const sycl::exception_list &errors) {
        std::lock_guard lock(log->mutex);
        if (log->first.empty() && errors.size() > 0)
            log->first = describe(*errors.begin());
    };
    sycl::queue queue(context_, device_at(device), keep_first, sycl::property::queue::in_order());
    remember(queue, &queue, true);
    return queue;
}

sycl::queue &queue_set::queue_in(std::unordered_map<int, sycl::queue> &queues, int device)
{
    auto found = queues.find(device);
    return (found != queues.end() ? found : queues.emplace(device, create(device)).first)->second;
}

sycl::queue &queue_set::default_queue(int device)
{
    std::lock_guard lock(defaults_mutex_);
    return queue_in(defaults_, device);
}

sycl::queue &queue_set::thread_queue(int device)
{
    thread_queues &own = queues_of_this_thread();
    if (std::exchange(own.generation, generation_) != generation_)
        own.by_device.clear();
    return queue_in(own.by_device, device);
}

stream queue_set::resolve(int device, void *handle)
{
    if (handle == WEIR_STREAM_LEGACY)
        return remember(default_queue(device), handle);
    if (handle == WEIR_STREAM_PER_THREAD)
        return remember(thread_queue(device), handle);
    sycl::queue &queue = queue_at(handle);
    if (!queue.is_in_order())
        throw failure(WEIR_ERR_UNSUPPORTED, "queue ", handle,
                      " is out of order, so it cannot be a stream; make it with sycl::property::queue::in_order, or "
                      "give it to weir_sycl_watch_queue and use weir_malloc and weir_free");
    return remember(queue, handle);
}

void queue_set::watch(const void *handle)
{
    remember(queue_at(handle), handle);
}

template <typename Predicate> std::vector<std::shared_ptr<known_queue>> queue_set::select(Predicate chosen)
{
    std::vector<std::shared_ptr<known_queue>> queues;
    std::lock_guard lock(mutex_);
    for (const auto &[key, known] : records_) {
        if (chosen(*known))
            queues.push_back(known);
    }
    return queues;
}

/* Only a queue that nobody else has is sure to get no more work. One round marks its end, and a later one drops it. */
void queue_set::drop_abandoned()
{
    auto abandoned = [](const known_queue &known) { return core_of(known.queue_).use_count() == 1; };
    for (const auto &known : select(abandoned)) {
        std::unique_lock lock(mutex_);
        std::optional<sycl::event> last_work = known->last_work_;
        lock.unlock();
        if (!last_work && known->is_recording())
            continue;
        sycl::event end = last_work ? *last_work : known->mark();
        bool done = is_complete(end);
        lock.lock();
        known->last_work_ = end;
        if (done)
            records_.erase(core_of(known->queue_).get());
    }
}

std::vector<sycl::event> queue_set::mark_device(int device)
{
    drop_abandoned();
    std::vector<sycl::event> events;
    for (const auto &known :
         select([&](const known_queue &queue) { return device == every_device || queue.device_ == device; }))
        events.push_back(known->mark_outside_graph());
    return events;
}

void queue_set::check_faults(int device)
{
    for (const auto &known :
         select([&](const known_queue &queue) { return queue.made_here_ && queue.device_ == device; }))
        known->queue_.throw_asynchronous();
    std::lock_guard lock(faults_->mutex);
    if (!faults_->first.empty())
        throw failure(WEIR_ERR_BACKEND, "earlier work on a SYCL queue failed: ", std::exchange(faults_->first, {}));
}

} // namespace weir_sycl
