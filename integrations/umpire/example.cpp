/* Makes Umpire allocators that draw on weir, and uses Umpire's own operations on their memory.
 * The argument is an Umpire resource, such as DEVICE. */
#include <algorithm>
#include <iostream>

#include <umpire/ResourceManager.hpp>
#include <weir/stream.h>
#include <weir/umpire.hpp>

int main(int count, char **words)
{
    const int rounds = 10;
    const std::size_t bytes = 100000;
    auto &manager = umpire::ResourceManager::getInstance();
    auto resource = manager.getAllocator(count > 1 ? words[1] : "HOST");
    auto pool = manager.makeAllocator<weir::umpire_strategy>("POOL", resource);
    auto host = manager.makeAllocator<weir::umpire_strategy>("HOST_POOL", manager.getAllocator("HOST"));

    bool right = true;
    weir_pointer_attributes found{};
    found.struct_size = sizeof found;
    auto *result = static_cast<char *>(host.allocate(bytes));
    for (int round = 1; round <= rounds; round++) {
        void *work = pool.allocate(bytes);
        manager.memset(work, round);
        manager.copy(result, work);
        right = right && std::count(result, result + bytes, round) == bytes;
        WEIR_CHECK_OR_ABORT(weir_pointer_info(work, &found));
        pool.deallocate(work);
    }
    host.deallocate(result);

    std::uint64_t frees = 0, segments = 0;
    WEIR_CHECK_OR_ABORT(weir_arena_stat(found.owner, "frees", &frees));
    WEIR_CHECK_OR_ABORT(weir_arena_stat(found.owner, "driver_allocations", &segments));
    std::cout << frees << " blocks from " << segments << " driver allocation\n";
    return right && frees >= rounds && segments == 1 && resource.getHighWatermark() == 0 ? 0 : 1;
}
