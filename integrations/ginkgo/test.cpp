/* The allocators on the stand-in driver. Any build of Ginkgo will do, since no GPU executor is made. */
#include <ginkgo/core/base/array.hpp>
#include <ginkgo/core/base/executor.hpp>
#include <weir/ginkgo.hpp>
#include <weir/weir.hpp>

#include "integrations/stand_in.h"

static CUstream_st *new_cuda_stream()
{
    return static_cast<CUstream_st *>(new_stream());
}

static void a_cpu_executor_takes_the_kind_that_is_asked_for()
{
    for (weir_kind kind : {WEIR_HOST, WEIR_PINNED, WEIR_MANAGED}) {
        const auto executor = gko::ReferenceExecutor::create(std::make_shared<weir::ginkgo_cpu_allocator>(kind));
        const gko::array<int> values(executor, {1, 2, 3}), copy(executor, values);
        EXPECT(kind != WEIR_HOST || fake_call_count(NULL) == 0);
        EXPECT(copy.get_const_data()[2] == 3 && info_of(copy.get_const_data()).kind == kind);
        EXPECT(info_of(copy.get_const_data()).owner);
    }
    EXPECT(stat_of("host.live_blocks") + stat_of("pinned.live_blocks") + stat_of("managed.live_blocks") == 0);
}

static void with_no_stream_a_block_outlasts_every_stream()
{
    gate closed;
    weir::ginkgo_cuda_allocator allocator(0);
    void *busy = new_stream(), *first = allocator.allocate(WHOLE);
    stall(busy, &closed);
    write_on(busy, first);
    allocator.deallocate(first);
    void *second = allocator.allocate(WHOLE);
    EXPECT(second != first && info_of(second).kind == WEIR_DEVICE && !closed.host_waited);
    write_on(new_stream(), second);
    allocator.deallocate(second);
    settle();
}

static void with_a_stream_only_that_one_has_it_at_once(CUstream_st *stream)
{
    gate closed;
    CUstream_st *other_stream = new_cuda_stream();
    weir::ginkgo_cuda_allocator allocator(0, stream), other(0, other_stream);
    void *first = allocator.allocate(WHOLE);
    stall(stream, &closed);
    write_on(stream, first);
    allocator.deallocate(first);
    void *elsewhere = other.allocate(WHOLE), *again = allocator.allocate(WHOLE);
    EXPECT(elsewhere != first && again == first && !closed.host_waited);
    write_on(other_stream, elsewhere);
    write_on(stream, again);
    allocator.deallocate(again);
    other.deallocate(elsewhere);
    settle();
}

static void the_executor_must_have_the_device_and_stream()
{
    CUstream_st *stream = new_cuda_stream();
    const weir::ginkgo_cuda_allocator any(0), ordered(0, stream), by_default(0, nullptr);
    EXPECT(any.check_environment(0, stream) && any.check_environment(0, nullptr) && !any.check_environment(1, stream));
    EXPECT(ordered.check_environment(0, stream) && !ordered.check_environment(0, nullptr));
    EXPECT(!ordered.check_environment(1, stream) && !by_default.check_environment(0, stream));

    weir::ginkgo_cuda_allocator second(1);
    void *empty = second.allocate(0);
    EXPECT(second.check_environment(1, nullptr) && info_of(empty).device == 1);
    second.deallocate(empty);
    second.deallocate(nullptr);
}

static void failures_are_ginkgos_exceptions()
{
    const weir::arena small("small", WEIR_MANAGED, 0, "limit=4MiB"), pageable("pageable", WEIR_HOST);
    const weir::arena homed("homed", WEIR_DEVICE, 0, nullptr, WEIR_ARENA_HOME_STREAM);
    weir::ginkgo_cuda_allocator limited(small.get());
    EXPECT(throws<gko::AllocationError>("limit", [&] { limited.allocate(std::size_t{2} * WHOLE); }));
    EXPECT(throws<gko::Error>("device 7", [] { weir::ginkgo_cuda_allocator refused(7); }));
    EXPECT(throws<gko::Error>("reach device", [] { weir::ginkgo_cpu_allocator refused(WEIR_DEVICE); }));
    EXPECT(throws<gko::Error>("reach pageable", [&] { weir::ginkgo_cuda_allocator refused(pageable.get()); }));
    EXPECT(throws<gko::Error>("home stream", [&] { weir::ginkgo_cuda_allocator refused(homed.get()); }));
    EXPECT(throws<gko::Error>("needs backend=hip", [] { weir::ginkgo_hip_allocator refused(0); }) ==
           !GINKGO_HIP_PLATFORM_NVCC);
}

int main()
{
    fake_gpu.devices = 2;
    a_cpu_executor_takes_the_kind_that_is_asked_for();
    EXPECT_OK(weir_device_set(0));
    with_no_stream_a_block_outlasts_every_stream();
    with_a_stream_only_that_one_has_it_at_once(new_cuda_stream());
    with_a_stream_only_that_one_has_it_at_once(nullptr);
    the_executor_must_have_the_device_and_stream();
    failures_are_ginkgos_exceptions();
    EXPECT(stat_of("device.live_blocks") == 0);
    std::puts("The allocators work with Ginkgo.");
}
