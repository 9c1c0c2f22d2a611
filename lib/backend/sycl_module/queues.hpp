/* queues.hpp: the queues that weir knows in one context, and fences on them.
 *
 * SYCL cannot wait for a device, so weir keeps a copy of every queue that it meets. The copy goes once it is the last
 * one and its work is done.
 *
 * Lock: the set's mutex guards its records. It is never held across a call that submits, waits or destroys a queue. */
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include <sycl/queue.hpp>

namespace weir_sycl
{

class known_queue
{
  public:
    known_queue(sycl::queue queue, int device, bool made_here);

    int device() const
    {
        return device_;
    }

    /* Whether work on the queue goes into a graph instead of running. */
    bool is_recording() const;
    bool is_idle();
    void wait();

    template <typename Command> sycl::event submit(Command command)
    {
        std::shared_lock lock(submissions_);
        return queue_.submit(command);
    }

    /* An event after the work so far. On a queue that is recording it is a node of the graph. */
    sycl::event mark();
    void follow(const std::vector<sycl::event> &events);

  private:
    friend class queue_set;

    sycl::event mark_outside_graph();

    sycl::queue queue_;
    const int device_;
    const bool made_here_;
    /* On OpenCL, asking whether a queue is empty reads an event that a submission in another thread may be freeing. */
    std::shared_mutex submissions_;
    /* The set's mutex guards these two. */
    std::unordered_map<const void *, uint64_t> ids_;
    std::optional<sycl::event> last_work_; /* Once the program has no copy left. */
};

/* What lies behind a stream handle. */
struct stream {
    std::shared_ptr<known_queue> queue;
    sycl::queue *address;
    /* Stands for the queue under this handle. weir keeps one handle for each id and may use it in any call that has the
     * id, so a copy elsewhere, which can be gone by then, must count as another stream. */
    uint64_t id;
};

class queue_set
{
  public:
    static constexpr int every_device = -1;

    explicit queue_set(const sycl::context &context);

    const sycl::context &context() const
    {
        return context_;
    }

    const sycl::device &device_at(int device) const
    {
        return devices_.at(static_cast<size_t>(device));
    }

    int device_count() const
    {
        return static_cast<int>(devices_.size());
    }

    std::optional<int> number_of(const sycl::device &device) const;

    /* `device` says whose default stream is meant. */
    stream resolve(int device, void *handle);

    void watch(const void *handle);
    sycl::queue create(int device);

    /* Events after the work on all known queues. It waits for the earlier work of any queue that is recording. */
    std::vector<sycl::event> mark_device(int device);

    /* Throws, once, the first asynchronous error of a queue that weir made. The program's go to its own handlers. */
    void check_faults(int device);

  private:
    struct fault_log {
        std::mutex mutex;
        std::string first;
    };

    int admit(const sycl::queue &queue) const;
    stream remember(sycl::queue &queue, const void *handle, bool made_here = false);
    sycl::queue &queue_in(std::unordered_map<int, sycl::queue> &queues, int device);
    sycl::queue &default_queue(int device);
    sycl::queue &thread_queue(int device);
    template <typename Predicate> std::vector<std::shared_ptr<known_queue>> select(Predicate chosen);
    void drop_abandoned();

    const sycl::context context_;
    const std::vector<sycl::device> devices_;
    const uint64_t generation_; /* Tells this set's per-thread queues from those of an earlier start. */
    const std::shared_ptr<fault_log> faults_ = std::make_shared<fault_log>();
    std::mutex defaults_mutex_;
    std::unordered_map<int, sycl::queue> defaults_;
    std::mutex mutex_;
    std::unordered_map<const void *, std::shared_ptr<known_queue>> records_;
    uint64_t last_id_ = 0;
};

bool is_complete(const sycl::event &event);
void await(const std::vector<sycl::event> &events);

} // namespace weir_sycl
