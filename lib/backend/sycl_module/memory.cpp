#include "lib/backend/sycl_module/memory.hpp"

#include <sycl/usm.hpp>
#include <sycl/usm/usm_pointer_info.hpp>

#include "lib/backend/sycl_module/failure.hpp"

namespace weir_sycl
{
namespace
{

constexpr size_t alignment = 256;
constexpr size_t staging_bytes = 16 * WEIR_MIB;

uintptr_t end_of(const weir_allocation &allocation)
{
    return reinterpret_cast<uintptr_t>(allocation.base) + allocation.bytes;
}

weir_kind kind_of(sycl::usm::alloc kind)
{
    switch (kind) {
    case sycl::usm::alloc::device:
        return WEIR_DEVICE;
    case sycl::usm::alloc::shared:
        return WEIR_MANAGED;
    case sycl::usm::alloc::host:
        return WEIR_PINNED;
    default:
        return WEIR_HOST;
    }
}

/* SYCL promises a queue only the device and shared memory of its own device. */
bool reaches(const known_queue &queue, const weir_allocation &memory)
{
    return !weir_kind_is_on_device(memory.kind) || memory.device == queue.device();
}

} // namespace

memory_set::memory_set(queue_set &queues, bool pools_managed) : queues_(queues), pools_managed_(pools_managed)
{
}

sycl::usm::alloc memory_set::usm_kind_of(const weir_allocation &wish) const
{
    auto require = [&](sycl::aspect aspect, const char *lack) {
        if (!queues_.device_at(wish.device).has(aspect))
            throw failure(WEIR_ERR_UNSUPPORTED, "SYCL device ", wish.device, " ", lack);
    };
    if (wish.kind == WEIR_DEVICE) {
        require(sycl::aspect::usm_device_allocations, "has no device USM; choose another device");
        return sycl::usm::alloc::device;
    }
    if (wish.kind == WEIR_MANAGED) {
        require(sycl::aspect::usm_shared_allocations, "has no shared USM; use device memory");
        /* Such a device may move a whole allocation when the host touches it, under kernels that use other blocks. */
        if (pools_managed_)
            require(sycl::aspect::usm_atomic_shared_allocations,
                    "cannot use a shared allocation while the host does, so blocks must not share one; set "
                    "managed.pooling=off");
        return sycl::usm::alloc::shared;
    }
    require(sycl::aspect::usm_host_allocations, "has no host USM; use pageable memory");
    if (wish.write_combined)
        throw failure(WEIR_ERR_UNSUPPORTED, "SYCL has no write-combined memory; set write_combined=off");
    return sycl::usm::alloc::host;
}

void *memory_set::allocate(const weir_allocation &wish)
{
    auto give_back = [this](void *ptr) { sycl::free(ptr, queues_.context()); };
    std::unique_ptr<void, decltype(give_back)> base(sycl::aligned_alloc(alignment, wish.bytes,
                                                                        queues_.device_at(wish.device),
                                                                        queues_.context(), usm_kind_of(wish)),
                                                    give_back);
    if (base) {
        weir_allocation taken = wish;
        taken.base = base.get();
        std::lock_guard lock(mutex_);
        by_end_[end_of(taken)] = taken;
    }
    return base.release();
}

/* Other vendors' frees wait, and weir relies on that for work that it does not track, such as a prefetch. */
void memory_set::release(const weir_allocation &allocation)
{
    await(queues_.mark_device(allocation.kind == WEIR_DEVICE ? allocation.device : queue_set::every_device));
    /* The record goes first, since the runtime may give the address to another thread at once. */
    std::unique_lock lock(mutex_);
    by_end_.erase(end_of(allocation));
    lock.unlock();
    sycl::free(allocation.base, queues_.context());
}

weir_allocation memory_set::describe(const void *ptr)
{
    auto address = reinterpret_cast<uintptr_t>(ptr);
    std::unique_lock lock(mutex_);
    auto own = by_end_.upper_bound(address);
    if (own != by_end_.end() && own->first - own->second.bytes <= address)
        return own->second;
    lock.unlock();

    weir_allocation found{};
    found.kind = kind_of(sycl::get_pointer_type(ptr, queues_.context()));
    found.device = found.kind == WEIR_HOST
                       ? WEIR_NO_DEVICE
                       : queues_.number_of(sycl::get_pointer_device(ptr, queues_.context())).value_or(0);
    return found;
}

size_t memory_set::free_bytes(int device)
{
    const sycl::device &asked = queues_.device_at(device);
    if (asked.has(sycl::aspect::ext_intel_free_memory))
        return asked.get_info<sycl::ext::intel::info::device::free_memory>();
    size_t bytes = asked.get_info<sycl::info::device::global_mem_size>();
    std::lock_guard lock(mutex_);
    for (const auto &[end, taken] : by_end_)
        bytes = weir_excess(bytes, taken.kind == WEIR_DEVICE && taken.device == device ? taken.bytes : 0);
    return bytes;
}

/* On a queue of its own, so that it neither waits for nor holds back anyone's stream. */
template <typename Command>
void memory_set::run_beside(const weir_allocation &memory, const known_queue &queue, Command command)
{
    int device = reaches(queue, memory) ? queue.device() : memory.device;
    sycl::queue(queues_.context(), queues_.device_at(device)).submit(command).wait();
}

void memory_set::copy(known_queue &queue, void *to, const void *from, size_t bytes)
{
    weir_allocation target = describe(to);
    weir_allocation source = describe(from);
    if (reaches(queue, target) && reaches(queue, source)) {
        sycl::event copied = queue.submit([=](sycl::handler &group) { group.memcpy(to, from, bytes); });
        /* With other vendors, pageable memory may be changed or freed as soon as the call returns. */
        if ((target.kind == WEIR_HOST || source.kind == WEIR_HOST) && !queue.is_recording())
            await({copied});
        return;
    }
    std::vector<char> staging(weir_min(bytes, staging_bytes));
    queue.wait();
    for (size_t offset = 0; offset < bytes; offset += staging.size()) {
        size_t part = weir_min(bytes - offset, staging.size());
        run_beside(source, queue, [&](sycl::handler &group) {
            group.memcpy(staging.data(), static_cast<const char *>(from) + offset, part);
        });
        run_beside(target, queue,
                   [&](sycl::handler &group) { group.memcpy(static_cast<char *>(to) + offset, staging.data(), part); });
    }
}

void memory_set::fill(known_queue &queue, void *ptr, unsigned char value, size_t bytes)
{
    auto command = [=](sycl::handler &group) { group.memset(ptr, value, bytes); };
    weir_allocation target = describe(ptr);
    if (reaches(queue, target)) {
        queue.submit(command);
    } else {
        queue.wait();
        run_beside(target, queue, command);
    }
}

} // namespace weir_sycl
