/* weir.hpp on the stand-in driver, which reports any two accesses that the owners fail to order. */
#include <criterion/criterion.h>
#include <list>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "weir/weir.hpp"

extern "C" {
#include "test/support/gpu.h"
}

namespace
{

constexpr size_t whole_segment = 4 * MIB;
constexpr const char *one_segment = "device.limit=4MiB,pinned.limit=4MiB";

struct alignas(4096) page {
    char bytes[4096];
};

/* The message of the exception of this type that `body` throws. */
template <class Exception, class Body> std::string failure_of(Body body)
{
    try {
        body();
    } catch (const Exception &failure) {
        return failure.what();
    }
    return "nothing was thrown";
}

#define assert_throws(type, statement, words)                                                                          \
    do {                                                                                                               \
        std::string message = failure_of<type>([&] { statement; });                                                    \
        cr_assert(message.find(words) != std::string::npos, "%s", message.c_str());                                    \
    } while (0)

gpu_gate *stall_with_work_on(void *stream, void *ptr)
{
    gpu_gate *gate = gpu_stall(stream);
    gpu_fill(stream, ptr, whole_segment, 1);
    return gate;
}

/* Under `one_segment` this gets the block that was just freed. */
void reuse_on_another_stream(gpu_gate *gate)
{
    void *other = gpu_stream();
    gpu_open(gate);
    gpu_fill(other, take_on(whole_segment, WEIR_DEVICE, other), whole_segment, 2);
    gpu_finish();
}

} // namespace

Test(errors, lack_of_memory_is_a_bad_alloc_that_keeps_its_message)
{
    assert_ok(weir_init("backend=host,device.limit=1MiB"));
    assert_throws(std::bad_alloc, weir::block<char>(2 * MIB, WEIR_DEVICE), "device.limit");
    try {
        weir::block<char> block(2 * MIB, WEIR_DEVICE);
    } catch (const weir::out_of_memory &failure) {
        assert_fails(weir_option_set("no_such", "1"), WEIR_ERR_CONFIG, "no_such");
        cr_assert(std::string(failure.what()).find("device.limit") != std::string::npos);
    }
}

Test(errors, other_failures_carry_their_status)
{
    weir_status status = WEIR_OK;
    try {
        weir::check(weir_init("no_such=1"));
    } catch (const weir::error &failure) {
        status = failure.status();
    }
    cr_assert(status == WEIR_ERR_CONFIG);
    assert_throws(weir::error, weir::check(weir_init("no_such=1")), "no_such");
}

Test(errors, sizes_that_overflow_are_refused)
{
    assert_ok(weir_init("backend=host"));
    const size_t wraps_to_8 = SIZE_MAX / 8 + 2;
    weir::allocator<double, WEIR_PINNED> allocator;
    assert_throws(std::bad_alloc, weir::block<double>(wraps_to_8, WEIR_DEVICE), "does not fit");
    assert_throws(std::bad_alloc, weir::block<double>(wraps_to_8, WEIR_DEVICE, nullptr), "does not fit");
    assert_throws(std::bad_alloc, weir::buffer<double>{wraps_to_8}, "does not fit");
    assert_throws(std::bad_alloc, weir::buffer<double>(4).view(wraps_to_8, 1), "does not fit");
    assert_throws(std::bad_alloc, allocator.allocate(wraps_to_8), "does not fit");
}

Test(block, has_one_owner)
{
    assert_ok(weir_init("backend=host"));
    {
        weir::block<double> first(100, WEIR_DEVICE);
        weir::block<double> second(std::move(first));
        cr_assert(!first.get() && first.size() == 0); // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
        cr_assert(second.size() == 100);
        assert_stat("device.live_bytes", 800);

        weir::block<double> &same = second;
        second = std::move(same);
        assert_stat("device.live_bytes", 800);
        second = weir::block<double>(10, WEIR_DEVICE, nullptr);
        assert_stat("device.live_bytes", 80);
        cr_assert(second.size() == 10);

        assert_ok(weir_free(weir::block<int>(1, WEIR_PINNED).release()));
        cr_assert(!weir::block<int>(0, WEIR_MANAGED).get());
    }
    assert_stat("device.live_blocks", 0);
}

Test(block, is_aligned_for_its_type)
{
    assert_ok(weir_init("backend=host"));
    weir::block<char> spacer(100 * KIB + 256, WEIR_DEVICE);
    weir::block<page> plain(25, WEIR_DEVICE);
    weir::block<char> next_spacer(100 * KIB + 256, WEIR_DEVICE);
    weir::block<page> ordered(25, WEIR_DEVICE, nullptr);
    cr_assert(reinterpret_cast<uintptr_t>(plain.get()) % alignof(page) == 0);
    cr_assert(reinterpret_cast<uintptr_t>(ordered.get()) % alignof(page) == 0);
    assert_throws(weir::error, weir::source(WEIR_DEVICE).allocate(1, 24), "power of two");
}

Test(block, with_no_stream_outlasts_work_on_any_stream)
{
    gpu_start(one_segment);
    weir::block<char> block(whole_segment, WEIR_DEVICE);
    gpu_gate *gate = stall_with_work_on(gpu_stream(), block.get());
    block = {};
    reuse_on_another_stream(gate);
}

Test(block, is_freed_on_its_stream_after_a_move)
{
    gpu_start(one_segment);
    void *stream = gpu_registered_stream();
    weir::block<char> block;
    block = weir::block<char>(whole_segment, WEIR_DEVICE, stream);
    gpu_gate *gate = stall_with_work_on(stream, block.get());
    block.reset();
    take_on(whole_segment, WEIR_DEVICE, stream);
    cr_assert(!gpu_host_waited_for(gate));
    gpu_finish();
}

Test(block, outlasts_recorded_uses)
{
    gpu_start(one_segment);
    void *user = gpu_stream();
    weir::block<char> block(whole_segment, WEIR_DEVICE, gpu_stream());
    gpu_gate *gate = stall_with_work_on(user, block.get());
    block.record_use(user);
    block.reset();
    reuse_on_another_stream(gate);
}

Test(block, of_a_per_thread_stream_may_end_in_another_thread)
{
    gpu_start(one_segment);
    weir::block<char> block;
    gpu_gate *gate = nullptr;
    std::thread([&] {
        gpu_use_device(0);
        block = weir::block<char>(whole_segment, WEIR_DEVICE, WEIR_STREAM_PER_THREAD);
        gate = stall_with_work_on(WEIR_STREAM_PER_THREAD, block.get());
    }).join();
    block.reset();
    reuse_on_another_stream(gate);
}

Test(arena, refuses_to_end_under_a_live_block)
{
    assert_ok(weir_init("backend=host"));
    weir_arena *found;
    {
        weir::arena arena("work", WEIR_MANAGED, WEIR_CURRENT_DEVICE, "limit=2MiB");
        weir::block<float> plain(256, arena);
        weir::block<float> ordered(256, arena, nullptr);
        assert_stat("arena.work.live_bytes", 2 * KIB);
        assert_throws(std::bad_alloc, weir::block<float>(MIB, arena), "work");
        assert_throws(weir::error, arena.reset(), "live blocks");
        cr_assert(weir::source(arena).kind() == WEIR_MANAGED);
    }
    assert_fails(weir_arena_find("work", &found), WEIR_ERR_INVALID, "no arena");

    weir::block<float> survivor;
    {
        weir::arena arena("leaked", WEIR_DEVICE);
        survivor = weir::block<float>(1, arena);
    }
    assert_stat("arena.leaked.live_blocks", 1);
}

Test(streams, owners_undo_what_they_did)
{
    gpu_start(nullptr);
    void *foreign = gpu_stream();
    void *handle;
    {
        weir::registration registration(foreign);
        assert_ok(weir_stream_unregister(foreign));
        assert_ok(weir_stream_register(foreign));

        weir::stream stream;
        weir::event event;
        weir::block<char> block(KIB, WEIR_PINNED);
        gpu_fill(stream.get(), block.get(), KIB, 1);
        event.record(stream.get());
        event.synchronize();
        host_expect(block.get(), KIB, 1);
        gpu_fill(stream.get(), block.get(), KIB, 2);
        stream.synchronize();
        host_expect(block.get(), KIB, 2);
        handle = stream.get();
    }
    cr_assert(weir_stream_unregister(foreign) != WEIR_OK);
    assert_fails(weir_stream_destroy(handle), WEIR_ERR_INVALID, "destroyed already");
    assert_throws(weir::error, weir::registration{WEIR_STREAM_PER_THREAD}, "cannot be registered");
    gpu_finish();
}

Test(buffer, accesses_are_ordered_and_end_with_their_scope)
{
    gpu_start(nullptr);
    {
        weir::stream writer;
        weir::stream reader;
        weir::buffer<uint32_t> whole(2 * KIB);
        weir::buffer<uint32_t> half = whole.view(KIB, KIB);
        cr_assert(half.size() == KIB);
        gpu_gate *gate = gpu_stall(writer.get());
        {
            auto out = whole.write(WEIR_SIDE_DEVICE, writer.get());
            gpu_fill(writer.get(), out.get(), 8 * KIB, 1);
            assert_throws(weir::error, half.read(WEIR_SIDE_HOST), "held");
        }
        auto both = half.read_write(WEIR_SIDE_DEVICE, reader.get());
        gpu_expect(reader.get(), both.get(), 4 * KIB, 1);
        gpu_fill(reader.get(), both.get(), 4 * KIB, 2);
        both.reset();
        cr_assert(!both.get());
        gpu_open(gate);

        auto in = whole.read(WEIR_SIDE_HOST);
        host_expect(in.get(), 4 * KIB, 1);
        host_expect(in.get() + KIB, 4 * KIB, 2);
    }
    assert_stat("buffers.live", 0);
    gpu_finish();
}

Test(allocator, serves_containers_that_rebind_it)
{
    assert_ok(weir_init("backend=host"));
    {
        std::map<int, int, std::less<>, weir::allocator<std::pair<const int, int>, WEIR_MANAGED>> squares;
        std::vector<page, weir::allocator<page, WEIR_HOST>> pages(3);
        for (int i = 0; i < 100; i++)
            squares[i] = i * i;
        auto copy = squares;
        cr_assert(copy.at(9) == 81);
        cr_assert(reinterpret_cast<uintptr_t>(pages.data()) % alignof(page) == 0);
        assert_stat("managed.live_blocks", 200);
        assert_stat("host.live_bytes", 3 * sizeof(page));
    }
    assert_stat("managed.live_blocks", 0);
    assert_stat("host.live_blocks", 0);
}

template <class Vector> static void outlasts_queued_work(const typename Vector::allocator_type &allocator)
{
    gpu_start(one_segment);
    gpu_open(stall_with_work_on(gpu_stream(), Vector(whole_segment, allocator).data()));
    Vector next(whole_segment, allocator);
    host_fill(next.data(), whole_segment, 2);
}

Test(allocator, memory_outlasts_queued_work)
{
    outlasts_queued_work<std::vector<char, weir::allocator<char, WEIR_PINNED>>>({});
    gpu_finish();
}

Test(pmr, memory_outlasts_queued_work)
{
    weir::pmr_resource pinned(WEIR_PINNED);
    outlasts_queued_work<std::pmr::vector<char>>(&pinned);
    gpu_finish();
}

Test(pmr, takes_an_arena_that_the_host_can_touch)
{
    assert_ok(weir_init("backend=host"));
    weir::arena staging("staging", WEIR_PINNED);
    weir::arena device("device", WEIR_DEVICE);
    weir::pmr_resource resource(staging);
    std::pmr::list<int> list({1, 2, 3}, &resource);
    assert_stat("arena.staging.live_blocks", 3);
    void *empty = resource.allocate(0);
    assert_stat("arena.staging.live_blocks", 4);
    resource.deallocate(empty, 0);
    assert_throws(weir::error, weir::pmr_resource{device}, "cannot touch");
}

Test(sources, memory_with_no_stream_is_ready_even_from_an_arena_with_a_home_stream)
{
    gpu_start(one_segment);
    {
        void *home = gpu_stream();
        weir::arena arena("homed", WEIR_DEVICE, 0, nullptr, WEIR_ARENA_HOME_STREAM, home);
        {
            weir::block<char> first(whole_segment, arena, home);
            gpu_stall(home);
            gpu_fill(home, first.get(), whole_segment, 1);
        }
        weir::block<char> second(whole_segment, arena);
        gpu_fill(gpu_stream(), second.get(), whole_segment, 2);
    }
    gpu_finish();
}

Test(labels, end_with_their_scope_and_show_in_the_statistics)
{
    assert_ok(weir_init("backend=host"));
    weir::label outer("solve");
    assert_throws(weir::out_of_memory, weir::label inner("failed"); throw weir::out_of_memory("no"), "no");
    assert_throws(weir::error, weir::label none(nullptr), "NULL");
    weir::block<char> block(3000, WEIR_DEVICE);
    cr_assert(weir::stats_text().find("3,000       1  device   solve\n") != std::string::npos);
    cr_assert(weir::stats_text(WEIR_STATS_JSON).find(R"({"label":"solve",)") != std::string::npos);
    assert_throws(weir::error, weir::stats_text(2), "flags");
}
