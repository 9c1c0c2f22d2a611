/* What only SYCL has: queues that are values, contexts, and no list of a device's work. */
#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include <sycl/sycl.hpp>

#include "test/sycl/harness.hpp"

namespace
{

/* A whole segment, so that with this limit the next request can only have the same memory. */
constexpr size_t block_bytes = 4 * MIB;
constexpr const char *one_block = "device.limit=4MiB";

sycl::queue in_order()
{
    return sycl::queue(sycl::property::queue::in_order());
}

gpu_gate *stall_with_work_on(sycl::queue &queue, void *block)
{
    gpu_fill(&queue, block, block_bytes, 1);
    queue.wait();
    gpu_gate *gate = gpu_stall(&queue);
    gpu_expect(&queue, block, block_bytes, 1);
    return gate;
}

void overwrite_and_finish(sycl::queue &queue, void *block, gpu_gate *gate)
{
    gpu_fill(&queue, block, block_bytes, 2);
    queue.wait();
    cr_assert(gpu_host_waited_for(gate));
    gpu_finish();
}

} // namespace

Test(sycl, a_free_covers_a_queue_that_weir_met_once_and_that_is_gone)
{
    bool done;
    gpu_start(one_block);
    sycl::queue queue = in_order();
    assert_ok(weir_stream_query(&queue, &done));
    void *block = take(block_bytes, WEIR_DEVICE);
    gpu_gate *gate = stall_with_work_on(queue, block);
    queue = in_order();
    assert_ok(weir_free(block));
    overwrite_and_finish(queue, take(block_bytes, WEIR_DEVICE), gate);
}

Test(sycl, a_wait_behind_a_host_task_lets_other_threads_submit)
{
    gpu_start(NULL);
    sycl::queue stalled = in_order();
    sycl::queue other = in_order();
    void *block = take(block_bytes, WEIR_DEVICE);
    gpu_gate *gate = stall_with_work_on(stalled, block);
    std::thread waiter([&] { assert_ok(weir_stream_synchronize(&stalled)); });
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    other.submit([](sycl::handler &group) { group.host_task([] {}); });
    gpu_open(gate);
    waiter.join();
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(sycl, another_thread_frees_on_a_per_thread_queue_by_its_address)
{
    void *address;
    gpu_start(one_block);
    assert_ok(weir_sycl_stream_queue(WEIR_STREAM_PER_THREAD, &address));
    void *block = take_on(block_bytes, WEIR_DEVICE, WEIR_STREAM_PER_THREAD);
    gpu_gate *gate = stall_with_work_on(*static_cast<sycl::queue *>(address), block);
    std::thread([&] { assert_ok(weir_free_async(block, address)); }).join();
    sycl::queue other = in_order();
    overwrite_and_finish(other, take(block_bytes, WEIR_DEVICE), gate);
}

/* A thread_local object that is made first is destroyed last, as an exit handler runs after the main thread's. */
Test(sycl, the_per_thread_stream_outlives_the_threads_own_objects)
{
    gpu_start(nullptr);
    std::thread([] {
        thread_local std::shared_ptr<void> owner;
        void *address;
        assert_ok(weir_sycl_stream_queue(WEIR_STREAM_PER_THREAD, &address));
        auto free_late = [queue = *static_cast<sycl::queue *>(address)](void *block) {
            void *after;
            assert_ok(weir_sycl_stream_queue(WEIR_STREAM_PER_THREAD, &after));
            check_vendor(*static_cast<sycl::queue *>(after) != queue, "the same queue", __FILE__, __LINE__);
            assert_ok(weir_free_async(block, WEIR_STREAM_PER_THREAD));
        };
        owner.reset(take_on(block_bytes, WEIR_DEVICE, WEIR_STREAM_PER_THREAD), free_late);
    }).join();
    assert_stat("device.live_bytes", 0);
    gpu_finish();
}

Test(sycl, an_out_of_order_queue_is_no_stream_but_a_free_covers_it)
{
    void *ptr;
    gpu_start(one_block);
    sycl::queue queue;
    assert_fails(weir_malloc_async(&ptr, 1, WEIR_DEVICE, &queue), WEIR_ERR_UNSUPPORTED, "out of order");
    assert_ok(weir_sycl_watch_queue(&queue));
    assert_fails(weir_stream_register(&queue), WEIR_ERR_UNSUPPORTED, "out of order");
    void *block = take(block_bytes, WEIR_DEVICE);
    gpu_gate *gate = gpu_stall(&queue);
    assert_fails(weir_free_async(block, &queue), WEIR_ERR_UNSUPPORTED, "out of order");
    assert_ok(weir_free(block));
    cr_assert_not(gpu_host_waited_for(gate));
    cr_assert_eq(take(block_bytes, WEIR_DEVICE), block);
    cr_assert(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(sycl, a_new_queue_at_an_old_address_is_a_new_stream)
{
    gpu_start(one_block);
    sycl::queue queue = in_order();
    void *block = take_on(block_bytes, WEIR_DEVICE, &queue);
    gpu_gate *gate = stall_with_work_on(queue, block);
    assert_ok(weir_free_async(block, &queue));
    queue = in_order();
    overwrite_and_finish(queue, take_on(block_bytes, WEIR_DEVICE, &queue), gate);
}

Test(sycl, a_copy_does_not_fence_through_the_address_of_another_copy)
{
    gpu_start(one_block);
    sycl::queue first = in_order();
    sycl::queue copy = first;
    void *block = take_on(block_bytes, WEIR_DEVICE, &first);
    first = in_order();
    gpu_gate *gate = stall_with_work_on(copy, block);
    assert_ok(weir_free_async(block, &copy));
    overwrite_and_finish(first, take_on(block_bytes, WEIR_DEVICE, &first), gate);
}

/* With no host task in the way, the runtime hands the whole chain to the device. */
Test(sycl, a_stream_waits_for_a_kernel_with_and_without_a_host_task_before_it)
{
    gpu_start(one_block);
    for (uint32_t round = 1; round <= 4; round++) {
        sycl::queue a = in_order();
        sycl::queue b = in_order();
        void *block = take_on(block_bytes, WEIR_DEVICE, &a);
        gpu_gate *gate = round % 2 ? gpu_stall(&a) : nullptr;
        gpu_fill(&a, block, block_bytes, round);
        gpu_delay(&a, 200000);
        gpu_expect(&a, block, block_bytes, round);
        assert_ok(weir_free_async(block, &a));
        gpu_fill(&b, take_on(block_bytes, WEIR_DEVICE, &b), block_bytes, 0);
        if (gate)
            gpu_open(gate);
        b.wait();
        cr_assert(a.ext_oneapi_empty());
        assert_ok(weir_free_async(block, &b));
    }
    gpu_finish();
}

Test(sycl, a_free_covers_work_from_before_a_recording)
{
    gpu_start(one_block);
    gpu_require(GPU_CAPTURE);
    sycl::queue other = in_order();
    auto &queue = *static_cast<sycl::queue *>(gpu_stream());
    void *block = take(block_bytes, WEIR_DEVICE);
    gpu_gate *gate = stall_with_work_on(queue, block);
    sycl::queue unused;
    assert_ok(weir_sycl_watch_queue(&unused));
    gpu_begin_capture(&unused);
    gpu_begin_capture(&queue);
    assert_ok(weir_free(block));
    block = take(block_bytes, WEIR_DEVICE);
    cr_assert(gpu_host_waited_for(gate));
    cr_assert(gpu_end_capture(&queue) && gpu_end_capture(&unused));
    overwrite_and_finish(other, block, gate);
}

Test(sycl, memory_goes_back_to_the_runtime_only_after_queued_work)
{
    gpu_start(nullptr);
    void *block = take(block_bytes, WEIR_MANAGED);
    gpu_gate *gate = gpu_stall(gpu_stream());
    assert_ok(weir_free_idle(block));
    assert_ok(weir_trim());
    cr_assert(gpu_host_waited_for(gate));
    cr_assert_eq(info_of(block).kind, WEIR_HOST);
    gpu_finish();
}

Test(sycl, pageable_memory_may_change_once_its_copy_has_been_asked_for)
{
    gpu_start(nullptr);
    void *stream = gpu_stream();
    void *pageable = take(MIB, WEIR_HOST);
    void *block = take(MIB, WEIR_DEVICE);
    host_fill(pageable, MIB, 1);
    gpu_stall(stream);
    assert_ok(weir_memcpy_async(block, pageable, MIB, WEIR_COPY_AUTO, stream));
    host_fill(pageable, MIB, 2);
    gpu_expect(stream, block, MIB, 1);
    gpu_finish();
}

Test(sycl, weir_lets_go_of_a_queue_that_is_gone_and_idle)
{
    gpu_start(nullptr);
    std::optional queue = in_order();
    sycl::ext::oneapi::weak_object<sycl::queue> witness(*queue);
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, &*queue), &*queue));
    queue->wait();
    queue.reset();
    cr_assert_not(witness.expired());
    assert_ok(weir_device_synchronize(0));
    assert_ok(weir_device_synchronize(0));
    cr_assert(witness.expired());
    gpu_finish();
}

Test(sycl, memory_is_in_the_default_context_unless_another_is_named)
{
    void *ptr;
    sycl::queue usual = in_order();
    sycl::context context(usual.get_device());
    sycl::queue special(context, usual.get_device(), sycl::property::queue::in_order());
    cr_assert(sycl::get_pointer_type(take(1, WEIR_DEVICE), usual.get_context()) == sycl::usm::alloc::device,
              "backend=auto must choose SYCL in a program that uses it");
    assert_fails(weir_malloc_async(&ptr, 1, WEIR_DEVICE, &special), WEIR_ERR_UNSUPPORTED, "weir_sycl_set_context");
    assert_fails(weir_sycl_watch_queue(&special), WEIR_ERR_UNSUPPORTED, "another context");
    assert_fails(weir_sycl_set_context(&context), WEIR_ERR_STATE, "before the first allocation");
    assert_ok(weir_shutdown());

    assert_ok(weir_sycl_set_context(&context));
    using sycl::usm::alloc;
    const alloc kinds[] = {alloc::unknown, alloc::device, alloc::shared, alloc::host};
    for (int kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        cr_assert(sycl::get_pointer_type(take_on(1, static_cast<weir_kind>(kind), &special), context) == kinds[kind]);
    assert_ok(weir_sycl_set_context(&context));
    assert_fails(weir_malloc_async(&ptr, 1, WEIR_DEVICE, &usual), WEIR_ERR_UNSUPPORTED, "another context");
    assert_fails(weir_sycl_set_context(nullptr), WEIR_ERR_STATE, "another SYCL context");
    assert_ok(weir_shutdown());

    assert_ok(weir_sycl_set_context(nullptr));
    take_on(1, WEIR_DEVICE, &usual);
    assert_ok(weir_shutdown());
    assert_ok(weir_init("backend=host,init=eager"));
    assert_fails(weir_sycl_set_context(&context), WEIR_ERR_STATE, "started on the host backend");
    assert_ok(weir_shutdown());
}

Test(sycl, each_device_of_the_context_is_a_device_of_weir)
{
    constexpr auto equally = sycl::info::partition_property::partition_equally;
    sycl::device whole;
    auto ways = whole.get_info<sycl::info::device::partition_properties>();
    uint32_t units = whole.get_info<sycl::info::device::max_compute_units>();
    if (units < 2 || std::find(ways.begin(), ways.end(), equally) == ways.end())
        cr_skip_test("the device cannot be split in two");
    std::vector<sycl::device> parts = whole.create_sub_devices<equally>(units / 2);
    sycl::context context(parts);
    sycl::queue second(context, parts[1], sycl::property::queue::in_order());
    assert_ok(weir_sycl_set_context(&context));
    /* Large enough for a copy between the two to go in several parts. */
    constexpr size_t bytes = 20 * MIB;
    void *there = take_on(bytes, WEIR_DEVICE, &second);
    void *here = take(bytes, WEIR_DEVICE);
    cr_assert_eq(info_of(here).device, 0);
    cr_assert_eq(info_of(there).device, 1);

    std::vector<unsigned char> sent(bytes);
    std::vector<unsigned char> received(bytes);
    for (size_t index = 0; index < bytes; index += 1021)
        sent[index] = static_cast<unsigned char>(index / 1021 % 251);
    assert_ok(weir_memcpy_async(there, sent.data(), bytes, WEIR_COPY_AUTO, &second));
    assert_ok(weir_memset(there, 7, 3));
    std::fill_n(sent.begin(), 3, 7);
    assert_ok(weir_memcpy_async(here, there, bytes, WEIR_COPY_DEVICE_TO_DEVICE, &second));
    assert_ok(weir_stream_wait(nullptr, &second));
    assert_ok(weir_memcpy(received.data(), here, bytes, WEIR_COPY_AUTO));
    cr_assert(received == sent);
    assert_fails(weir_prefetch(take(1, WEIR_MANAGED), 1, 0, &second), WEIR_ERR_UNSUPPORTED, "queue of the target");
    assert_ok(weir_shutdown());
}

Test(sycl, a_queue_can_be_asked_before_its_first_work_and_while_others_fence_it)
{
    bool done = false;
    gpu_start(nullptr);
    void *stream = gpu_stream();
    assert_ok(weir_stream_query(stream, &done));
    cr_assert(done);
    std::atomic<bool> fencing = true;
    std::thread fencer([&] {
        for (int round = 0; round < 3000; round++)
            assert_ok(weir_device_synchronize(0));
        fencing = false;
    });
    while (fencing)
        assert_ok(weir_stream_query(stream, &done));
    fencer.join();
    gpu_finish();
}

Test(sycl, exceptions_become_statuses)
{
    void *stream;
    gpu_start(nullptr);
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &stream));
    static_cast<sycl::queue *>(stream)->submit(
        [](sycl::handler &group) { group.host_task([] { throw std::runtime_error("no luck"); }); });
    assert_fails(weir_stream_synchronize(stream), WEIR_ERR_BACKEND, "no luck");
    assert_ok(weir_stream_synchronize(stream));

    gpu_require(GPU_CAPTURE);
    stream = gpu_stream();
    gpu_begin_capture(stream);
    assert_fails(weir_stream_synchronize(stream), WEIR_ERR_BACKEND, "the SYCL runtime failed");
    cr_assert(gpu_end_capture(stream));
    gpu_finish();
}

Test(sycl, what_it_lacks_is_refused)
{
    void *ptr;
    gpu_start("pinned.write_combined=on");
    void *managed = take(MIB, WEIR_MANAGED);
    assert_ok(weir_prefetch(managed, MIB, WEIR_CURRENT_DEVICE, nullptr));
    assert_ok(weir_prefetch(managed, MIB, WEIR_CPU, nullptr));
    assert_fails(weir_advise(managed, MIB, WEIR_ADVISE_READ_MOSTLY, 0), WEIR_ERR_UNSUPPORTED, "no advice");
    assert_fails(weir_malloc(&ptr, 1, WEIR_PINNED), WEIR_ERR_UNSUPPORTED, "write-combined");
    assert_fails(weir_stream_create(WEIR_STREAM_DEFAULT_BLOCKING, 0, &ptr), WEIR_ERR_UNSUPPORTED, "NONBLOCKING");
    assert_fails(weir_stream_register(reinterpret_cast<void *>(3)), WEIR_ERR_INVALID, "not the address");

    sycl::queue source = in_order();
    void *handle = &source;
    sycl::queue target = std::move(source);
    assert_fails(weir_malloc_async(&ptr, 1, WEIR_DEVICE, handle), WEIR_ERR_INVALID, "moved from");
    take_on(1, WEIR_DEVICE, &target);
    gpu_finish();
}
