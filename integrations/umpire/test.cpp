/* What Umpire asks of a strategy beyond allocating and freeing. The argument is an Umpire resource, such as DEVICE. */
#include <umpire/ResourceManager.hpp>
#include <umpire/strategy/QuickPool.hpp>
#include <weir/umpire.hpp>

#include "integrations/expect.h"

constexpr std::size_t mib = 1 << 20;

static umpire::ResourceManager &manager()
{
    return umpire::ResourceManager::getInstance();
}

static weir_kind kind_of(const std::string &resource)
{
    return resource == "HOST"     ? WEIR_HOST
           : resource == "UM"     ? WEIR_MANAGED
           : resource == "PINNED" ? WEIR_PINNED
                                  : WEIR_DEVICE;
}

static void sizes_and_limits(umpire::Allocator pool)
{
    void *block = pool.allocate(6 * mib), *empty = pool.allocate(0);
    EXPECT(stat_of("arena.test.live_bytes") == 6 * mib && pool.getCurrentSize() == 6 * mib);
    EXPECT(throws<umpire::out_of_memory_error>("limit", [&] { pool.allocate(4 * mib); }));
    manager().deallocate(block);
    pool.deallocate(empty);
    EXPECT(pool.getCurrentSize() == 0 && pool.getActualSize() == 6 * mib);
    pool.release();
    EXPECT(pool.getActualSize() == 0 && stat_of("arena.test.held_bytes") == 0);
}

static void reallocation_keeps_the_bytes(umpire::Allocator pool)
{
    void *block = pool.allocate(100);
    manager().memset(block, 5);
    auto *grown = static_cast<char *>(manager().reallocate(block, mib));
    char last = 0;
    EXPECT_OK(weir_memcpy(&last, grown + 99, 1, WEIR_COPY_AUTO));
    EXPECT(last == 5 && stat_of("arena.test.live_bytes") == mib);
    pool.deallocate(grown);
}

static void another_pool_can_sit_on_top(umpire::Allocator pool)
{
    auto upper = manager().makeAllocator<umpire::strategy::QuickPool>("UPPER", pool, mib, mib);
    upper.deallocate(upper.allocate(100));
    EXPECT(stat_of("arena.test.live_blocks") == 1);
    upper.release();
    EXPECT(stat_of("arena.test.live_blocks") == 0);
}

/* Without introspection, only weir can notice a second free. */
static void mistakes_are_named(umpire::Allocator resource)
{
    auto untracked = manager().makeAllocator<weir::umpire_strategy, false>("UNTRACKED", resource, "test");
    void *block = untracked.allocate(100);
    untracked.deallocate(block);
    EXPECT(throws<umpire::runtime_error>("UNTRACKED", [&] { untracked.deallocate(block); }));

    weir_arena *other = nullptr;
    weir_kind other_kind = kind_of(resource.getName()) == WEIR_HOST ? WEIR_PINNED : WEIR_HOST;
    EXPECT_OK(weir_arena_create("other", other_kind, WEIR_CURRENT_DEVICE, nullptr, 0, nullptr, &other));
    auto make = [&](const char *arena) { manager().makeAllocator<weir::umpire_strategy>("WRONG", resource, arena); };
    EXPECT(throws<umpire::runtime_error>("another kind", [&] { make("other"); }));
    EXPECT(throws<umpire::runtime_error>("absent", [&] { make("absent"); }));
}

int main(int count, char **words)
{
    const std::string name = count > 1 ? words[1] : "HOST";
    auto resource = manager().getAllocator(name);
    weir_arena *arena = nullptr;
    EXPECT_OK(weir_arena_create("test", kind_of(name), WEIR_CURRENT_DEVICE, "limit=8MiB", 0, nullptr, &arena));
    auto make = [&] { return manager().makeAllocator<weir::umpire_strategy>("POOL", resource, "test"); };
    if (name != "HOST" && on_host_backend()) {
        EXPECT(throws<umpire::runtime_error>("host backend cannot serve", make));
        std::puts("refused memory that this build cannot reach");
        return 0;
    }
    auto pool = make();
    EXPECT(pool.getPlatform() == resource.getPlatform());
    EXPECT(pool.getAllocationStrategy()->getTraits().resource ==
           resource.getAllocationStrategy()->getTraits().resource);
    sizes_and_limits(pool);
    reallocation_keeps_the_bytes(pool);
    another_pool_can_sit_on_top(pool);
    mistakes_are_named(resource);
    EXPECT_OK(weir_arena_destroy(arena));
}
