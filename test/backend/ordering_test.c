/* Each test leaves work stalled on a block, frees it, and has the next owner write what it is given.
 * All of them must report a race when fences are switched off: see race_check_can_fail_test.sh. */
#include "test/support/gpu.h"

/* A whole segment, so that nothing else could serve the next request. */
#define BLOCK (4 * MIB)

#define ON_BOTH_KINDS_OF_STREAM(name)                                                                                  \
    static void name(void *(*new_stream)(void));                                                                       \
    Test(ordering, name##_registered)                                                                                  \
    {                                                                                                                  \
        name(gpu_registered_stream);                                                                                   \
    }                                                                                                                  \
    Test(ordering, name##_unregistered)                                                                                \
    {                                                                                                                  \
        name(gpu_stream);                                                                                              \
    }                                                                                                                  \
    static void name(void *(*new_stream)(void))

/* The stalled work both reads and writes, so an early reuse shows in the data on a real GPU too. */
static gpu_gate *stall_with_work_on(void *stream, void *block, size_t bytes)
{
    gpu_fill(stream, block, bytes, 1);
    gpu_gate *gate = gpu_stall(stream);
    gpu_expect(stream, block, bytes, 1);
    gpu_fill(stream, block, bytes, 9);
    return gate;
}

static gpu_gate *leave_pending_free(void *stream, size_t bytes)
{
    void *block = take_on(bytes, WEIR_DEVICE, stream);
    gpu_gate *gate = stall_with_work_on(stream, block, bytes);
    assert_ok(weir_free_async(block, stream));
    return gate;
}

static void finish_as_next_owner(void *stream, void *block, size_t bytes, gpu_gate *gate)
{
    gpu_fill(stream, block, bytes, 2);
    gpu_delay(stream, 2000);
    gpu_open(gate);
    gpu_synchronize();
    gpu_expect(stream, block, bytes, 2);
    gpu_finish();
}

ON_BOTH_KINDS_OF_STREAM(another_stream_grows_rather_than_overtake)
{
    gpu_start(NULL);
    void *b = new_stream();
    gpu_gate *gate = leave_pending_free(new_stream(), BLOCK);
    finish_as_next_owner(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(small_blocks_are_fenced_too)
{
    gpu_start("device.limit=64KiB");
    void *a = new_stream();
    void *b = new_stream();
    take_on(32 * KIB, WEIR_DEVICE, a);
    gpu_gate *gate = leave_pending_free(a, 32 * KIB);
    finish_as_next_owner(b, take_on(32 * KIB, WEIR_DEVICE, b), 32 * KIB, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_dissolved_slab_keeps_the_dependency_of_its_slots)
{
    gpu_start("device.limit=64KiB");
    void *b = new_stream();
    gpu_gate *gate = leave_pending_free(new_stream(), 512);
    finish_as_next_owner(b, take_on(64 * KIB, WEIR_DEVICE, b), 64 * KIB, gate);
}

static void fill_and_ask_for_all(const char *conf, void *(*new_stream)(void))
{
    gpu_start(conf);
    void *streams[] = {new_stream(), new_stream()};
    void *blocks[16];
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take_on(64 * MIB, WEIR_DEVICE, streams[index % 2]);
    gpu_stall(streams[0]);
    gpu_gate *gate = gpu_stall(streams[1]);
    for (size_t index = 0; index < COUNT_OF(blocks); index++) {
        gpu_fill(streams[index % 2], blocks[index], MIB, 9);
        assert_ok(weir_free_async(blocks[index], streams[index % 2]));
    }
    void *whole = take_on(GIB, WEIR_DEVICE, streams[0]);
    assert_stat("device.peak_held_bytes", GIB);
    finish_as_next_owner(streams[0], whole, 128 * MIB, gate);
}

ON_BOTH_KINDS_OF_STREAM(s01_a_merged_block_follows_both_streams)
{
    fill_and_ask_for_all("device.limit=1GiB,device.initial=1GiB", new_stream);
}

ON_BOTH_KINDS_OF_STREAM(s01_segments_that_make_way_for_a_larger_one_outlast_both_streams)
{
    fill_and_ask_for_all("device.limit=1GiB", new_stream);
}

Test(ordering, s11_a_reused_handle_is_a_new_stream)
{
    gpu_start(NULL);
    void *a = gpu_stream();
    gpu_gate *gate = leave_pending_free(a, BLOCK);
    gpu_destroy_stream(a);
    void *b = gpu_stream();
    cr_assert(a == b || gpu_is_real(), "the stand-in must reuse the handle");
    /* Without stream ids this wait is not one of the fences that get switched off, so name a third stream too. */
    void *c = gpu_stream();
    gpu_fill(c, take_on(BLOCK, WEIR_DEVICE, c), BLOCK, 3);
    finish_as_next_owner(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, gate);
}

Test(ordering, unregistering_fences_the_frees_before_it)
{
    gpu_start("device.limit=4MiB");
    void *a = gpu_registered_stream();
    gpu_gate *gate = leave_pending_free(a, BLOCK);
    assert_ok(weir_stream_unregister(a));
    gpu_destroy_stream(a);
    void *b = gpu_registered_stream();
    finish_as_next_owner(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, gate);
}

static void *free_on_own_default_stream(void *bytes)
{
    gpu_use_device(0);
    return leave_pending_free(gpu_thread_stream(), *(size_t *)bytes);
}

Test(ordering, s12_blocks_outlive_their_streams_and_threads)
{
    size_t bytes = MIB;
    gpu_start("device.limit=2MiB");
    void *a = gpu_stream();
    void *b = gpu_stream();
    void *first = take_on(bytes, WEIR_DEVICE, a);
    gpu_gate *gate = run_in_thread(free_on_own_default_stream, &bytes);
    gpu_gate *other_gate = stall_with_work_on(a, first, bytes);
    assert_ok(weir_free_async(first, a));
    gpu_destroy_stream(a);
    gpu_fill(b, take_on(bytes, WEIR_DEVICE, b), bytes, 3);
    void *second = take_on(bytes, WEIR_DEVICE, b);
    gpu_open(other_gate);
    finish_as_next_owner(b, second, bytes, gate);
}

Test(ordering, s13_each_thread_has_its_own_default_stream)
{
    size_t bytes = BLOCK;
    gpu_start(NULL);
    gpu_require(GPU_THREAD_STREAMS);
    gpu_gate *gate = run_in_thread(free_on_own_default_stream, &bytes);
    finish_as_next_owner(WEIR_STREAM_PER_THREAD, take_on(BLOCK, WEIR_DEVICE, WEIR_STREAM_PER_THREAD), BLOCK, gate);
}

Test(ordering, the_legacy_stream_is_fenced_like_any_other)
{
    gpu_start("device.limit=4MiB");
    void *b = gpu_stream();
    gpu_gate *gate = leave_pending_free(NULL, BLOCK);
    finish_as_next_owner(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(s14_a_dependency_follows_a_chain_of_streams)
{
    gpu_start("device.limit=8MiB,device.initial=8MiB");
    void *b = new_stream();
    void *c = new_stream();
    gpu_gate *gate = leave_pending_free(new_stream(), BLOCK);
    assert_ok(weir_free_async(take_on(2 * BLOCK, WEIR_DEVICE, b), b));
    finish_as_next_owner(c, take_on(BLOCK, WEIR_DEVICE, c), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(s14_a_request_that_gathers_and_then_fails_loses_no_dependency)
{
    void *ptr;
    gpu_start("device.limit=8MiB,device.initial=8MiB");
    void *c = new_stream();
    take(BLOCK, WEIR_DEVICE);
    gpu_gate *gate = leave_pending_free(new_stream(), BLOCK);
    assert_fails(weir_malloc_async(&ptr, BLOCK + MIB, WEIR_DEVICE, new_stream()), WEIR_ERR_NO_MEMORY, "limit");
    finish_as_next_owner(c, take_on(BLOCK, WEIR_DEVICE, c), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(s14_a_trim_waits_for_pending_work)
{
    gpu_start(NULL);
    leave_pending_free(new_stream(), BLOCK);
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

ON_BOTH_KINDS_OF_STREAM(growth_gives_back_no_segment_that_is_still_in_use)
{
    gpu_start(NULL);
    void *a = new_stream();
    gpu_gate *gate = leave_pending_free(a, BLOCK);
    take_on(2 * BLOCK, WEIR_DEVICE, a);
    cr_assert_not(gpu_host_waited_for(gate));
    finish_as_next_owner(a, take(BLOCK, WEIR_DEVICE), BLOCK, gate);
}

static void host_reuses_at_once(void *stream, weir_kind kind)
{
    void *block = take_on(BLOCK, kind, stream);
    host_fill(block, BLOCK, 1);
    gpu_stall(stream);
    gpu_expect(stream, block, BLOCK, 1);
    assert_ok(weir_free_async(block, stream));
    host_fill(take_on(BLOCK, kind, stream), BLOCK, 2);
    gpu_finish();
}

ON_BOTH_KINDS_OF_STREAM(s15_stream_order_does_not_free_pinned_memory)
{
    gpu_start(NULL);
    host_reuses_at_once(new_stream(), WEIR_PINNED);
}

ON_BOTH_KINDS_OF_STREAM(s15_stream_order_does_not_free_managed_memory)
{
    gpu_start("managed.limit=4MiB");
    host_reuses_at_once(new_stream(), WEIR_MANAGED);
}

static void *take_block(void *unused)
{
    (void)unused;
    return take(BLOCK, WEIR_DEVICE);
}

Test(ordering, s16_a_streamless_free_outlasts_all_queued_work)
{
    gpu_start("device.limit=4MiB");
    void *a = gpu_stream();
    void *b = gpu_stream();
    void *block = take(BLOCK, WEIR_DEVICE);
    gpu_gate *gate = stall_with_work_on(a, block, BLOCK);
    assert_ok(weir_free(block));
    cr_assert_not(gpu_host_waited_for(gate));
    finish_as_next_owner(b, run_in_thread(take_block, NULL), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(s17_a_recorded_use_holds_back_the_freeing_stream)
{
    gpu_start("device.limit=4MiB");
    void *a = new_stream();
    void *b = new_stream();
    void *block = take_on(BLOCK, WEIR_DEVICE, a);
    gpu_gate *gate = stall_with_work_on(b, block, BLOCK);
    assert_ok(weir_record_use(block, b));
    assert_ok(weir_free_async(block, a));
    finish_as_next_owner(a, take_on(BLOCK, WEIR_DEVICE, a), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_recorded_use_holds_back_a_third_stream)
{
    gpu_start("device.limit=4MiB");
    void *a = new_stream();
    void *b = new_stream();
    void *c = new_stream();
    void *block = take_on(BLOCK, WEIR_DEVICE, a);
    gpu_gate *gate = stall_with_work_on(b, block, BLOCK);
    assert_ok(weir_record_use(block, b));
    assert_ok(weir_free_async(block, a));
    finish_as_next_owner(c, take_on(BLOCK, WEIR_DEVICE, c), BLOCK, gate);
}

Test(ordering, waiting_for_one_use_does_not_release_a_later_one_on_that_stream)
{
    gpu_start("device.limit=8MiB");
    void *a = gpu_registered_stream();
    void *b = gpu_stream();
    void *blocks[] = {take_on(BLOCK, WEIR_DEVICE, a), take_on(BLOCK, WEIR_DEVICE, a)};
    gpu_gate *gates[2];
    for (size_t index = 0; index < 2; index++) {
        gates[index] = stall_with_work_on(b, blocks[index], BLOCK);
        assert_ok(weir_record_use(blocks[index], b));
        assert_ok(weir_free_async(blocks[index], a));
    }
    gpu_fill(a, take_on(BLOCK, WEIR_DEVICE, a), BLOCK, 2);
    void *second = take_on(BLOCK, WEIR_DEVICE, a);
    gpu_open(gates[0]);
    finish_as_next_owner(a, second, BLOCK, gates[1]);
}

Test(ordering, a_tail_that_is_cut_off_keeps_every_use)
{
    gpu_start("device.limit=4MiB");
    void *a = gpu_stream();
    void *b = gpu_stream();
    void *c = gpu_stream();
    char *block = take_on(BLOCK, WEIR_DEVICE, a);
    gpu_gate *gate = stall_with_work_on(b, block + MIB, BLOCK - MIB);
    assert_ok(weir_record_use(block, b));
    assert_ok(weir_record_use(block, c));
    assert_ok(weir_resize_async(block, MIB, a));
    finish_as_next_owner(a, take_on(BLOCK - MIB, WEIR_DEVICE, a), BLOCK - MIB, gate);
}

ON_BOTH_KINDS_OF_STREAM(an_idle_free_keeps_the_last_owners_work)
{
    gpu_start(NULL);
    void *a = new_stream();
    void *b = new_stream();
    gpu_gate *gate = leave_pending_free(a, BLOCK);
    assert_ok(weir_free_idle(take_on(BLOCK, WEIR_DEVICE, a)));
    finish_as_next_owner(b, take(BLOCK, WEIR_DEVICE), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_free_on_another_stream_keeps_the_last_owners_work)
{
    gpu_start("device.limit=4MiB");
    void *a = new_stream();
    void *b = new_stream();
    gpu_gate *gate = leave_pending_free(a, BLOCK);
    assert_ok(weir_free_async(take_on(BLOCK, WEIR_DEVICE, a), b));
    finish_as_next_owner(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_tail_that_is_cut_off_is_fenced)
{
    gpu_start("device.limit=8MiB");
    void *a = new_stream();
    void *b = new_stream();
    void *block = take_on(2 * BLOCK, WEIR_DEVICE, a);
    gpu_gate *gate = stall_with_work_on(a, block, 2 * BLOCK);
    assert_ok(weir_resize_async(block, BLOCK, a));
    finish_as_next_owner(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_block_that_grows_inherits_its_neighbours_work)
{
    gpu_start("device.limit=8MiB,device.initial=8MiB");
    void *a = new_stream();
    void *b = new_stream();
    void *block = take(BLOCK, WEIR_DEVICE);
    gpu_gate *gate = leave_pending_free(a, BLOCK);
    assert_ok(weir_resize_async(block, 2 * BLOCK, a));
    assert_ok(weir_free_idle(block));
    finish_as_next_owner(b, take_on(2 * BLOCK, WEIR_DEVICE, b), 2 * BLOCK, gate);
}

static gpu_gate *stall_with_access(weir_buffer *buffer, void *stream)
{
    gpu_gate *gate = stall_with_work_on(stream, acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, stream), BLOCK);
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, stream));
    return gate;
}

ON_BOTH_KINDS_OF_STREAM(a_buffer_orders_accesses_across_streams_without_the_host)
{
    gpu_start(NULL);
    void *b = new_stream();
    weir_buffer *buffer = new_buffer(BLOCK, 0);
    gpu_gate *gate = stall_with_access(buffer, new_stream());
    void *block = acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ_WRITE, b);
    gpu_expect(b, block, BLOCK, 9);
    cr_assert_not(gpu_host_waited_for(gate));
    finish_as_next_owner(b, block, BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_host_write_waits_for_the_copy_that_reads_it)
{
    gpu_start(NULL);
    void *stream = new_stream();
    weir_buffer *buffer = new_buffer(BLOCK, 0);
    host_fill(visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL), BLOCK, 1);
    gpu_gate *gate = gpu_stall(stream);
    gpu_expect(stream, acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, stream), BLOCK, 1);
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, stream));
    host_expect(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL), BLOCK, 1);
    cr_assert_not(gpu_host_waited_for(gate), "two reads do not conflict");
    host_fill(visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL), BLOCK, 2);
    gpu_finish();
}

ON_BOTH_KINDS_OF_STREAM(a_buffer_can_be_destroyed_with_work_in_flight)
{
    gpu_start("device.limit=4MiB");
    void *b = new_stream();
    weir_buffer *buffer = new_buffer(BLOCK, 0);
    gpu_gate *gate = stall_with_access(buffer, new_stream());
    assert_ok(weir_buffer_destroy(buffer));
    cr_assert_not(gpu_host_waited_for(gate));
    finish_as_next_owner(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_new_side_follows_its_blocks_last_owner_on_every_stream)
{
    gpu_start(NULL);
    void *a = new_stream();
    void *b = new_stream();
    weir_buffer *buffer = new_buffer(BLOCK, 0);
    gpu_gate *gate = leave_pending_free(a, BLOCK);
    visit(new_view(buffer, 0, MIB), WEIR_SIDE_DEVICE, WEIR_WRITE, a);
    finish_as_next_owner(b, acquire(new_view(buffer, MIB, MIB), WEIR_SIDE_DEVICE, WEIR_WRITE, b), MIB, gate);
}

ON_BOTH_KINDS_OF_STREAM(a_spill_copies_out_what_queued_work_will_write)
{
    gpu_start("device.limit=4MiB,device.spill=on");
    void *b = new_stream();
    weir_buffer *buffer = new_buffer(BLOCK, 0);
    stall_with_access(buffer, new_stream());
    gpu_fill(b, take_on(BLOCK, WEIR_DEVICE, b), BLOCK, 2);
    assert_mask(buffer, WEIR_OFFLOAD_CPU);
    host_expect(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL), BLOCK, 9);
    gpu_finish();
}

ON_BOTH_KINDS_OF_STREAM(the_callers_memory_is_its_own_again_once_the_buffer_is_destroyed)
{
    weir_buffer *buffer;
    gpu_start(NULL);
    void *stream = new_stream();
    void *mine = take(BLOCK, WEIR_PINNED);
    host_fill(mine, BLOCK, 1);
    assert_ok(weir_buffer_wrap(mine, NULL, BLOCK, WEIR_OFFLOAD_CPU, 0, &buffer));
    gpu_stall(stream);
    gpu_expect(stream, acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, stream), BLOCK, 1);
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, stream));
    assert_ok(weir_buffer_destroy(buffer));
    host_fill(mine, BLOCK, 2);
    gpu_finish();
}

ON_BOTH_KINDS_OF_STREAM(the_end_of_a_buffer_that_shrinks_is_fenced)
{
    gpu_start("device.limit=4MiB,device.spill=on");
    void *b = new_stream();
    weir_buffer *buffer = new_buffer(BLOCK, 0);
    gpu_gate *gate = stall_with_access(buffer, new_stream());
    assert_ok(weir_buffer_resize(buffer, MIB, b));
    void *block = take_on(3 * MIB, WEIR_DEVICE, b);
    assert_stat("buffers.spills", 0);
    finish_as_next_owner(b, block, 3 * MIB, gate);
}
