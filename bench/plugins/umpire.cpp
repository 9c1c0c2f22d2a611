/* umpire.cpp: Umpire's QuickPool, with the defaults that a solver library gets. It knows no streams. */
#include <mutex>
#include <optional>
#include <string>

#include <umpire/ResourceManager.hpp>
#include <umpire/config.hpp>
#include <umpire/strategy/QuickPool.hpp>

#include "bench/plugins/support.hpp"

namespace
{

std::optional<umpire::Allocator> pool;

/* ThreadSafeAllocator is such a lock, and a second layer of calls besides. */
std::mutex lock;

/* The manager keeps each allocator, and its name, for good. */
void open_pool(const weir_bench_setup *given)
{
    static unsigned opened;
    setup = given;
    guarded([] {
        auto &manager = umpire::ResourceManager::getInstance();
        pool = manager.makeAllocator<umpire::strategy::QuickPool>("race" + std::to_string(opened++),
                                                                  manager.getAllocator("DEVICE"));
    });
}

void *allocate(size_t bytes, void *)
{
    const std::lock_guard held(lock);
    return guarded_allocation<umpire::out_of_memory_error>([=] { return pool->allocate(bytes); });
}

void deallocate(void *ptr, size_t, void *)
{
    const std::lock_guard held(lock);
    guarded([=] { pool->deallocate(ptr); });
}

void deallocate_elsewhere(void *ptr, size_t bytes, void *home, void *stream)
{
    make_wait(home, stream);
    deallocate(ptr, bytes, home);
}

void release()
{
    guarded([] { pool->release(); });
}

constexpr weir_bench_peer peers[] = {
    {"umpire",
     "Umpire " VERSION_TEXT(UMPIRE_VERSION_MAJOR, UMPIRE_VERSION_MINOR) "'s QuickPool with its defaults, under a lock. "
                                                                        "It orders no reuse between streams",
     WEIR_BENCH_DEVICE, true, open_pool, allocate, deallocate, deallocate_elsewhere, release},
};

} // namespace

const weir_bench_peers weir_bench_plugin = {WEIR_BENCH_VERSION, std::size(peers), peers};
